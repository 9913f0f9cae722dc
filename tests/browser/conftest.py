"""One real stack for all the browser tests. Each test has its own API key, and so its own conversations."""

import threading
import uuid

import flask
import pytest
from playwright.sync_api import expect

from tests.browser.chromium import chromium
from tests.browser.tab import Tab
from tests.support.chat_server import ChatServer
from tests.support.model_server import ModelServer, sensible
from tests.support.oidc_server import OidcServer

DOCUMENTS = {
    "handbook/leave.md": "---\nteam: HR\n---\n# Leave policy\n\nStaff have 25 days of annual leave.\n",
    "handbook/差旅.md": "# 差旅报销\n\n住宿每晚不超过 600 元。\n",
    "engineering/locks.md": "# Redis locks\n\nA Redis lock expires after 30 seconds.\n",
}

expect.set_options(timeout=20_000)


class Issuer(OidcServer):
    """Answers a refresh with a new ID token, which the mock's release for Python 3.11 does not."""

    def _after(self, response):
        if flask.request.form.get("grant_type") == "refresh_token" and response.status_code == 200:
            response.set_data(flask.json.dumps({"id_token": self.token("member")} | response.json))
        return super()._after(response)


# Playwright keeps an event loop running in the main thread, so this must end with the package.
@pytest.fixture(scope="package")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="package")
def stack(browser, new_stack):
    with ModelServer() as model, new_stack(model) as made:
        made.ingest(DOCUMENTS)
        assert [made.document(key) for key in DOCUMENTS if not made.document(key).live] == []
        yield made


@pytest.fixture(scope="package")
def oidc():
    with Issuer({"member": ["rag-admin"]}) as server:
        yield server


@pytest.fixture(scope="package")
def chat(stack, oidc):
    with ChatServer(stack, auth=True, **oidc.environment()) as server:
        yield server


@pytest.fixture
def model(stack):
    yield stack.model
    stack.model.play, stack.model.embedding_status = sensible, 200


@pytest.fixture
def hold():
    """`hold(reply)` is a scripted reply that waits for `hold.release()`."""
    turnstile = threading.Semaphore(0)

    def held(reply):
        return lambda _: (turnstile.acquire(timeout=60), reply)[1]

    held.release = turnstile.release
    yield held
    turnstile.release(10)


@pytest.fixture
def library():
    """The name of a library that does not exist yet."""
    return f"lib-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def new_tab(browser, chat):
    """Fails the test on a console error, an uncaught exception, a CSP violation or a request that leaves loopback."""
    tabs = []

    def make(key=None, url=chat.url, **options):
        tabs.append(Tab(browser, url, key, **options))
        return tabs[-1]

    yield make
    for tab in tabs:
        tab.context.close()
    assert [problem for tab in tabs for problem in tab.problems] == []


@pytest.fixture
def key(chat, library):
    return chat.new_key("Tester", read=["handbook", "engineering"], write=[library])


@pytest.fixture
def tab(new_tab, key):
    """Signed in, and not yet on any page."""
    return new_tab(key)

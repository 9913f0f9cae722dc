"""One stack and one server that demands credentials, shared by these tests; each test has callers of its own."""

import uuid

import pytest

from tests.support.chat_server import ChatServer
from tests.support.model_server import ModelServer, sensible
from tests.support.oidc_server import OidcServer

DOCUMENTS = {
    "hr/leave.md": "---\nowner: people\n---\n# Annual leave\n\nAnnual leave is fifteen days. 年假为十五天🌍。\n",
    "engineering/redis.md": "# Redis locks\n\nA Redis lock expires after its lease.\n",
    "engineering/zookeeper.md": "# ZooKeeper locks\n\nA ZooKeeper lock ends with its session.\n",
    "secret/merger.md": "---\ncodename: bluebird\n---\n# Merger\n\nThe merger price is ninety crowns.\n",
}


@pytest.fixture(scope="package")
def shared_stack(new_stack):
    with ModelServer() as model, new_stack(model) as stack:
        for key, text in DOCUMENTS.items():
            stack.ingest({key: text})
        yield stack


@pytest.fixture
def stack(shared_stack):
    model = shared_stack.model
    model.play, model.abandoned_streams = sensible, 0
    model.chat_requests.clear()
    yield shared_stack
    for name in shared_stack.services.settings.overrides():
        shared_stack.services.settings.unset(name)


@pytest.fixture
def model(stack):
    return stack.model


@pytest.fixture(scope="package")
def oidc():
    with OidcServer({"member": ["rag-read-hr"]}) as server:
        yield server


@pytest.fixture(scope="package")
def shared_chat(shared_stack, oidc):
    with ChatServer(shared_stack, auth=True, **oidc.environment()) as server:
        yield server


@pytest.fixture
def chat(shared_chat, stack):
    return shared_chat


@pytest.fixture(scope="package")
def other_process(shared_stack, oidc):
    with ChatServer(shared_stack, auth=True, own_process=True, **oidc.environment()) as server:
        yield server


@pytest.fixture
def sign_in(chat, oidc):
    """`sign_in("rag-read-hr")` is a client for a new user in those groups, or for `user` again."""
    return lambda *groups, user=None: chat.client(oidc.token(user or uuid.uuid4().hex, groups=list(groups)))


@pytest.fixture
def client(sign_in):
    return sign_in("rag-admin")

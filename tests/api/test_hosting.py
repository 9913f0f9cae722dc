"""The app as its hosts see it: a browser, Lambda Web Adapter, Mangum and CloudWatch."""

import base64
import hashlib
import json
import logging
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rag_chat.access.authenticator import Authenticator
from rag_chat.api.routes.page import WEB
from rag_cli.local.loopback import host_headers
from rag_core.environment import Environment
from rag_core.observability import logger
from rag_core.services import Services
from tests.support.chat_server import ChatServer, parse_events
from tests.support.model_server import Reply

FRONT_END = "https://portal.example"
EVENT = Path(__file__).parents[2] / "events" / "chat-request.json"


@pytest.fixture(scope="module")
def local(shared_stack):
    with ChatServer(shared_stack) as server:
        yield server


@pytest.fixture(scope="module")
def deployed(shared_stack):
    """Behind the adapter, and believing itself on AWS, though its clients still go to moto."""
    with ChatServer(shared_stack, auth=True, AWS_LWA_INVOKE_MODE="response_stream") as server:
        server.services.environment = server.services.environment.model_copy(update={"local_aws_url": ""})
        yield server


def lambda_context(seconds):
    return {
        "x-amzn-lambda-context": json.dumps({"request_id": "from-lambda", "deadline": (time.time() + seconds) * 1e3})
    }


def test_the_page_has_a_strict_policy_and_its_files(chat, oidc, aws_url):
    browser = chat.client()
    page = browser.get("/")
    [loader] = re.findall(r'<script type="module">(.*?)</script>', page.text, re.S)
    digest = base64.b64encode(hashlib.sha256(loader.encode()).digest()).decode()
    assert page.headers["content-security-policy"] == (
        f"default-src 'none'; script-src 'self' 'sha256-{digest}'; style-src 'self'; img-src 'self'; "
        f"connect-src 'self' {aws_url} {oidc.url}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    for file in WEB.rglob("*.*"):
        if file.name != "index.html":
            assert browser.get(f"/static/{file.relative_to(WEB)}").content == file.read_bytes()
    assert browser.get("/static/app.js").headers["content-type"].startswith("text/javascript")
    assert browser.get("/static/%2e%2e/buffered.py").status_code == 404


def test_on_aws_a_browser_keeps_the_files_of_one_edition(deployed):
    browser = deployed.client()
    [script] = re.findall(r'import\("(/static/@\w+/app.js)"', browser.get("/").text)
    assert "immutable" in browser.get(script).headers["cache-control"]
    assert browser.get("/static/@earlier/app.js").headers["cache-control"] == "no-store"


@pytest.mark.parametrize("unset", ["LOCAL_AWS_URL", "ALLOWED_HOSTS", "AUTH"])
def test_auth_is_off_only_on_a_local_stack_that_checks_hosts(stack, unset):
    variables = stack.variables | {"AUTH": "off", "ALLOWED_HOSTS": "127.0.0.1:8000"}
    assert Authenticator(Services(Environment.load(variables))).is_off
    assert not Authenticator(Services(Environment.load(variables | {unset: ""}))).is_off


def test_a_local_stack_refuses_other_hosts_and_origins(local, stack):
    def status(**headers):
        return local.client().get("/api/libraries", headers=headers).status_code

    assert [status(), status(Origin=local.url)] == [200, 200]
    assert [status(Host=f"other.example:{local.port}"), status(Origin=FRONT_END), status(Origin="null")] == [403] * 3
    stack.configure(cors_origins=FRONT_END)
    assert [status(Origin=FRONT_END), status(Origin=f"{FRONT_END}.other.example")] == [200, 403]


def test_on_port_80_host_and_origin_need_no_port_and_may_have_no_other(stack):
    assert host_headers(8000) == ["127.0.0.1:8000", "localhost:8000"]
    with ChatServer(stack, ALLOWED_HOSTS=",".join(host_headers(80))) as server:

        def status(host, origin="http://localhost"):
            return server.client().get("/healthz", headers={"Host": host, "Origin": origin}).status_code

        assert [status("localhost"), status("127.0.0.1"), status("localhost:80")] == [200] * 3
        assert status("localhost:8080") == 403
        assert [status("localhost", origin) for origin in ("http://localhost:8080", "https://localhost")] == [403] * 2


def test_a_server_that_is_told_to_end_finishes_its_streams(stack, model):
    model.script(Reply(["word "] * 2_000, gap=0.02))
    with ChatServer(stack, own_process=True) as server, server.client().asking("hello", mode="agent") as events:
        next(event for event in events if event["type"] == "content")
        server.process.terminate()
        last = list(events)[-1]
        server.process.wait(20)
    assert (last["type"], last["stop_reason"]) == ("done", "stopped")


def test_cors_follows_the_setting_and_covers_errors(chat, stack):
    browser, headers = chat.client(), {"Origin": FRONT_END}
    asking = headers | {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert "access-control-allow-origin" not in browser.options("/api/chat", headers=asking).headers
    stack.configure(cors_origins=FRONT_END)
    preflight, refusal = browser.options("/api/chat", headers=asking), browser.post("/api/chat", headers=headers)
    assert (preflight.status_code, preflight.text, refusal.status_code) == (200, "{}", 401)
    assert preflight.headers["access-control-allow-headers"] == "authorization"
    assert {reply.headers["access-control-allow-origin"] for reply in (preflight, refusal)} == {FRONT_END}


def test_the_deadline_header_is_believed_only_behind_the_adapter(deployed, local, model):
    model.play = lambda _: Reply("Late.", delay=30)
    body = {"query": "hello", "mode": "agent", "stream": False}
    behind = deployed.client(deployed.new_key()).post("/api/chat", json=body, headers=lambda_context(0.4))
    assert (behind.status_code, behind.json()["error"]["code"]) == (504, "deadline")
    model.play = lambda _: Reply("In time.")
    direct = local.client().post("/api/chat", json=body, headers=lambda_context(-10))
    assert direct.json()["answer"] == "In time."
    assert behind.headers["x-request-id"] == "from-lambda" != direct.headers["x-request-id"]


def test_metrics_and_logs_are_out_before_the_last_event_and_hold_no_text(deployed, stack, capsys):
    records, key = [], deployed.new_key()
    handler = logging.Handler()
    handler.emit = records.append
    logger.addHandler(handler)
    try:
        request = {"json": {"query": "annual leave"}, "headers": lambda_context(60)}
        with deployed.client(key).stream("POST", "/api/chat", **request) as reply:
            next(event for event in parse_events(reply.iter_lines()) if event["type"] == "done")
            written, logged = capsys.readouterr().out, [vars(record) for record in records]
    finally:
        logger.removeHandler(handler)
    metrics = json.loads(written)
    assert (metrics["service"], metrics["request_id"]) == ("chat", "from-lambda")
    assert [metrics[name] for name in ("RunErrors", "Searches", "StopComplete")] == [[0], [1], [1]]
    assert metrics["TimeToFirstToken"][0] > 0
    assert {record["request_id"] for record in logged} == {"from-lambda"}
    assert not [text for text in ("annual", "fifteen", key) if text in written + str(logged)]

    item = stack.services.table.get(f"key#{key.split('_')[1]}", "key")
    stack.services.table.put(item | {"format": 2})
    assert deployed.client(key).get("/api/me").status_code == 500
    assert json.loads(capsys.readouterr().out)["ServerErrors"] == [1]


BUFFERED = """
import json, sys, types
from rag_chat.buffered import handler
context = types.SimpleNamespace(aws_request_id="from-mangum", get_remaining_time_in_millis=lambda: 60_000)
replies = [handler(json.load(open(sys.argv[1], encoding="utf-8")), context) for _ in range(2)]
print(json.dumps({"replies": replies, "modules": list(sys.modules)}))
"""


def test_the_buffered_handler_answers_the_sample_event_without_loading_what_it_does_not_need(stack):
    environment = os.environ | stack.variables | {"AUTH": "off", "ALLOWED_HOSTS": "127.0.0.1:3000"}
    result = subprocess.run(
        [sys.executable, "-c", BUFFERED, EVENT], env=environment, stdout=subprocess.PIPE, check=True
    )
    output = json.loads(result.stdout)
    for reply in output["replies"]:
        assert (reply["statusCode"], reply["headers"]["x-request-id"]) == (200, "from-mangum")
        assert list(parse_events(reply["body"].splitlines()))[-1]["answer"] == "The documents say so [1]."
    assert not {"jwt", "markdown_it", "rag_ingest", "rag_cli"} & set(output["modules"])


def test_shutting_down_saves_what_a_run_has_said(stack, model, chat):
    model.script(Reply(["word "] * 2_000, gap=0.02))
    key = chat.new_key()
    with ChatServer(stack, auth=True) as leaving, leaving.client(key).asking("hello", mode="agent") as events:
        start = next(events)
        next(event for event in events if event["type"] == "content")
    [turn] = chat.client(key).get(f"/api/conversations/{start['conversation_id']}").json()["turns"]
    assert (turn["stop_reason"], turn["answer"][:4]) == ("stopped", "word")

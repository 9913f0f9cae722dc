"""`sam local` on the built template: without Docker through SAM's own code, and where Docker is present, with it."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from rag_cli.local.loopback import free_port
from rag_core.environment import Environment
from tests.deploy.runtime import invoke, needs_lambdas_platform, serving
from tests.deploy.sam import INTERNALS, ROOT, run
from tests.support.chat_server import ChatClient, parse_events
from tests.support.dev_process import DevProcess
from tests.support.model_server import ModelServer
from tests.support.stack import wait_until

pytestmark = pytest.mark.packaging

KEY = "handbook/差旅 报销 (2026)+附录.md"
TEXT = "# 差旅报销\n\n住宿每晚最多报销 500 元。\n"
HANDLED = {"batchItemFailures": []}


def sample(name, bucket=""):
    return json.loads((ROOT / f"events/{name}.json").read_text().replace("dev-documents", bucket))


@pytest.fixture(scope="module")
def local(new_stack):
    with ModelServer() as model, new_stack(model) as stack:
        yield stack


@pytest.fixture(scope="module")
def urls(local, runtime, sam, tmp_path_factory):
    """Both functions, each with exactly what SAM would give its container, and SAM's gateway."""
    folder, port = tmp_path_factory.mktemp("sam-local"), free_port()
    internals, template = [sam.with_name("python"), INTERNALS], runtime.built / "template.yaml"
    variables = local.variables | {"AUTH": "off", "ALLOWED_HOSTS": f"127.0.0.1:{port},127.0.0.1:3000"}
    (folder / "variables.json").write_text(json.dumps({"Parameters": variables}))
    with ExitStack() as running:
        urls = {}
        for name, found in json.loads(run(*internals, "functions", template, folder / "variables.json")).items():
            assert (found["code"], found["layers"]) == (name, ["CoreLayer"])
            function = runtime.emulated(name, found["handler"], found["environment"], folder / f"{name}.log")
            urls[name] = running.enter_context(function)
        gateway = [*internals, "gateway", template, str(port), json.dumps(urls)]
        running.enter_context(serving(gateway, port, folder / "gateway.log"))
        yield urls | {"gateway": f"http://127.0.0.1:{port}"}


@pytest.fixture
def ingested(local, urls):
    local.put(KEY, TEXT)
    assert invoke(urls["IngestFunction"], sample("s3-put", local.bucket)) == HANDLED
    assert local.document(KEY).status == "ready"


@needs_lambdas_platform
def test_an_upload_is_cited_in_a_buffered_answer(urls, ingested):
    with ChatClient(urls["gateway"]) as chat:
        events = chat.ask("住宿能报销多少？", mode="agent")
    by_type = {event["type"]: event for event in events}
    assert (events[0]["type"], events[-1]["type"]) == ("start", "done")
    assert by_type["search"]["query"] == "住宿能报销多少？"
    assert [source["key"] for source in by_type["sources"]["sources"]] == [KEY]


@needs_lambdas_platform
def test_the_gateway_serves_the_page_to_its_own_host_only(urls, built):
    with ChatClient(urls["gateway"]) as chat:
        assert "<html" in chat.get("/").text
        assert chat.get("/static/app.js").content == (built / "ChatFunction/rag_chat/web/app.js").read_bytes()
        assert chat.get("/api/libraries", headers={"Host": "other.example"}).is_client_error


@needs_lambdas_platform
def test_the_sample_chat_request_is_answered(urls, ingested):
    reply = invoke(urls["LocalChatFunction"], sample("chat-request"))
    assert reply["statusCode"] == 200
    assert list(parse_events(reply["body"].splitlines()))[-1]["type"] == "done"


@needs_lambdas_platform
def test_the_sample_test_event_is_acknowledged(local, urls):
    assert invoke(urls["IngestFunction"], sample("s3-test", local.bucket)) == HANDLED


@needs_lambdas_platform
@pytest.mark.parametrize("name", ["s3-delete", "s3-delete-marker"])
def test_a_sample_deletion_removes_the_document_only_if_it_is_gone(local, urls, ingested, name):
    assert invoke(urls["IngestFunction"], sample(name, local.bucket)) == HANDLED
    assert [passage.key for passage in local.search("住宿", ["handbook"])] == [KEY]
    local.delete(KEY)
    assert invoke(urls["IngestFunction"], sample(name, local.bucket)) == HANDLED
    assert local.search("住宿", ["handbook"]) == []


def test_sam_can_pass_chat_all_that_dev_may_set(template):
    declared = template["Resources"]["LocalChatFunction"]["Properties"]["Environment"]["Variables"]
    missing = {name for name in Environment.model_fields if name.upper() not in declared}
    # SAM sets the region, keys come from SSM, and the rest belong to ingest, sign-in and the adapter.
    assert {name for name in missing if not name.endswith("_api_key")} == {
        *("aws_region", "dead_letter_queue_arn", "oidc_issuer", "oidc_client_id", "aws_lwa_invoke_mode")
    }


def has_docker():
    """An engine on this machine, not only the client. TEST_WITH_DOCKER=1 or 0 overrules the guess."""
    if chosen := os.environ.get("TEST_WITH_DOCKER"):
        return chosen != "0"
    sockets = Path("/var/run/docker.sock"), Path.home() / ".docker/run/docker.sock"
    return bool(shutil.which("docker")) and any(os.access(socket, os.W_OK) for socket in sockets)


@pytest.mark.skipif(not has_docker(), reason="needs a Docker engine")
@pytest.mark.timeout(1_200)
def test_the_make_targets_work_under_docker(model, tmp_path):
    document = tmp_path / "documents" / KEY
    document.parent.mkdir(parents=True)
    document.write_text(TEXT)
    port = free_port()
    with DevProcess(tmp_path / "data", docs=tmp_path / "documents", model_url=model.url) as dev:
        wait_until(lambda: dev.request("POST", "/api/search", {"query": "住宿"})["passages"], 60)
        make = ["make", "-C", ROOT, f"DATA_DIR={dev.data_dir}", f"PORT={port}"]
        invoked = subprocess.run([*make, "local-invoke"], stdout=subprocess.PIPE, text=True, check=True)
        assert json.dumps(HANDLED) in invoked.stdout
        with serving([*make, "local-api"], port, tmp_path / "sam.log"), ChatClient(f"http://127.0.0.1:{port}") as chat:
            by_type = {event["type"]: event for event in chat.ask("住宿能报销多少？")}
    assert [source["key"] for source in by_type["sources"]["sources"]] == [KEY]

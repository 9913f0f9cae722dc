from contextlib import contextmanager

import pytest

from rag_cli.api_client import Api
from tests.support.chat_server import ChatServer
from tests.support.model_server import Reply, sensible


@pytest.fixture
def doctor(run, stack, model):
    stack.ingest({"a.md": "common"})

    def slow(request):
        reply = sensible(request)
        reply.delay = 0.3 if request["messages"][0]["role"] == "system" and "tools" not in request else 0
        return reply

    model.play = slow
    with ChatServer(stack, auth=True) as chat:

        def doctor():
            status, out, _ = run("doctor", api=chat.url)
            failed = {line[6:20].strip() for line in out.splitlines() if line.startswith("FAIL")}
            assert status == bool(failed), out
            return failed, out

        yield doctor


def test_a_sound_stack_passes_and_is_left_as_it_was(doctor, stack, run):
    failed, out = doctor()
    assert (failed, out.count("ok    ")) == (set(), 8), out
    assert "doctor" not in run("keys", "list")[1]


def test_each_fault_is_found_with_its_remedy(doctor, stack, model):
    services = stack.services
    services.ssm.put_parameter(Name=f"{services.environment.parameter_root}/config/top-n", Value="x", Type="String")
    stack.configure(rerank="true")
    model.rerank_status, model.dimensions, model.play = 500, 32, lambda _: Reply("No tools here.", delay=0.3)
    services.index.drop(services.catalog.index_state().active.name)
    services.s3.put_bucket_notification_configuration(Bucket=stack.bucket, NotificationConfiguration={})
    failed, out = doctor()
    assert failed == {"settings", "tool calling", "vector size", "rerank", "index", "queue", "stream"}
    assert all(advice in out for advice in ("config unset", "default-mode standard", "agentic-rag reindex"))

    model.play = lambda _: Reply(status=401)
    out = doctor()[1]
    assert all(words in out for words in ("config secret", model.url, "skip  tool calling"))


def test_a_buffered_stream_is_noticed(doctor, monkeypatch):
    opened = Api._open

    @contextmanager
    def buffering(*arguments):
        with opened(*arguments) as response:
            response.read()
            yield response

    monkeypatch.setattr(Api, "_open", buffering)
    failed, out = doctor()
    assert failed == {"stream"}
    assert "RESPONSE_STREAM" in out

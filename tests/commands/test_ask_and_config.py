import io
import json
import re
from datetime import UTC, datetime, timedelta

import boto3
import pytest

from rag_cli import target
from tests.support.chat_server import ChatServer
from tests.support.model_server import Reply, search

COMPARE = "对比 Redis 和 ZooKeeper 实现分布式锁的优缺点"


@pytest.fixture
def chat(stack):
    stack.ingest({"tech/redis.md": "# Redis 分布式锁\n\n过期。", "tech/zk.md": "# ZooKeeper 分布式锁\n\n节点。"})
    with ChatServer(stack) as server:
        yield server


def test_ask_prints_searches_the_answer_and_its_sources(run, chat, model):
    model.script(
        Reply("先查。", calls=[search("Redis")]), Reply(calls=[search("ZooKeeper")]), Reply("快[1]，稳[2]\x1b[2J")
    )
    status, out, errors = run("ask", COMPARE, "--mode", "agent", api=chat.url)
    assert status == 0
    assert out.splitlines() == [
        "快[1]，稳[2]\ufffd[2J",
        "",
        "Sources:",
        "  [1] tech/redis.md, Redis 分布式锁",
        "  [2] tech/zk.md, ZooKeeper 分布式锁",
    ]
    assert errors.index("Searching: Redis") < errors.index("Searching: ZooKeeper")

    model.script(Reply("None."), Reply("Again."))
    assert "check the filters" in run("ask", "Redis", "--filters", '{"teem": "hr"}', api=chat.url)[2]
    run("ask", "more", "--conversation", errors.split()[-1], api=chat.url)
    assert model.chat_requests[-1]["messages"][1]["content"] == COMPARE


def test_a_changed_setting_applies_without_a_restart(run, chat, model):
    model.play = lambda r: Reply(calls=[search(f"q{len(model.chat_requests)}")]) if "tools" in r else Reply("So [1].")

    def searches():
        done = json.loads(run("ask", COMPARE, "--mode", "agent", "--json", api=chat.url)[1].splitlines()[-1])
        assert (done["answer"], done["stop_reason"]) == ("So [1].", "max_tool_calls")
        return done["usage"]["searches"]

    assert searches() == 5
    assert run("config", "set", "max-tool-calls", "3")[:2] == (0, "max-tool-calls = 3\n")
    assert run("config", "get", "max-tool-calls")[1] == "3\n"
    assert searches() == 3
    run("config", "unset", "max-tool-calls")
    assert ["max-tool-calls", "5", "default"] in [line.split() for line in run("config", "list")[1].splitlines()]


def test_a_prompt_from_a_file_and_a_key_from_a_pipe(run, stack, tmp_path, monkeypatch):
    (tmp_path / "prompt.txt").write_bytes("只根据文档回答问题。\r\n请注明出处。".encode("gbk"))
    run("config", "set", "agent-prompt", "--file", tmp_path / "prompt.txt")
    assert stack.services.settings.current().agent_prompt == "只根据文档回答问题。\n请注明出处。"

    monkeypatch.setattr("sys.stdin", io.StringIO("sk-123\n"))
    assert run("config", "secret", "openai-api-key")[1] == "Stored openai-api-key.\n"
    name = f"{stack.services.environment.parameter_root}/secrets/openai-api-key"
    stored = stack.services.ssm.get_parameter(Name=name, WithDecryption=True)["Parameter"]
    assert (stored["Type"], stored["Value"]) == ("SecureString", "sk-123")


def test_mistakes_get_one_line_that_names_the_cause(run, chat, model, tmp_path):
    model.play = lambda _: Reply(status=404, error="no such model")
    for arguments, cause in [
        (("config", "set", "top-n", "-1"), "top-n: Input should be greater"),
        (("config", "get", "topn"), "Did you mean top-n"),
        (("config", "list", "--data-dir", tmp_path / "none"), "No `agentic-rag dev` is running"),
        (("ask", "x", "--library", "nowhere"), "no library named 'nowhere'"),
        (("ask", "x", "--filters", "{"), "--filters is not JSON"),
        (("ask", "x", "--mode", "fast"), "mode"),
        (("ask", "x", "--mode", "agent"), "no such model"),
    ]:
        status, _, errors = run(*arguments, api=chat.url)
        assert (status, cause in errors, "Traceback" in errors) == (1, True, False), errors


def test_a_deployed_stack_is_found_by_its_outputs(run, stack, monkeypatch):
    """moto stands in for the account. It cannot deploy the template, so two replies are given here."""

    outputs = {
        "ChatUrl": "https://chat.invalid/",
        "ChatFunctionName": "chat",
        "OperatorRoleArn": "arn:aws:iam::123456789012:role/op",
    }
    deployed = {k: v for k, v in stack.variables.items() if k not in ("LOCAL_AWS_URL", "AWS_REGION")}
    replies = {
        "DescribeStacks": {"Stacks": [{"Outputs": [{"OutputKey": k, "OutputValue": v} for k, v in outputs.items()]}]},
        "GetFunctionConfiguration": {"Environment": {"Variables": deployed}},
    }
    session = boto3.Session(region_name=stack.variables["AWS_REGION"])
    ok = type("Response", (), {"status_code": 200})
    session.events.register(
        "before-call.*.*", lambda model, **_: (ok, replies[model.name]) if model.name in replies else None
    )
    monkeypatch.setenv("AWS_ENDPOINT_URL", stack.variables["LOCAL_AWS_URL"])
    real = boto3.Session
    monkeypatch.setattr(boto3, "Session", lambda **options: real(**options) if options else session)

    assert run("config", "set", "top-n", "8", "--stack", "prod")[0] == 0
    assert stack.services.settings.current().top_n == 8
    assert target.open_target(None, "prod").api_url == "https://chat.invalid"

    granted = {"AccessKeyId": "role", "SecretAccessKey": "s", "SessionToken": "t"}
    replies["AssumeRole"] = {"Credentials": granted | {"Expiration": datetime.now(UTC) + timedelta(hours=1)}}
    assert target._assuming(session, outputs["OperatorRoleArn"]).get_credentials().access_key == "role"


def test_the_version_is_printed(run):
    status, out, _ = run("--version", "status")
    assert (status, bool(re.fullmatch(r"agentic-rag \d+\.\d+\.\d+\n", out))) == (0, True)

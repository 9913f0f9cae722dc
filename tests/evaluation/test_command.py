"""The command against the real API, with a scripted model."""

import json
import re
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from rag_chat.access import rate_limit
from rag_cli.main import app
from rag_cli.target import Target
from rag_core.errors import InvalidInputError
from tests.support.chat_server import ChatServer
from tests.support.model_server import ModelServer, Reply, search, sensible
from tests.support.stack import wait_until

DOCUMENTS = {
    "hr/leave.md": "# Annual leave\n\nStaff have 25 days of annual leave.\n",
    "hr/差旅.md": "# 差旅报销\n\n住宿每晚不超过 600 元。\n",
    "it/locks.md": "# Locks\n\nRedis keys expire.\n",
}
LEAVE = {"id": "leave", "question": "How long is annual leave?", "answers": ["25 days"], "evidence": ["leave"]}
BOTH = {"id": "both", "question": "annual leave", "answers": ["600元"], "evidence": ["leave.md", "hr/差旅.md"]}


@pytest.fixture(scope="module")
def stack(new_stack):
    with ModelServer() as model, new_stack(model) as made:
        made.ingest(DOCUMENTS)
        made.configure(top_n=1)
        yield made


@pytest.fixture(scope="module")
def chat(stack):
    with ChatServer(stack) as server:
        yield server


@pytest.fixture(autouse=True)
def model(stack):
    stack.model.play, stack.model.embedding_status = sensible, 200
    stack.model.chat_requests.clear()
    return stack.model


@pytest.fixture
def arguments(chat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def arguments(questions, *options):
        (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, questions)))
        return ["eval", "q.jsonl", "--url", chat.url, "--json", "run.json", *options]

    return arguments


@pytest.fixture
def evaluate(arguments):
    return lambda *given: CliRunner().invoke(app, arguments(*given), catch_exceptions=False)


@pytest.fixture
def saved(tmp_path):
    return lambda: json.loads((tmp_path / "run.json").read_text())


def row(output, label):
    [line] = [line for line in output.splitlines() if line.startswith(label)]
    return re.split(r"\s{2,}", line.strip())[1:]


def conversations(chat):
    return chat.client().get("/api/conversations").json()["conversations"]


def thorough(request):
    seen = json.dumps(request["messages"][1:], ensure_ascii=False)
    if "600" in seen:
        return Reply("25 days [1]，600 元 [2]。")
    if request.get("tools"):
        return Reply("Looking. ", calls=[search("住宿 差旅" if "25 days" in seen else "annual leave")])
    return Reply("25 days [1].")


def test_modes_and_budgets_side_by_side(evaluate, model, chat, saved):
    model.play = thorough
    result = evaluate([LEAVE, BOTH, {"question": "beyond"}], "--limit=2", "--max-tool-calls=1,3", "--concurrency=3")
    assert result.exit_code == 0
    assert row(result.stdout, "Questions: 2") == ["standard", "agent/1", "agent/3", "auto/1", "auto/3"]
    assert row(result.stdout, "Evidence recall") == ["75.0%", "75.0%", "100.0%", "75.0%", "100.0%"]
    assert row(result.stdout, "Answer match") == ["50.0%", "50.0%", "100.0%", "50.0%", "100.0%"]
    assert row(result.stdout, "Model calls") == ["1.0", "2.0", "3.0", "1.0", "2.0"]
    assert row(result.stdout, "Ended: max_tool_calls") == ["0", "2", "0", "2", "0"]
    assert "No clear winner. auto/3 scored highest" in result.stdout
    outcomes = saved()["outcomes"]
    assert {outcome["answer"] for outcome in outcomes} == {"25 days [1].", "25 days [1]，600 元 [2]。"}
    assert all(0 < outcome["first_token_ms"] <= outcome["total_ms"] for outcome in outcomes)
    assert conversations(chat) == []


def test_a_failed_run_is_shown_and_the_comparison_names_it(evaluate, model, chat, tmp_path):
    model.play = thorough
    evaluate([LEAVE, BOTH], "--modes=standard")
    (tmp_path / "run.json").rename("before.json")
    model.script(Reply(status=400), thorough)
    result = evaluate([LEAVE, BOTH], "--modes=standard")
    assert (row(result.stdout, "Evidence recall"), row(result.stdout, "Failed")) == (["25.0%"], ["1"])
    assert "The first was leave in standard" in result.stdout
    assert conversations(chat) == []

    compared = CliRunner().invoke(app, ["eval", "--compare", "before.json", "run.json", "--html", "c.html"])
    assert row(compared.stdout, "Evidence recall") == ["75.0%", "25.0%", "-50.0 points"]
    assert row(compared.stdout, "worse") == ["leave", LEAVE["question"], "1.000", "0.000"]
    assert "-50.0 points" in (tmp_path / "c.html").read_text()


def test_retrieval_alone_asks_no_chat_model_and_flags_a_degraded_search(evaluate, model, tmp_path):
    model.embedding_status = 500
    result = evaluate([LEAVE, BOTH, {"question": "hi"}], "--retrieval-only", "--k=1,2", "--html=r.html")
    assert (row(result.stdout, "Recall@1"), row(result.stdout, "MRR")) == (["75.0%"], ["1.000"])
    assert row(result.stdout, "Search warnings") == ["2"]
    assert "keywords only" in (tmp_path / "r.html").read_text()
    assert model.chat_requests == []


def test_libraries_and_filters_reach_the_search(evaluate, saved):
    scoped = [LEAVE | {"library_ids": ["it"]}, BOTH | {"filters": {"team": "nobody"}}]
    evaluate(scoped, "--retrieval-only")
    assert [outcome["retrieved"] for outcome in saved()["outcomes"]] == [["it/locks.md"], []]


def test_the_report_keeps_text_as_text(evaluate, model, tmp_path):
    markup = "<script>alert(1)</script><img src=x>"
    model.play = lambda _: Reply(f"{markup} [1]")
    question = {"id": markup, "question": markup, "type": markup, "answers": [markup], "evidence": [markup]}
    evaluate([question], "--modes=standard", "--html=r.html")
    page = (tmp_path / "r.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "<svg" in page
    assert not re.search(r"<(script|img|link|a)\b|url\(", page)


def test_settings_are_recorded_without_the_extra_body(arguments, stack, chat, saved, monkeypatch):
    monkeypatch.setattr("rag_cli.commands.eval.open_target", lambda *_: Target(stack.services, chat.url))
    stack.configure(extra_body='{"token": "secret"}')
    CliRunner().invoke(app, arguments([LEAVE], "--retrieval-only", "--stack=test"), catch_exceptions=False)
    settings = saved()["settings"]
    assert (settings["top-n"], settings["chat-model"], settings["extra-body"]) == (1, "scripted-chat", ["token"])


def test_check_reports_evidence_that_is_not_indexed(evaluate, model):
    result = evaluate([LEAVE | {"evidence": ["gone.pdf"]}], "--check")
    assert (result.exit_code, model.chat_requests) == (1, [])
    assert "'gone.pdf' names no indexed document" in result.stderr


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, ["--max-tool-calls=9"], "the stack allows 5"),
        ({}, ["--max-tool-calls=0"], "from 1 to 30"),
        ({}, ["--modes=fast"], "'fast' is not one of"),
        ({}, ["--html=missing/r.html"], "there is no folder"),
        ({}, ["--html=q.jsonl"], "would be overwritten"),
        ({"library_ids": ["sales"]}, [], "Question leave: there is no library named 'sales'"),
        ({"evidence": []}, ["--retrieval-only"], "needs questions with `evidence`"),
    ],
)
def test_mistakes_are_caught_before_the_model_is_paid(evaluate, model, change, options, message):
    with pytest.raises(InvalidInputError, match=message):
        evaluate([LEAVE | change], *options)
    assert model.chat_requests == []


def test_it_waits_out_the_rate_limit(evaluate, stack, saved, monkeypatch):
    refusals = [rate_limit.RateLimitedError(1, retry_after=1)]

    def refuse_once(*_):
        if refusals:
            raise refusals.pop()

    monkeypatch.setattr(rate_limit, "count_request", refuse_once)
    with ChatServer(stack, auth=True) as guarded:
        result = evaluate([LEAVE], "--modes=standard", "--url", guarded.url, "--api-key", guarded.new_key())
    assert "Waiting 1 s for the rate limit" in result.stderr
    assert [outcome["stop_reason"] for outcome in saved()["outcomes"]] == ["complete"]


def test_ctrl_c_keeps_what_finished_and_stops_the_rest(arguments, model, chat, saved):
    model.script(Reply("25 days [1]."), Reply(["word "] * 3_000, gap=0.05))
    abandoned = model.abandoned_streams
    questions = [LEAVE, BOTH, {"question": "never asked"}]
    command = [sys.executable, "-m", "rag_cli", *arguments(questions, "--modes=standard")]
    # A shell's background job inherits an ignored SIGINT.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_until(lambda: len(model.chat_requests) == 2)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "cover the 1 of 3 questions" in output
    assert [outcome["question_id"] for outcome in saved()["outcomes"]] == ["leave"]
    wait_until(lambda: model.abandoned_streams > abandoned)
    assert (len(model.chat_requests), conversations(chat)) == (2, [])

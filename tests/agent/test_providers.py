import pytest

from rag_chat.agent.question import PastTurn
from rag_core.index.client import SearchError
from tests.support.model_server import Call, Reply, passage_numbers, search
from tests.support.provider_rules import PROVIDERS
from tests.support.stack import wait_until


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_providers_stream_and_rules(ask, model, provider):
    model.provider = provider
    model.script(
        Reply(reasoning="Two things. ", calls=[search("Redis"), search("ZooKeeper")], write_size=9),
        Reply(reasoning="One more. ", calls=[search("leave")]),
        Reply("你好🌍\u2028[1]", reasoning="Done.", write_size=1),
    )
    reasons = provider not in ("openai", "azure")
    for reply in [] if reasons else model.unused:
        reply.reasoning = ""
    history = [PastTurn("failed", ""), PastTurn("earlier", "An answer.")]
    run = ask(settings={"chat_model": "some-model" if reasons else "gpt-6-luna"}, history=history)
    assert model.violations == []
    assert (run.queries, run.text) == (["Redis", "ZooKeeper", "leave"], "你好🌍\u2028[1]")
    assert "".join(event.text for event in run.of("thinking")) == "Two things. One more. Done." * reasons


def test_a_deployment_name_that_hides_its_model_is_learned_once(ask, model):
    model.provider = "azure"
    for _ in range(2):
        assert ask(settings={"chat_model": "our-deployment"}).ending == "complete"
    assert len(model.violations) == 2


def test_settings_shape_the_request(ask, model):
    ask(mode="standard")
    assert not {"temperature", "reasoning_effort", "tool_choice"} & model.chat_requests[0].keys()
    settings = {"temperature": 0, "reasoning_effort": "low", "extra_body": '{"thinking": {"type": "disabled"}}'}
    ask(
        mode="standard",
        settings=settings | {"max_tokens_field": "max_completion_tokens", "standard_prompt": "Be brief."},
    )
    request = model.chat_requests[1]
    assert (request["temperature"], request["reasoning_effort"], request["thinking"]) == (
        0,
        "low",
        {"type": "disabled"},
    )
    assert (request["max_completion_tokens"], request["messages"][0]["content"]) == (4_096, "Be brief.")


@pytest.mark.parametrize("place", [{}, {"index": 0}, {"index": 0, "id": "same"}])
def test_two_calls_with_no_way_to_tell_them_apart_are_two_searches(ask, model, place):
    def call(query):
        return {
            "tool_calls": [place | {"function": {"name": "knowledge_search", "arguments": f'{{"query": "{query}"}}'}}]
        }

    model.script(Reply(deltas=[call("a"), call("b")]), Reply("Done."))
    assert (ask().queries, model.violations) == (["a", "b"], [])


def test_calls_whose_deltas_interleave(ask, model):
    def piece(index, arguments, **first):
        function = {"arguments": arguments} | ({"name": "knowledge_search"} if first else {})
        return {"tool_calls": [{"index": index, "function": function, **first}]}

    deltas = [piece(0, '{"query"', id="x"), piece(1, '{"query"', id="y"), piece(0, ': "a"}'), piece(1, ': "b"}')]
    model.script(Reply(deltas=deltas), Reply("Done."))
    assert ask().queries == ["a", "b"]


def test_a_printed_call_is_not_shown_and_the_evidence_so_far_gives_the_answer(ask, model):
    printed = 'Let me look. <tool_call>{"name": "knowledge_search", "arguments": {"query": "x"}}</tool_call>'
    model.script(Reply(calls=[search("Redis")]), Reply(printed), Reply(printed), Reply("It expires [1]."))
    run = ask()
    assert (run.queries, run.text) == (["Redis"], "It expires [1].")
    assert "tool_call" not in "".join(event.text for event in run.of("content"))


def test_a_model_that_cannot_call_tools_still_gets_the_documents(ask, model):
    model.script(Reply('knowledge_search(query="x")'), Reply("It expires [1]."))
    run = ask("Redis")
    assert (run.queries, run.sources[0].key) == (["Redis"], "tech/redis.md")


@pytest.mark.parametrize("mode", ["standard", "agent", "auto"])
def test_white_space_gets_one_more_try_then_a_named_error(ask, model, mode):
    model.script(Reply(" \n"), Reply("Fine."), Reply("\n"), Reply(""))
    assert ask(mode=mode).text == "Fine."
    run = ask(mode=mode)
    assert (run.ending, run.of("content"), model.violations) == ("model_no_answer", [], [])


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply("Half [1] {", finish=None), "model_cut_off"),
        (Reply("Half [1] {", finish=None, drop=True), "model_cut_off"),
        (Reply("Half [1] {", finish=None, tail=b'data: {"choices": [{"del'), "model_cut_off"),
        (Reply("Half [1] {", finish=None, tail=b"data: [DONE]\n\n"), "model_cut_off"),
        (Reply("Half [1] {", finish=None, tail=b'{"error": "out of memory"}\n'), "model_failed"),
        (Reply("Half [1] {", finish="insufficient_system_resource"), "model_cut_off"),
        (Reply("Half [1] {", finish="content_filter"), "model_refused"),
    ],
)
def test_a_break_after_the_first_token_is_reported_and_what_was_said_is_kept(ask, model, reply, code):
    model.script(reply)
    run = ask(mode="standard")
    assert (run.ending, run.text, len(run.sources), len(model.chat_requests)) == (code, "Half [1] {", 1, 1)


def test_a_failure_before_the_first_token_is_retried(ask, model):
    model.script(Reply(status=429), Reply(status=503), Reply("Fine."))
    run = ask()
    assert (run.text, run.last.usage.model_calls) == ("Fine.", 1)


@pytest.mark.parametrize(
    ("reply", "requests", "code", "cause"),
    [
        (Reply(status=500), 3, "model_failed", "500"),
        (Reply(status=429, headers={"retry-after": "600"}), 1, "model_rate_limited", "429"),
        (Reply(status=401, error="Bad key scripted-key"), 1, "model_failed", "key was refused"),
        (Reply(status=404, error="No such model for scripted-key"), 1, "model_failed", "No such model"),
        (Reply("late", delay=30), 1, "model_timeout", "stopped answering"),
    ],
)
def test_a_failing_model_is_a_named_error(ask, model, reply, requests, code, cause):
    model.play = lambda _: reply
    run = ask(settings={"model_timeout_seconds": 1 if reply.delay else 30})
    assert (run.ending, len(model.chat_requests)) == (code, requests)
    assert cause in run.last.message
    assert "scripted-key" not in run.last.message


def test_a_prompt_that_the_provider_finds_too_long_is_shortened(ask, model):
    too_long = Reply(status=400, error="This model's maximum context length is 2048 tokens")
    model.script(too_long, too_long, Reply("Short [1]."))
    assert ask("lengthy", "auto").text == "Short [1]."
    assert len(str(model.chat_requests[2])) < len(str(model.chat_requests[1])) * 0.6


def test_endless_output_is_capped_and_missing_counts_are_estimated(ask, model):
    model.script(Reply(["word " * 10] * 500, gap=0.001))
    run = ask(settings={"max_output_tokens": 20})
    assert (run.ending, run.last.usage.tokens_estimated) == ("length", True)
    assert 0 < len(run.text) < 10_000


def test_a_failing_search_is_a_named_error_unless_there_is_evidence(ask, model, indexed, monkeypatch):
    def fail(*_):
        raise SearchError("OpenSearch cannot be reached.")

    def then_fail(_):
        monkeypatch.setattr(indexed.services.index, "search", fail)
        return Reply(calls=[search("more")])

    model.script(Reply(calls=[search("Redis")]), then_fail, Reply("From before [1]."))
    run = ask()
    assert [event.error for event in run.of("search_result")] == [None, "OpenSearch cannot be reached."]
    assert run.text == "From before [1]."
    assert [ask(mode=mode).ending for mode in ("standard", "auto")] == ["search_failed"] * 2


def test_near_the_deadline_it_answers_from_what_it_has(ask, model):
    model.script(Reply(calls=[search("Redis")]), Reply(calls=[search("never")], delay=60), Reply("In time [1]."))
    run = ask(settings={"run_timeout_seconds": 4})
    assert (run.queries, run.text, run.ending) == (["Redis"], "In time [1].", "deadline")


def test_at_the_hosts_deadline_what_was_said_is_the_answer(ask, model):
    model.script(Reply(["Begun", " never"], gap=60), Reply("never", delay=60))
    run = ask(seconds_left=2)
    assert (run.text, run.ending) == ("Begun", "deadline")
    assert ask(seconds_left=0.5).last.code == "deadline"


def test_stop_hangs_up_on_the_model(ask, model):
    abandoned = model.abandoned_streams
    model.script(Reply(["word "] * 5_000, gap=0.01))
    run = ask(stop_at="content")
    assert run.ending == "stopped"
    assert run.text.startswith("word")
    wait_until(lambda: model.abandoned_streams > abandoned)


def test_stop_ends_a_search_under_way(ask, model):
    model.embedding_delay = 1
    run = ask(mode="auto", stop_at="search")
    assert (run.ending, model.chat_requests) == ("stopped", [])
    assert run.of("search_result")[0].error


def test_comments_alone_are_silence(ask, model):
    model.script(Reply("late", comments=200, gap=0.05))
    assert ask(settings={"model_timeout_seconds": 0.3}).ending == "model_timeout"


def test_two_calls_at_one_index_whose_names_come_first(ask, model):
    functions = [
        part for query in "ab" for part in ({"name": "knowledge_search"}, {"arguments": f'{{"query": "{query}"}}'})
    ]
    model.script(Reply(deltas=[{"tool_calls": [{"index": 0, "function": each}]} for each in functions]), Reply("Done."))
    assert ask().queries == ["a", "b"]


def test_reasoning_that_fills_the_context_does_not_cost_the_passages(ask, model):
    words = [{"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "word "}]}] * 50
    model.script(Reply(calls=[search("Redis")], deltas=words), Reply("Done."))
    ask()
    assert model.chat_requests[1]["messages"][2]["reasoning_details"] == [
        words[0]["reasoning_details"][0] | {"text": "word " * 50}
    ]

    model.script(Reply(reasoning=["think " * 2_000], calls=[search("Redis")]), Reply("So [1]."))
    run = ask(settings={"context_tokens": 3_000})
    assert (run.ending, run.sources[0].key) == ("length", "tech/redis.md")


def test_a_model_whose_every_call_is_broken_still_gets_the_documents(ask, model):
    model.play = lambda request: (
        Reply(calls=[Call("knowledge_search", {"q": "x"})]) if "tools" in request else Reply("[1]")
    )
    assert ask("Redis").sources[0].key == "tech/redis.md"


def test_a_model_that_copies_our_tags_is_asked_again_without_them(ask, model):
    model.play = lambda request: Reply('<passage n="1">' if passage_numbers(request) else "Plainly [1].")
    run = ask("Redis", "standard", settings={"top_n": 1})
    assert (run.text, run.sources[0].key) == ("Plainly [1].", "tech/redis.md")
    model.chat_requests.clear()
    assert ask("Redis", "standard", settings={"top_n": 1, "plain_passages": True}).text == "Plainly [1]."
    assert len(model.chat_requests) == 1
    model.play = lambda _: Reply("<tool_call>")
    assert ask("Redis").ending == "model_no_answer"

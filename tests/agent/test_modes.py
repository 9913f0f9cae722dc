import json

import pytest

from rag_chat.agent.prompting import tokens_of
from rag_chat.agent.question import PastTurn
from tests.support.model_server import Call, Reply, passage_numbers, read, search

COMPARE = "对比 Redis 和 ZooKeeper 实现分布式锁的优缺点"
HISTORY = [PastTurn(f"question {n}", f"Answer {n} [1], `a[1]`.") for n in range(5)]


def tool_results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def never_stops(model):
    return lambda request: (
        Reply(calls=[search(f"q{len(model.chat_requests)}")]) if "tools" in request else Reply("So [1].")
    )


def test_the_agent_searches_for_one_then_the_other_and_cites_both(ask, model):
    model.script(
        Reply("先查 Redis。", calls=[search("Redis 分布式锁")]),
        Reply(calls=[search("ZooKeeper 分布式锁")]),
        Reply("Redis 快 [1]，ZooKeeper 稳 [2]。"),
    )
    run = ask(COMPARE, settings={"top_n": 1})
    assert run.queries == ["Redis 分布式锁", "ZooKeeper 分布式锁"]
    assert run.types.index("reset") < run.types.index("search")
    assert [(source.n, source.key) for source in run.sources] == [(1, "tech/redis.md"), (2, "tech/zookeeper.md")]
    assert (run.text, run.ending) == ("Redis 快 [1]，ZooKeeper 稳 [2]。", "complete")
    usage = run.last.usage
    assert (usage.model_calls, usage.searches, usage.input_tokens, usage.output_tokens) == (3, 2, 300, 30)


def test_standard_searches_once_with_the_last_questions(ask, model):
    run = ask(COMPARE, "standard", history=HISTORY)
    assert run.queries == [f"question 2 question 3 question 4 {COMPARE}"]
    (request,) = model.chat_requests
    assert "tools" not in request
    assert passage_numbers(request) == [1, 2, 3, 4, 5]
    assert [m["content"] for m in request["messages"][1:3]] == ["question 2", "Answer 2, `a[1]`."]


def test_auto_answers_a_simple_question_in_one_call_and_goes_on_for_a_hard_one(ask, model):
    simple = ask("Redis", "auto")
    assert (simple.queries, simple.last.usage.model_calls, simple.ending) == (["Redis"], 1, "complete")
    model.script(Reply(calls=[search("annual leave")]), Reply("Done."))
    assert ask("Redis", "auto").queries == ["Redis", "annual leave"]


def test_a_greeting_needs_no_search(ask, model):
    model.script(Reply("你好！"))
    run = ask("你好")
    assert (run.queries, run.text, run.sources) == ([], "你好！", [])


@pytest.mark.parametrize(
    ("mode", "setting", "asked", "searches"),
    [("agent", 5, None, 5), ("agent", 3, None, 3), ("agent", 3, 9, 3), ("auto", 5, 2, 2), ("auto", 1, None, 1)],
)
def test_a_model_that_never_stops_is_cut_off_and_still_answers(ask, model, mode, setting, asked, searches):
    model.play = never_stops(model)
    run = ask(mode=mode, settings={"max_tool_calls": setting}, max_tool_calls=asked)
    assert (len(run.queries), run.text, run.ending) == (searches, "So [1].", "max_tool_calls")
    assert [message["role"] for message in model.chat_requests[-1]["messages"]] == ["system", "user"]
    assert model.violations == []


def test_parallel_searches_each_count(ask, model):
    model.script(Reply(calls=[search(f"q{n}") for n in range(8)]), Reply("Enough."))
    run = ask()
    assert run.types[:10] == ["search"] * 5 + ["search_result"] * 5
    assert run.ending == "max_tool_calls"


def test_a_repeated_search_is_not_run_again_but_spends_its_call(ask, model):
    spellings = iter(["Redis", "redis ", "Redis", "ＲＥＤＩＳ", "Redis"])
    model.play = lambda request: Reply(calls=[search(next(spellings))]) if "tools" in request else Reply("So [1].")
    run = ask()
    assert (run.queries, run.last.usage.model_calls, run.ending) == (["Redis"], 6, "max_tool_calls")


def test_overlapping_hits_keep_their_numbers_and_only_given_passages_are_sources(ask, model):
    model.script(
        Reply(calls=[search("Redis 分布式锁")]), Reply(calls=[search("ZooKeeper 分布式锁")]), Reply("[1][3][99]")
    )
    run = ask()
    first, second = ({p.identity: p.n for p in event.passages} for event in run.of("search_result"))
    assert first.keys() & second.keys()
    assert all(first[identity] == second[identity] for identity in first.keys() & second.keys())
    shown = passage_numbers(model.chat_requests[-1])
    assert shown == list(range(1, len(first | second) + 1))
    assert [source.n for source in run.sources] == [1, 3]


def test_a_document_cannot_forge_a_passage(ask, model):
    ask("hostile", "standard", settings={"top_n": 1})
    assert passage_numbers(model.chat_requests[0]) == [1]
    assert model.chat_requests[0]["messages"][-1]["content"].count("</passage>") == 1


def test_with_rewrite_off_the_users_words_are_searched(ask, model):
    model.script(Reply(calls=[search("reworded", library_ids=["hr"])]), Reply("Done."))
    run = ask("my words", settings={"enable_query_rewrite": False}, history=HISTORY[:1])
    assert [(event.query, event.library_ids) for event in run.of("search")] == [("question 0 my words", ["hr"])]


def test_the_model_is_told_the_real_metadata_and_what_its_filters_did(ask, model):
    calls = [
        search("leave", filters=filters) for filters in ({"team": "hr", "date": 2025}, {"colour": "red"}, {"team": "x"})
    ]
    model.script(Reply(calls=calls), Reply("Done."))
    run = ask()
    described = json.dumps(model.chat_requests[0]["tools"])
    assert all(word in described for word in ("HR", "IT", "2024-06-01", "tech"))
    assert not any(word in described for word in ("Skylark", "project", "secret"))
    assert [passage.key for passage in run.passages] == ["hr/leave.md"]
    _, unknown, unmatched = tool_results(model.chat_requests[1])
    assert "no field named colour" in unknown
    assert "Nothing matched your filters" in unmatched
    assert '"IT"' in unmatched


def test_with_extraction_off_there_are_no_filters(ask, model):
    model.script(Reply(calls=[search("leave", filters={"team": "IT"})]), Reply("Done."))
    run = ask(settings={"enable_metadata_extraction": False})
    assert "filters" not in json.dumps(model.chat_requests[0]["tools"])
    assert run.of("search")[0].filters == {}


def test_the_model_cannot_widen_the_callers_libraries_or_filters(ask, model):
    calls = [
        search("bonus", library_ids=["secret"]),
        search("bonus", library_ids=["secret", "HR"], filters={"TEAM": ["HR", "IT"]}),
        search("leave", filters={"team": None, "date": {"gte": 2000}}),
    ]
    model.script(Reply(calls=calls), Reply("Done."))
    run = ask(filters={"team": "HR"})
    assert {passage.key for passage in run.passages} == {"hr/leave.md"}
    assert [event.filters for event in run.of("search")] == [{"team": "HR"}, {"team": "HR", "date": {"gte": 2000}}]
    assert "no such library" in tool_results(model.chat_requests[1])[0]


def test_reading_around_a_passage_spends_the_same_budget(ask, model):
    model.script(
        Reply(calls=[search("manual number 6")]), Reply(calls=[read(9), read(1, direction="after")]), Reply("[3]")
    )
    run = ask(settings={"top_n": 1, "max_tool_calls": 3, "keyword_weight": 1})
    assert [(p.n, p.section) for p in run.passages] == [(1, "Part 6"), (2, "Part 7"), (3, "Part 8")]
    assert (run.sources[0].section, run.last.usage.reads, run.ending) == ("Part 8", 1, "max_tool_calls")


@pytest.mark.parametrize(
    "call",
    [
        *[Call("knowledge_search", broken) for broken in ('{"query": "Red', "null", "", "[]", '{"query": 5}')],
        Call("knowledge_search", '{"query": "\\ud800", "filters": {"a": NaN}}'),
        search("x", filters={"date": {"gt": 1}}),
        Call("delete_everything", {}),
    ],
)
def test_a_bad_call_gets_an_error_to_act_on(ask, model, call):
    model.script(Reply(calls=[call]), Reply(calls=[search("Redis")]), Reply("Done [1]."))
    run = ask()
    assert tool_results(model.chat_requests[1])[0].startswith("Error: ")
    assert (run.queries, run.ending, model.violations) == (["Redis"], "complete", [])


@pytest.mark.parametrize("mode", ["standard", "agent", "auto"])
def test_no_request_outgrows_the_context(ask, model, mode):
    def play(request):
        calls = [search(f"lengthy filler {len(model.chat_requests) * 2 + n}") for n in range(2)]
        return Reply(calls=calls) if "tools" in request else Reply("So [1].")

    model.play = play
    history = [PastTurn("long " * 2_000, "长" * 9_000)] * 3
    run = ask("lengthy", mode, settings={"context_tokens": 3_000, "max_tool_calls": 30}, history=history)
    assert max(tokens_of([r["messages"], r.get("tools", [])]) for r in model.chat_requests) <= 3_000
    assert {p.n for p in run.passages} == {n for request in model.chat_requests for n in passage_numbers(request)}
    assert (run.ending, len(run.sources)) == ("complete" if mode == "standard" else "length", 1)


def test_a_question_that_cannot_fit_is_refused(ask, model):
    assert ask("长" * 2_000, settings={"context_tokens": 1_000}).ending == "context_too_long"
    assert model.chat_requests == []

"""Whatever the model does, and however its stream is split, a run keeps its promises."""

import random
from collections import Counter

from rag_chat.agent.prompting import tokens_of
from tests.support.model_server import Call, Reply, passage_numbers, read, search
from tests.support.provider_rules import PROVIDERS

RUNS = 120
TEXTS = [
    *("", " \n", "An answer [1][2].", "答案【3】[99] `a[1]`", "<think>hm</think>Thought [1].", "<think>never ends"),
    *('Looking. <tool_call>{"name": "knowledge_search"}', '{"query": "leave"}', "<｜DSML｜function_calls>"),
]


def any_call(rng):
    libraries = rng.choice([None, ["hr"], ["secret"], ["secret", "tech"], "tech", 7, [None]])
    filters = rng.choice(
        [None, None, {"team": "IT"}, {"Team": ["IT", "HR"]}, {"team": {}}, {"project": "Skylark"}, "x"]
    )
    good = search(
        rng.choice(["leave", "bonus", "Redis", "lengthy", "manual 3"]), library_ids=libraries, filters=filters
    )
    broken = Call(
        rng.choice(["knowledge_search", "knowledge_read", "", "other"]), rng.choice(["", "null", '{"qu', "{}"])
    )
    return rng.choice([good, good, good, read(rng.randint(0, 6)), broken])


def any_reply(rng):
    if rng.random() < 0.08:
        return Reply(status=rng.choice([400, 429, 500]))
    text = rng.choice(TEXTS)
    cuts = sorted(rng.sample(range(len(text) + 1), min(4, len(text))))
    return Reply(
        [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)],
        calls=[any_call(rng) for _ in range(rng.choice([0, 0, 0, 1, 1, 2, 7]))],
        reasoning=rng.choice(["", "Hm."]),
        finish=rng.choice(["auto"] * 12 + ["stop", "length", None]),
        usage=rng.random() < 0.8,
        tail=rng.choice([b""] * 25 + [b"data: {broken\n\n", b'data: {"choices": [7]}\n\n', b": comment\n\n"]),
        write_size=rng.choice([None, None, 40]),
    )


def test_a_run_ends_once_within_its_budgets_and_inside_the_callers_scope(ask, model):
    endings = Counter()
    for seed in range(RUNS):
        rng = random.Random(seed)
        model.chat_requests.clear()
        model.provider = rng.choice([name for name in PROVIDERS if name not in ("openai", "azure", "deepseek")])
        model.play = lambda _, rng=rng: any_reply(rng)
        mode, budget, context = (
            rng.choice(["standard", "agent", "agent", "auto"]),
            rng.randint(1, 6),
            rng.choice([2_000, 32_000]),
        )
        libraries, filters = rng.choice([["hr"], ["hr", "tech"]]), rng.choice([{}, {"team": "HR"}])
        settings = {"max_tool_calls": budget, "context_tokens": context, "enable_query_rewrite": rng.random() < 0.8}

        run = ask("leave", mode, libraries, settings, filters=filters)

        usage, given = run.last.usage, {n for request in model.chat_requests for n in passage_numbers(request)}
        assert run.ending != "internal_error", seed
        assert model.violations == [], seed
        assert usage.searches + usage.reads <= (1 if mode == "standard" else budget), seed
        assert usage.model_calls <= budget + 3, seed
        assert all(tokens_of([r["messages"], r.get("tools", [])]) <= context for r in model.chat_requests), seed
        assert {passage.library_id for passage in run.passages} <= set(libraries), seed
        assert not filters or {passage.key for passage in run.passages} <= {"hr/leave.md"}, seed
        assert {source.n for source in run.sources} <= given, seed
        assert not any(mark in event.text for event in run.of("content") for mark in ("<", "knowledge_")), seed
        assert run.last.type == "error" or (run.text.strip() and '"query"' not in run.text), seed
        endings[run.ending] += 1
    assert {"complete", "max_tool_calls", "model_no_answer", "model_cut_off", "model_failed"} <= endings.keys()

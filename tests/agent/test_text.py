import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_chat.agent.citations import cited_numbers, without_citations
from rag_chat.agent.markup import TextSorter

CALL = '{"name": "knowledge_search", "arguments": {"query": "x"}}'


def sort(deltas, **options):
    """(answer, reasoning, whether a call was printed)."""
    sorter, said, thought = TextSorter(**options), "", ""
    for delta, last in [*((delta, False) for delta in deltas), ("", True)]:
        for event in sorter.feed(delta, last=last):
            said = "" if event.type == "reset" else said + event.text * (event.type == "content")
            thought += event.text if event.type == "thinking" else ""
    return said, thought, sorter.saw_markup


@pytest.mark.parametrize(
    "markup",
    [
        *(CALL, f"[{CALL}]", f"<tool_call>\n{CALL}</tool_call>", f"```json\n{CALL}\n```", f"[TOOL_CALLS][{CALL}]"),
        *(
            "<｜tool▁calls▁begin｜>",
            "<｜DSML｜function_calls>",
            "<function=knowledge_search>",
            "<|python_tag|>x",
            "<tool_c",
        ),
        *('knowledge_search(query="x")', "Action: knowledge_search\nAction Input: x", "functions.knowledge_read"),
        *("knowledge_search query= Who ruled?", "knowledge_search: who ruled", '<tools>[{"type":"function"'),
        *('{"passage": 12, "direction": "both"}', '{"query": "x"}', '[{"name": "search", "arguments": {}}]'),
        *('{"type":"function","function":{"name":"greeting"', '<response>[{"type":"string"'),
    ],
)
def test_tool_markup_is_never_passed_on(markup):
    text = f"I will look.\n{markup}"
    assert sort([text]) == sort(text) == ("I will look.\n", "", True)


@pytest.mark.parametrize(
    "text",
    [
        "a < b, [1], {x} and <b>bold</b>; knowledge is power. Action: none",
        'Use `<tool_call>` tags:\n```xml\n<tool_call>{"name": "weather"}</tool_call>\n```',
        '{"name": "Redis", "port": 6379}',
        "R1 reasons between <think> and </think> tags. Set [TOOL_HOME]/bin.",
        '{"query": {"match_all": {}}}',
        'Send `{"query": "x"}`, or:\n```json\n{"type": "function", "function": {}}\n```',
        "It returns <response>ok</response>.",
        "[",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert sort([text]) == sort(text) == (text, "", False)


def test_a_document_about_our_own_tool_can_be_quoted():
    for text in (CALL, "Qwen wraps calls in <tool_call> tags.", "It ends at </think>.", '{"query": "{ me }"}'):
        assert sort(text, quoted=f"A passage: {text}") == (text, "", False)


def test_inline_reasoning():
    assert sort("\n<think>1 < 2 </t</think>\n\nAnswer") == ("Answer", "1 < 2 </t", False)
    assert sort("The template opened it.</think>\nAnswer") == ("Answer", "", False)


def test_an_emoji_split_into_surrogates():
    assert sort(["你好\ud83c", "\udf0d"])[0] == "你好🌍"


def test_prose_is_not_held_back():
    assert [event.text for event in TextSorter().feed("Locks expire [1]. 好")] == ["Locks expire [1]. 好"]


def test_bare_arguments():
    assert sort('```json\n{"query": "x"}\n```') == sort('{"query": "x"}') == ("", "", True)


PARTS = [
    CALL,
    "<think>",
    "</think>",
    "<tool_call>",
    "knowledge_",
    "search(",
    '{"query": "',
    "```",
    "`",
    "\n",
    " ",
    "[",
    "{",
    '"',
    "<",
    "ok",
    "好" * 70,
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join), st.data())
def test_how_the_text_is_split_makes_no_difference(text, data):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)))))
    deltas = [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    assert sort(deltas) == sort([text]) == sort(text)
    assert "knowledge_search" not in sort(deltas)[0].replace("okknowledge", "")


@pytest.mark.parametrize(
    ("answer", "numbers"),
    [
        ("Yes [1]. Also [3][2], [4, 5] and 【6】【7、8】, [9-11].", list(range(1, 12))),
        ("`a[1]`, ``b`[2]`` and [3]", [3]),
        ("```py\nx[1]\n\ny[2]\n```\n[3]\n~~~\nz[4]", [3]),
        ("A stray ` tick [1]\n\nand another ` [2]", [1, 2]),
        ("[a], [], [1.5], [0, 1], 国发[2024]5号", []),
    ],
)
def test_citations(answer, numbers):
    assert cited_numbers(answer) == numbers
    assert cited_numbers(without_citations(answer)) == []

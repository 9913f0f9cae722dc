import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_core.artifacts import Extracted
from rag_ingest.chunking.chunker import chunk
from rag_ingest.chunking.pieces import MAX_CHUNK_BYTES, MAX_CODE_BYTES
from rag_ingest.writer import embedded_text
from tests.support.prose import document_of, paragraph


def cut(text, pages=(), markdown=True):
    return [(text[c.start : c.end], c) for c in chunk(Extracted(text, markdown, list(pages)))]


def test_a_chunk_knows_its_section():
    text = "Intro.\n\n# Locks\n\n## Redis\n\nExpires.\n\n```sh\n# no heading\n```\n\nZooKeeper\n---\n\n临时节点。"
    assert [(body, c.section) for body, c in cut(text)] == [
        ("Intro.", ""),
        ("# Locks\n\n## Redis\n\nExpires.\n\n```sh\n# no heading\n```", "Locks > Redis"),
        ("ZooKeeper\n---\n\n临时节点。", "Locks > ZooKeeper"),
    ]
    assert [c.section for _, c in cut(text, markdown=False)] == [""]


def test_a_chunk_stays_on_its_page_and_the_section_carries_over():
    chunks = cut("# A\n\none\n\ntwo", pages=[(0, 1), (10, 2), (10, 3)])
    assert [(body, c.page, c.section) for body, c in chunks] == [("# A\n\none", 1, "A"), ("two", 3, "A")]


@pytest.mark.parametrize(
    "sentence", ["第{}条规定员工每年可以休假十五天，“不得累计。”", "Rule {} gives 15.5 days, e.g. in May. "]
)
def test_a_long_paragraph_is_cut_at_sentence_ends(sentence):
    chunks = cut("".join(sentence.format(n) for n in range(300)))
    assert len(chunks) > 5
    assert all(body.startswith(sentence[0]) and body.endswith(sentence.strip()[-4:]) for body, _ in chunks)


def test_a_long_table_is_cut_between_rows_and_repeats_its_header():
    header = "| 城市 | Population |\n| --- | --- |"
    (first, opening), *rest = cut("## Cities\n\n" + header + "".join(f"\n| city {n} | {n} |" for n in range(500)))
    assert first.startswith(f"## Cities\n\n{header}\n| city 0 |")
    assert not opening.context
    assert len(rest) > 5
    assert all(c.context == header and body.startswith("| city") and body.endswith("|") for body, c in rest)


def test_a_code_block_stays_whole_where_it_fits():
    code = "```python\n" + "x = compute(1)\n\n" * 150 + "```"
    assert MAX_CHUNK_BYTES < len(code) < MAX_CODE_BYTES
    assert code in [body for body, _ in cut(f"{'Before. ' * 100}\n\n{code}\n\n{'After. ' * 100}")]


PARTS = [
    "\n",
    "\n\n",
    " ",
    "# ",
    "## H\n",
    "```\n",
    "~~~",
    "| a | b |\n",
    "|-|-|\n",
    "---\n",
    "句。",
    "Word. ",
    "🌍",
    "x" * 900,
]


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(PARTS), st.sampled_from([1, 1, 1, 3, 400])), max_size=25), st.data())
def test_chunks_are_ordered_bounded_and_lose_nothing(parts, data):
    text = "".join(part * (times if len(part) < 99 else min(times, 3)) for part, times in parts)
    starts = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=3)))
    chunks = cut(text, [(at, n + 1) for n, at in enumerate(starts)], data.draw(st.booleans()))
    assert "".join("".join(body for body, _ in chunks).split()) == "".join(text.split())
    assert all(body.strip() and len(body.encode()) <= MAX_CODE_BYTES for body, _ in chunks)
    assert not any(c.start < at < c.end for _, c in chunks for at in starts)


def new_chunks_after_edits(headings, edits=200):
    """For each seeded edit to one paragraph of a document of 200 chunks or more, how many texts are new."""

    def texts(paragraphs):
        text = "\n\n".join(paragraphs)
        return {embedded_text("Title", c, text) for _, c in cut(text)}

    rng = random.Random(7)
    original = document_of(rng, 650, headings)
    before = texts(original)
    assert len(before) >= 200
    counts = []
    for _ in range(edits):
        edited = list(original)
        at = rng.choice([n for n, text in enumerate(original) if not text.startswith("#")])
        old, new = edited[at], paragraph(rng)
        edited[at : at + 1] = rng.choice([[new], [old, new], [], [old + new], ["Now " + old], [old[: len(old) // 2]]])
        counts.append(len(texts(edited) - before))
    return counts


@pytest.mark.parametrize("headings", [True, False])
def test_editing_one_paragraph_changes_at_most_five_chunks(headings):
    counts = new_chunks_after_edits(headings, edits=100)
    assert sum(count <= 5 for count in counts) >= 0.95 * len(counts)

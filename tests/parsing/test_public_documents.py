"""Real files from other projects' test suites."""

import json

import pytest

from rag_ingest.parsing.read import parse
from rag_ingest.parsing.result import UnreadableError
from tests.support.shared_data import DATA, needs_data

FOLDER = DATA / "documents"
LABELS = FOLDER / "expected.jsonl"
EXPECTED = [json.loads(line) for line in LABELS.read_text().splitlines()] if LABELS.exists() else []


def packed(text):
    return "".join(text.split())


@needs_data
@pytest.mark.parametrize("expected", EXPECTED, ids=[expected["file"] for expected in EXPECTED])
def test_outcome_phrases_and_pages(expected):
    path = FOLDER / expected["file"]
    if expected["outcome"] != "indexed":
        with pytest.raises(UnreadableError, match="OCR" if expected["outcome"] == "needs-ocr" else "password"):
            parse(path, path.name)
        return
    parsed = parse(path, path.name)
    assert "\ufffd" not in parsed.text
    for phrase in expected["contains"]:
        assert packed(phrase) in packed(parsed.text)
    for phrase in expected.get("not_contains", []):
        assert packed(phrase) not in packed(parsed.text)
    ends = [offset for offset, _ in parsed.page_starts[1:]] + [len(parsed.text)]
    pages = {number: parsed.text[start:end] for (start, number), end in zip(parsed.page_starts, ends, strict=False)}
    for phrase, number in zip(expected["contains"], expected.get("pages", []), strict=False):
        assert packed(phrase) in packed(pages[number])

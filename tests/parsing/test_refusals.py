import random
import subprocess
import sys

import pytest

from rag_ingest.parsing import limits
from rag_ingest.parsing.read import refuse_early
from rag_ingest.parsing.result import UnreadableError
from tests.parsing.samples import PNG, archive, docx, lines, para, pdf, pptx, read, shape, slide, worksheet, xlsx

SOUND = {
    "a.docx": docx(para("Words")),
    "a.xlsx": xlsx({"S": worksheet([["Words", 1.5]])}),
    "a.pptx": pptx([slide(shape("Words"))]),
    "a.pdf": pdf(lines("Words")),
}


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("a.PNG", 9, "image"),
        ("a.zip", 9, "Unpack"),
        ("a.mp4", 9, "video"),
        ("a.md", 0, "empty"),
        ("a.md", 1 << 30, "large"),
    ],
)
def test_refused_without_downloading(name, size, cause):
    with pytest.raises(UnreadableError, match=cause):
        refuse_early(name, size)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (" \n\t", "a.txt", "no text"),
        (PNG, "a.pdf", "image"),
        (archive({"a.txt": "a"}), "a.docx", "archive"),
        ("<!DOCTYPE html><p>Sign in", "a.pdf", "web page"),
        ("words", "a.docx", "damaged"),
        *((data[: len(data) // 3], name, "damaged") for name, data in SOUND.items()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(content, name, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(content, name)


@pytest.mark.parametrize("sound", SOUND)
@pytest.mark.parametrize("name", ["a.doc", "a.txt", "no extension"])
def test_content_outranks_the_name(sound, name):
    assert "Words" in read(SOUND[sound], name).text


def test_unpacked_size_is_bounded(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", limits.MIB)
    with pytest.raises(UnreadableError, match="unpacks to over 1 MiB"):
        read(docx(para("a" * 2 * limits.MIB)), "a.docx")


@pytest.mark.parametrize("name", SOUND)
def test_damage_gives_text_or_a_refusal(name):
    chance, refused = random.Random(1), 0
    for _ in range(40):
        data = bytearray(SOUND[name])
        for _ in range(4):
            data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            assert read(bytes(data), name).text.strip()
        except UnreadableError:
            refused += 1
    assert refused


def test_markdown_loads_no_parser_library():
    code = (
        "import sys; from rag_ingest.parsing.read import parse_bytes; parse_bytes('# 年假'.encode(), 'a.md');"
        "print({'anydoc', 'liteparse', 'pypdfium2', 'selectolax', 'yaml', 'chardetng_py'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

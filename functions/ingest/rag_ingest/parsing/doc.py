"""Word 97-2003 documents.

anydoc reads the body and the notes, from a copy in which changes are accepted and what it would drop is spelt out.
The headers, text boxes and comments are found here.
"""

import re
import struct
from collections.abc import Callable

from rag_ingest.parsing import office
from rag_ingest.parsing.doc_text import Properties, WordText
from rag_ingest.parsing.exponents import LEVEL, RAISED
from rag_ingest.parsing.layout import join_blocks, paragraph, running_text
from rag_ingest.parsing.numbering import mark_in_doc
from rag_ingest.parsing.properties import leading_heading
from rag_ingest.parsing.result import Parsed, UnreadableError
from rag_ingest.parsing.word_fields import equation_text, is_equation

# The order of the stories in the text, and of their lengths in the file information block (FIB).
_STORIES = ("body", "footnotes", "margins", "macros", "comments", "endnotes", "boxes", "margin boxes")
_STORY_LENGTHS = 0x4C
_MARKED_DELETED, _SCRIPT, _HALF_POINTS_UP = 0x0800, 0x2A48, 0x4845
# An optional hyphen, which is not shown.
_NOTHING = "\x1f"
_FIELD = re.compile("\x13([^\x13\x14\x15]*)(?:\x14([^\x13\x14\x15]*))?\x15")


def read_doc(word: bytes, stream: Callable[[str], bytes], file_with: Callable[[dict[str, bytes]], bytes]) -> Parsed:
    version, flags = struct.unpack_from("<2xH6xH", word)
    if flags & 0x0100:
        raise UnreadableError(office.PASSWORD)
    if version < 0xC0:
        raise UnreadableError("Unsupported file type: it is from Word 95 or earlier. Save it as .docx.")
    table = stream(table_name := "1Table" if flags & 0x0200 else "0Table")
    text = WordText(word, table)
    _accept_changes(text)
    _spell_out_equations(text)
    exponents = _mark_exponents(text)
    marked = mark_in_doc(word, table)
    copy = file_with({"WordDocument": bytes(text.stream), table_name: marked})
    body = office.Writer(office.load(copy, "doc"), marked_numbering=marked != table).markdown().translate(exponents)
    stories = _stories(text.read().translate(exponents), struct.unpack_from("<8I", word, _STORY_LENGTHS))
    blocks = [
        running_text(stories["margins"] + stories["margin boxes"]),
        body,
        *map(paragraph, stories["boxes"]),
        *(f"Comment: {line}" for line in stories["comments"]),
    ]
    return Parsed(join_blocks(blocks), title=leading_heading(body))


def _accept_changes(text: WordText) -> None:
    characters = text.read()
    for at in text.positions(lambda properties: properties.get(_MARKED_DELETED) in (0x01, 0x81)):
        # Marks of paragraphs, cells and fields stay.
        if characters[at] >= " ":
            text.overwrite(at, _NOTHING)


def _spell_out_equations(text: WordText) -> None:
    for field in _FIELD.finditer(text.read()):
        if not field[2] and is_equation(field[1]):
            text.overwrite(field.start(), equation_text(field[1]).ljust(len(field[0]), _NOTHING))


def _mark_exponents(text: WordText) -> dict[int, str]:
    """Text kept in one byte a character cannot hold them, so unused letters stand in. Returns what each stands for."""

    def is_raised(properties: Properties) -> bool:
        return properties.get(_SCRIPT) == 1 or properties.get(_HALF_POINTS_UP, 0) >= 4

    characters = text.read()
    lifted = set(text.positions(is_raised))
    unused = (letter for letter in map(chr, range(0xFF, 0xBF, -1)) if letter not in characters)
    stand_ins = dict(zip(LEVEL, unused, strict=False)) if lifted else {}
    for start in (at for at in lifted if at - 1 not in lifted and characters[at - 1].isdigit()):
        at = start
        while at in lifted and characters[at] in stand_ins:
            text.overwrite(at, stand_ins[characters[at]])
            at += 1
    return {ord(letter): RAISED[LEVEL.index(level)] for level, letter in stand_ins.items()}


def _stories(characters: str, lengths: tuple[int, ...]) -> dict[str, list[str]]:
    stories, start = {}, 0
    for name, length in zip(_STORIES, lengths, strict=True):
        text = characters[start : start + length] if name != "body" else ""
        start += length
        while (shorter := _FIELD.sub(r"\2", text)) != text:
            text = shorter
        text = re.sub("[\x07\x0b\t]", " ", text.replace("\x1e", "-").replace("\x07\x07", "\r"))
        stories[name] = [line for raw in text.split("\r") if (line := re.sub("[\x00-\x1f]", "", raw).strip())]
    return stories

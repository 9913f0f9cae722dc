"""Word 97-2003 documents.

anydoc reads the body and the notes. The headers, text boxes, comments and tracked deletions are found here, by the
structures of Microsoft's [MS-DOC] specification, whose names appear in the comments.
"""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rag_ingest.parsing import office
from rag_ingest.parsing.layout import join_blocks, paragraph, running_text
from rag_ingest.parsing.properties import leading_heading
from rag_ingest.parsing.result import Parsed, UnreadableError

# The order of the stories in the text, and of their lengths in the file information block (FIB).
_STORIES = ("body", "footnotes", "margins", "macros", "comments", "endnotes", "boxes", "margin boxes")
_STORY_LENGTHS, _FORMATTING_INDEX, _PIECE_TABLE = 0x4C, 0xFA, 0x1A2
_MARKED_DELETED = 0x0800
_OPTIONAL_HYPHEN = 0x1F
_FIELD_CODE = re.compile("\x13[^\x13\x14\x15]*(?:\x14([^\x13\x14\x15]*))?\x15")


@dataclass(frozen=True)
class _Piece:
    start: int
    end: int
    bytes_per_character: int


def read_doc(word: bytes, stream: Callable[[str], bytes], file_with: Callable[[bytes], bytes]) -> Parsed:
    version, flags = struct.unpack_from("<2xH6xH", word)
    if flags & 0x0100:
        raise UnreadableError(office.PASSWORD)
    if version < 0xC0:
        raise UnreadableError("Unsupported file type: it is from Word 95 or earlier. Save it as .docx.")
    table = stream("1Table" if flags & 0x0200 else "0Table")
    pieces = _pieces(word, table)
    accepted = _accept_changes(word, table, pieces)
    body = office.Writer(office.load(file_with(accepted), "doc")).markdown()
    stories = _stories(accepted, pieces)
    blocks = [
        running_text(stories["margins"] + stories["margin boxes"]),
        body,
        *map(paragraph, stories["boxes"]),
        *(f"Comment: {line}" for line in stories["comments"]),
    ]
    return Parsed(join_blocks(blocks), title=leading_heading(body))


def _structure(word: bytes, table: bytes, field: int) -> bytes:
    offset, size = struct.unpack_from("<II", word, field)
    return table[offset : offset + size]


def _pieces(word: bytes, table: bytes) -> list[_Piece]:
    """Where the text lies in the stream, from the Clx."""
    data = _structure(word, table, _PIECE_TABLE)
    while data[:1] == b"\x01":
        data = data[3 + int.from_bytes(data[1:3], "little") :]
    data = data[5:]
    count = (len(data) - 4) // 12
    pieces = []
    for index in range(count):
        first, last = struct.unpack_from("<II", data, 4 * index)
        (offset,) = struct.unpack_from("<I", data, 4 * (count + 1) + 8 * index + 2)
        start, width = ((offset & 0x3FFFFFFF) // 2, 1) if offset & 0x40000000 else (offset, 2)
        pieces.append(_Piece(start, min(start + (last - first) * width, len(word)), width))
    return pieces


def _accept_changes(word: bytes, table: bytes, pieces: list[_Piece]) -> bytes:
    """Overwrites deleted text with a character that is not shown, so that every offset stays as it was."""
    accepted = bytearray(word)
    for start, end in _deleted_ranges(word, table):
        for piece in pieces:
            width = piece.bytes_per_character
            for at in range(max(start, piece.start), min(end, piece.end), width):
                # Marks of paragraphs, cells and fields stay.
                if int.from_bytes(accepted[at : at + width], "little") >= 0x20:
                    accepted[at : at + width] = _OPTIONAL_HYPHEN.to_bytes(width, "little")
    return bytes(accepted)


def _deleted_ranges(word: bytes, table: bytes) -> Iterator[tuple[int, int]]:
    """From the pages of character formatting (PlcBteChpx, ChpxFkp)."""
    index = _structure(word, table, _FORMATTING_INDEX)
    for (number,) in struct.iter_unpack("<I", index[4 * ((len(index) - 4) // 8 + 1) :]):
        offset = 512 * (number & 0x3FFFFF)
        page = word[offset : offset + 512]
        runs = page[511] if len(page) == 512 else 0
        for run in range(runs):
            at = 2 * page[4 * (runs + 1) + run]
            if at and _is_deleted(page[at + 1 : at + 1 + page[at]]):
                start, end = struct.unpack_from("<II", page, 4 * run)
                yield start, end


def _is_deleted(properties: bytes) -> bool:
    at = 0
    while at + 2 < len(properties):
        code, operand = struct.unpack_from("<HB", properties, at)
        if code == _MARKED_DELETED:
            return operand in (0x01, 0x81)
        at += 2 + (1, 1, 2, 4, 2, 2, 1 + operand, 3)[code >> 13]
    return False


def _stories(word: bytes, pieces: list[_Piece]) -> dict[str, list[str]]:
    units = b"".join(
        word[piece.start : piece.end]
        if piece.bytes_per_character == 2
        else word[piece.start : piece.end].decode("cp1252", "replace").encode("utf-16-le")
        for piece in pieces
    )
    stories, start = {}, 0
    for name, length in zip(_STORIES, struct.unpack_from("<8I", word, _STORY_LENGTHS), strict=True):
        text = units[2 * start : 2 * (start + length)].decode("utf-16-le", "replace") if name != "body" else ""
        start += length
        while (shorter := _FIELD_CODE.sub(r"\1", text)) != text:
            text = shorter
        text = re.sub("[\x07\x0b\t]", " ", text.replace("\x1e", "-").replace("\x07\x07", "\r"))
        stories[name] = [line for raw in text.split("\r") if (line := re.sub("[\x00-\x1f]", "", raw).strip())]
    return stories

"""Breaking a block that is too long into pieces that fit, at the best boundaries it has."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from rag_core.text import clip_bytes
from rag_ingest.chunking.blocks import TABLE_HEAD, Block

# In UTF-8 bytes, which track tokens across languages: about 500 Chinese characters or 250 English words.
MAX_CHUNK_BYTES = 1_500
MAX_CODE_BYTES = 2 * MAX_CHUNK_BYTES
MAX_CONTEXT_BYTES = 1_500


class Seam(IntEnum):
    """How good a place to end a chunk the start of a piece is."""

    # After a heading or a table's header.
    GLUED = 0
    WORD = 1
    CLAUSE = 2
    LINE = 3
    SENTENCE = 4
    ITEM = 5
    BLOCK = 6


class Piece(NamedTuple):
    start: int
    end: int
    seam: Seam
    context: str = ""


_CLOSERS = "”’」』）)\\]\"'"
_ITEM = Seam.ITEM, re.compile(r"(?<=[。！？.!?])\n|\n(?=[ \t]*+(?:[-*+•]|\d{1,3}[.)、]) )")
_SENTENCE = Seam.SENTENCE, re.compile(rf"[。！？]++[{_CLOSERS}]*+|[.!?][{_CLOSERS}]*+(?=\s++[^a-z]|[一-鿿])")
_LINE = Seam.LINE, re.compile(r"\n")
_CLAUSE = Seam.CLAUSE, re.compile(r"[，；、]|[,;|] ")
_PROSE = (_ITEM, _SENTENCE, _LINE, _CLAUSE)
_ROWS = ((Seam.ITEM, _LINE[1]), _SENTENCE, _CLAUSE)
_CODE = ((Seam.ITEM, re.compile(r"\n\n")), _LINE, _CLAUSE)
_NON_BLANK = re.compile(r"\S")


def pieces(text: str, block: Block, seam: Seam) -> Iterator[Piece]:
    whole = Piece(block.start, block.end, seam)
    if block.kind == "code":
        yield from _split(text, whole, () if fits(text, block.start, block.end, MAX_CODE_BYTES) else _CODE, code=True)
    elif block.kind == "table" and not fits(text, block.start, block.end):
        head = TABLE_HEAD.match(text, block.start, block.end)
        assert head
        yield from _split(text, whole._replace(end=head.end()), _ROWS)
        yield from _split(text, Piece(head.end(), block.end, Seam.GLUED, clip_bytes(head[0], MAX_CONTEXT_BYTES)), _ROWS)
    else:
        yield from _split(text, whole, _PROSE)


def fits(text: str, start: int, end: int, limit: int = MAX_CHUNK_BYTES) -> bool:
    return end - start <= limit // 4 or (end - start <= limit and len(text[start:end].encode()) <= limit)


def _split(
    text: str, piece: Piece, cuts: Sequence[tuple[Seam, re.Pattern[str]]], code: bool = False
) -> Iterator[Piece]:
    if not (first := _NON_BLANK.search(text, piece.start, piece.end)):
        return
    start, end, seam = first.start(), piece.end, piece.seam
    while text[end - 1].isspace():
        end -= 1
    if fits(text, start, end, MAX_CODE_BYTES if code and not cuts else MAX_CHUNK_BYTES):
        yield Piece(start, end, seam, piece.context)
    elif cuts:
        cut_seam, pattern = cuts[0]
        for cut in pattern.finditer(text, start, end):
            yield from _split(text, Piece(start, cut.end(), seam, piece.context), cuts[1:])
            start, seam = cut.end(), cut_seam
        yield from _split(text, Piece(start, end, seam, piece.context), cuts[1:])
    else:
        while start < end:
            room = clip_bytes(text[start : min(end, start + MAX_CHUNK_BYTES)], MAX_CHUNK_BYTES)
            space = room.rfind(" ", len(room) // 2) if start + len(room) < end else -1
            stop = start + (space if space > 0 else len(room))
            yield from _split(text, Piece(start, stop, seam, piece.context), ())
            start, seam = stop, Seam.WORD

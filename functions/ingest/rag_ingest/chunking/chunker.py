"""Joining pieces into chunks, so that an edit changes only the chunks beside it.

Packing from the start would move every later boundary after an insertion. Instead, seams are closed in an order that
depends only on the text at each seam: the worst places to cut first, and among equals by a hash.
"""

import zlib
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from rag_core.artifacts import Extracted
from rag_ingest.chunking.blocks import blocks
from rag_ingest.chunking.pieces import MAX_CHUNK_BYTES, Piece, Seam, pieces

# A heading or a scrap this small may overfill its neighbour rather than stand alone.
SCRAP_BYTES = 200
MAX_HEADING_CHARACTERS = 100
# Bounds the memory that one long section takes.
_MAX_RUN = 20_000


class Chunk(NamedTuple):
    start: int
    end: int
    section: str
    page: int | None
    # The header of the table that the chunk starts inside.
    context: str


def chunk(extracted: Extracted) -> list[Chunk]:
    """Chunks never cross a section or a page, and together hold every character but white space."""
    offsets = [offset for offset, _ in extracted.page_starts]
    chunks = []
    for section, run in _runs(extracted):
        page = extracted.page_starts[max(bisect_right(offsets, run[0].start) - 1, 0)][1] if offsets else None
        for first, last in _join(extracted.text, run):
            chunks.append(Chunk(first.start, last.end, section, page, first.context))
    return chunks


def _runs(extracted: Extracted) -> Iterator[tuple[str, list[Piece]]]:
    """The pieces that share a section and a page."""
    text = extracted.text
    edges = sorted({0, *(offset for offset, _ in extracted.page_starts), len(text)})
    headings: dict[int, str] = {}
    section = ""
    for start, end in pairwise(edges):
        run: list[Piece] = []
        after_heading = False
        for block in blocks(text, start, end, extracted.is_markdown):
            if block.kind == "heading":
                if run and not after_heading:
                    yield section, run
                    run = []
                headings = {level: title for level, title in headings.items() if level < block.level}
                headings[block.level] = block.title[:MAX_HEADING_CHARACTERS]
                section = " > ".join(headings.values())
            for piece in pieces(text, block, Seam.GLUED if after_heading else Seam.BLOCK):
                # The first test cuts at places that the content chooses; the second serves repetitive text.
                if len(run) >= _MAX_RUN and (_hash(text, piece) % 1_000 == 0 or len(run) >= 2 * _MAX_RUN):
                    yield section, run
                    run = []
                run.append(piece)
            after_heading = block.kind == "heading"
        if run:
            yield section, run


def _join(text: str, run: list[Piece]) -> Iterator[tuple[Piece, Piece]]:
    """The first and last piece of each chunk."""
    starts: list[int] = []
    ends: list[int] = []
    for at, piece in enumerate(run):
        starts.append(ends[-1] + len(text[run[at - 1].end : piece.start].encode()) if at else 0)
        ends.append(starts[-1] + len(text[piece.start : piece.end].encode()))
    # For the piece at either end of a chunk, the piece at its other end.
    first_of = list(range(len(run)))
    last_of = list(range(len(run)))

    def close(seam: int, overfill: bool) -> bool:
        first, last = first_of[seam - 1], last_of[seam]
        has_scrap = overfill and min(ends[seam - 1] - starts[first], ends[last] - starts[seam]) <= SCRAP_BYTES
        limit = MAX_CHUNK_BYTES + SCRAP_BYTES if has_scrap else MAX_CHUNK_BYTES
        if ends[last] - starts[first] > limit:
            return False
        first_of[last], last_of[first] = first, last
        return True

    seams = sorted(range(1, len(run)), key=lambda at: (run[at].seam, _hash(text, run[at])))
    for seam in [seam for seam in seams if not close(seam, overfill=run[seam].seam == Seam.GLUED)]:
        close(seam, overfill=True)
    at = 0
    while at < len(run):
        yield run[at], run[last_of[at]]
        at = last_of[at] + 1


def _hash(text: str, piece: Piece) -> int:
    # Only how the piece begins, so that most edits to it leave its seam's rank alone.
    return zlib.crc32(text[piece.start : min(piece.end, piece.start + 64)].encode())

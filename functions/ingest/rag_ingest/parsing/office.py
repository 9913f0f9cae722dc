"""Runs anydoc, and writes its document model as Markdown.

Its own Markdown is not used: that has escapes, anchors and emphasis marks inside words, and loses merged headers.
"""

import re
from collections.abc import Iterable

import anydoc

from rag_ingest.parsing import tables
from rag_ingest.parsing.characters import clean, one_line
from rag_ingest.parsing.layout import (
    fenced,
    heading,
    join_blocks,
    list_item,
    list_marker,
    paragraph,
    quoted,
    with_addresses,
)
from rag_ingest.parsing.numbering import respell
from rag_ingest.parsing.package import DAMAGED
from rag_ingest.parsing.result import UnreadableError

PASSWORD = "The file is protected by a password. Save a copy without one."

_MACHINE_ALT_TEXT = re.compile(
    r".*\.(png|jpe?g|gif|bmp|tiff?|emf|wmf|svg)|(picture|image|图片|IMG_) ?\d*|Embedded object.*"
    r"|.*(automatically generated.*|AI-generated content may be incorrect\.|描述已自动生成)",
    re.I,
)


def load(data: bytes, kind: anydoc.Format | None = None) -> anydoc.Document:
    try:
        return anydoc.to_document(data, kind)
    except anydoc.EncryptedError as error:
        raise UnreadableError(PASSWORD) from error
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(f"The file is too large or too deeply nested ({error.limit}). Split it.") from error
    except anydoc.UnsupportedError as error:
        raise UnreadableError("Unsupported file type: save it in a current Office format or as PDF.") from error
    except anydoc.ConvertError as error:
        raise UnreadableError(DAMAGED) from error


def grid(table: anydoc.Table, writer: "Writer") -> list[tables.Row]:
    slots = table.grid
    rows = [[writer.flat(slot.cell.blocks) if slot.cell else "" for slot in row] for row in slots]
    for top, row in enumerate(slots):
        for left, slot in enumerate(row):
            if (cell := slot.cell) and cell.row_span * cell.col_span > 1:
                tables.merge(rows, top, left, cell.row_span, cell.col_span)
    return rows


class Writer:
    def __init__(self, document: anydoc.Document, *, marked_numbering: bool = False) -> None:
        self._document = document
        self._respell = respell if marked_numbering else str
        self._notes = {note.id: (number, note) for number, note in enumerate(document.notes, 1)}
        self._cited: list[str] = []

    def markdown(self) -> str:
        blocks = []
        for block in self._document.blocks:
            blocks.append(self.block(block))
            # A note follows the paragraph that cites it, so that they are found together.
            blocks += self._take_notes(self._cited)
        return join_blocks([*blocks, *self._take_notes(self._notes)])

    def _take_notes(self, ids: Iterable[str]) -> list[str]:
        notes = [self._notes.pop(note_id) for note_id in dict.fromkeys(ids) if note_id in self._notes]
        self._cited = []
        return [f"[^{number}]: {text}" for number, note in notes if (text := self.flat(note.blocks))]

    def block(self, block: anydoc.Block) -> str:
        if block.kind == "heading":
            return heading(block.level or 1, self._inlines(block.content or []))
        if block.kind == "code_block":
            return fenced(block.text or "", block.lang or "")
        if block.kind == "math":
            return f"$${block.text}$$"
        if block.kind == "block_quote":
            return quoted(self._blocks(block.blocks or []))
        if listing := block.list:
            return self._list(listing)
        if table := block.table:
            if table.kind == "layout" or max(map(len, table.grid), default=0) < 2:
                return join_blocks(self._blocks(slot.cell.blocks) for row in table.grid for slot in row if slot.cell)
            return tables.table(grid(table, self), table.header_rows if table.header_rows > 1 else 0)
        return paragraph(self._inlines(block.content or []))

    def flat(self, blocks: list[anydoc.Block]) -> str:
        """On one line, for a table cell or a note."""
        pieces = []
        for block in blocks:
            if table := block.table:
                rows = ([self.flat(slot.cell.blocks) for slot in row if slot.cell] for row in table.grid)
                pieces.append("; ".join(" / ".join(filter(None, row)) for row in rows if any(row)))
            elif (content := block.content) is not None:
                pieces.append(self._inlines(content))
            else:
                pieces.append(block.text or self.block(block))
        return one_line(clean(" ".join(pieces)))

    def _blocks(self, blocks: list[anydoc.Block]) -> str:
        return join_blocks(map(self.block, blocks))

    def _list(self, listing: anydoc.List) -> str:
        items = []
        for number, item in enumerate(listing.items, listing.start):
            blocks = [text for text in map(self.block, item.blocks) if text]
            apart = any(text.startswith(("#", "|", "```")) for text in blocks)
            marker = self._respell(item.marker_label or list_marker(listing.marker, number))
            text = list_item(marker, ("\n\n" if apart else "\n").join(blocks))
            items.append(f"\n{text}\n" if apart else text)
        return "\n".join(filter(None, items)).strip("\n")

    def _inlines(self, inlines: list[anydoc.Inline]) -> str:
        text = "".join(map(self._inline, inlines)).replace("~~~~", "").replace("\xad", "")
        # A heading's number comes as its first word.
        first, space, rest = text.partition(" ")
        return with_addresses(
            self._respell(first) + space + rest, [inline.target.value for inline in inlines if inline.target]
        )

    def _inline(self, inline: anydoc.Inline) -> str:
        if inline.kind == "text":
            text = inline.text or ""
            return f"~~{text}~~" if inline.style and inline.style.strike and text.strip() else text
        if inline.kind == "link":
            return "".join(map(self._inline, inline.content or []))
        if inline.kind == "image":
            alt = one_line(inline.alt or "")
            return f" {alt} " if alt and not _MACHINE_ALT_TEXT.fullmatch(alt) else ""
        if inline.kind == "note_ref" and inline.note_id in self._notes:
            self._cited.append(inline.note_id)
            return f"[^{self._notes[inline.note_id][0]}]"
        if inline.kind == "checkbox":
            return "☑ " if inline.checked else "☐ "
        return {"line_break": "\n", "math": f"${inline.text}$"}.get(inline.kind, "")

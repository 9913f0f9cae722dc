"""Writes one PDF page from liteparse's blocks, and checks them against the text that the page holds."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from liteparse.types import LayoutBlock, LayoutCell, ParsedPage, TextItem

from rag_ingest.parsing import layout, tables
from rag_ingest.parsing.characters import one_line, squeeze
from rag_ingest.parsing.pdf_text import Mender, mend_glyphs

_BULLET = re.compile("[•·●○◦▪■‣⁃*\ue000-\uf8ff-]?")
_LONGEST_HEADING = 150


def page_text(page: ParsedPage, mender: Mender) -> str:
    text, previous = "", ""
    for block in _with_whole_headings(page):
        if written := _block(block, page, mender):
            text += ("\n" if block.kind == previous == "list_item" else "\n\n") + written
            previous = block.kind
    return layout.join_blocks([text.strip(), _dropped(page, text, mender), *_filled_in(page, text)])


def _middle(item: TextItem) -> float:
    return item.y + item.height / 2


def _lines(region: LayoutBlock | LayoutCell, page: ParsedPage) -> list[list[TextItem]]:
    lines: list[list[TextItem]] = []
    if box := region.bbox:
        inside = (
            item
            for item in page.text_items
            if 0 <= _middle(item) - box.y <= box.height and 0 <= item.x + item.width / 2 - box.x <= box.width
        )
        for item in sorted(inside, key=_middle):
            if not lines or _middle(item) > lines[-1][0].y + lines[-1][0].height:
                lines.append([])
            lines[-1].append(item)
    return [sorted(line, key=lambda item: item.x) for line in lines]


def _with_whole_headings(page: ParsedPage) -> list[LayoutBlock]:
    """A heading's first line is taken for something else when it starts in another font."""
    blocks: list[LayoutBlock] = []
    for block in page.blocks or []:
        if block.kind == "heading" and blocks and blocks[-1].kind in ("code", "paragraph"):
            above, below = _lines(blocks[-1], page), _lines(block, page)
            if len(above) == 1 and below:
                last, first = above[0][-1], below[0][0]
                same_type = blocks[-1].kind == "code" or last.font_name == first.font_name
                if same_type and 0 < first.y - last.y < 1.6 * first.height and abs(last.height - first.height) < 1.5:
                    start = blocks.pop()
                    block.text = " ".join([*(start.lines or [start.text or ""]), block.text or ""])
        blocks.append(block)
    return blocks


def _with_line_breaks(block: LayoutBlock, page: ParsedPage) -> str:
    """Lines that the author ended, as in an address or a form, are run together like the lines of a paragraph."""
    text = block.text or ""
    lines = _lines(block, page)
    if not block.bbox or len(lines) < 2:
        return text
    breaks = []
    for line, following in pairwise(lines):
        end, start = line[-1], following[0]
        room = block.bbox.x + block.bbox.width - end.x - end.width
        first_word = re.match(r"\s*([!-~]+|.?)", start.text)
        needed = start.width * len(first_word[0] if first_word else "") / max(len(start.text), 1) + 3 * start.height
        # Text that flows round a picture also stops short, but in mid-sentence.
        flows = start.text.lstrip()[:1].islower() and end.text.rstrip()[-1:] not in ".:;"
        numbered = re.match(r"\s*(\d{1,2}[.)] |\d{1,2}、|[□☐☑√])", start.text) and end.text.rstrip()[-1:] in ".:;。：；"
        breaks.append((bool(numbered) or (room > needed and not flows), end.text.strip()[-3:], start.text.strip()[:12]))
    # Where every other line was ended by hand, so was the longest, which leaves no room to show it.
    by_hand = len(breaks) > 1 and sum(ended for ended, _, _ in breaks) >= max(len(breaks) - 1, 1)
    for ended, tail, head in breaks:
        if ended or (by_hand and block.bbox.width < 0.38 * page.width):
            text = text.replace(f"{tail} {head}", f"{tail}\n{head}", 1)
    return text


def _block(block: LayoutBlock, page: ParsedPage, mender: Mender) -> str:
    if block.kind == "heading" and _is_heading(block, page):
        return layout.heading(block.level or 1, mender.mend(block.text or ""))
    if block.kind == "table":
        rows = [*([block.header] if block.header else []), *(block.rows or [])]
        return tables.table(part for row in rows for part in _ruled_rows(row, page, mender))
    if block.lines:
        lines = "\n".join(block.lines)
        if block.kind == "code" and len(block.lines) > 1 and lines.isascii():
            return layout.fenced(lines)
        return layout.paragraph(mender.mend(lines))
    text = layout.paragraph(mender.mend(_with_line_breaks(block, page)))
    if block.kind == "list_item":
        # A box or a tick is not a mere bullet: it says whether the item applies.
        marker = mend_glyphs(block.marker or "")
        return f"{'-' if _BULLET.fullmatch(marker) else marker} {text}"
    return text


def _is_heading(block: LayoutBlock, page: ParsedPage) -> bool:
    """Large or bold type alone does not make one."""
    text = block.text or ""
    return len(text) < _LONGEST_HEADING and "。" not in text and len(_lines(block, page)) < 4


def _ruled_rows(row: list[LayoutCell], page: ParsedPage, mender: Mender) -> list[tables.Row]:
    """liteparse adds a row that starts with an empty or merged cell to the row above. The rules tell them apart."""
    whole = [mender.mend(cell.text) for cell in row]
    boxes = [cell.bbox for cell in row if cell.bbox]
    if not boxes or not page.vector_graphics:
        return [whole]
    top, bottom = min(box.y for box in boxes), max(box.y + box.height for box in boxes)
    rules = [
        rule for rule in page.vector_graphics.lines if abs(rule.y1 - rule.y2) < 1 and top + 4 < rule.y1 < bottom - 4
    ]

    def crossings(cell: LayoutCell) -> list[float]:
        # An underline is no wider than its text; a rule runs from one side of the cell to the other.
        box = cell.bbox
        return [r.y1 for r in rules if box and min(r.x1, r.x2) < box.x + 2 and max(r.x1, r.x2) > box.x + box.width - 2]

    levels = sorted({level for cell in row for level in crossings(cell)})
    levels = [level for above, level in pairwise([top, *levels]) if level - above > 4]
    if not levels:
        return [whole]
    rows = [[""] * len(row) for _ in range(len(levels) + 1)]
    for column, cell in enumerate(row):
        if not crossings(cell):
            rows[0][column] = whole[column]
            continue
        for line in _lines(cell, page):
            index = bisect(levels, _middle(line[0]))
            rows[index][column] += "".join(f"{item.text} " for item in line)
        if squeeze("".join(part[column] for part in rows)) != squeeze(cell.text):
            return [whole]
    rows = [[mender.mend(one_line(text)) for text in part] for part in rows]
    for column, cell in enumerate(row):
        if not crossings(cell):
            tables.merge(rows, 0, column, len(rows), 1)
    return rows


def _dropped(page: ParsedPage, written: str, mender: Mender) -> str:
    """The runs of text that the analysis of the layout left out."""
    runs = [(item.text, squeeze(mend_glyphs(item.text))) for item in page.text_items]
    present = squeeze(written)
    lacking = Counter("".join(letters for _, letters in runs)) - Counter(present)
    if not lacking:
        return ""
    lost = [text for text, letters in runs if letters not in present and not lacking.keys().isdisjoint(letters)]
    return layout.paragraph(mender.mend(" ".join(lost)))


def _filled_in(page: ParsedPage, written: str) -> Iterator[str]:
    """What people added to the page: the values of form fields, and comments."""
    for field in page.form_fields or []:
        value = ", ".join(field.selected_options) or field.value or ""
        if field.type in ("checkbox", "radiobutton", "radio"):
            value = (field.export_value or "Yes") if field.checked else ""
        if value.strip():
            yield layout.paragraph(f"{field.alternate_name or field.name or 'Field'}: {value}")
    present = squeeze(written)
    for note in page.annotations or []:
        if note.contents and note.subtype.lower() not in ("link", "popup") and squeeze(note.contents) not in present:
            yield f"Comment: {one_line(note.contents)}"

"""Writes one PDF page from liteparse's blocks, and checks them against the text that the page holds."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from liteparse.types import LayoutBlock, ParsedPage

from rag_ingest.parsing import layout
from rag_ingest.parsing.characters import one_line, squeeze
from rag_ingest.parsing.pdf_regions import lines_in, table_text
from rag_ingest.parsing.pdf_text import Mender, mend_glyphs

_BULLET = re.compile("[•·●○◦▪■‣⁃*\ue000-\uf8ff-]?")
_RUNS_ON = re.compile(r".{39}[\w,]\0[a-z]+[ ,.].*", re.S)
_LONGEST_HEADING = 150


def page_text(page: ParsedPage, mender: Mender) -> str:
    text, previous = "", ""
    for block in _with_whole_headings(page):
        if written := _block(block, page, mender):
            joint = "\n" if block.kind == previous == "list_item" else "\n\n"
            # A change of font or of column ends a block in mid-sentence.
            if block.kind == previous == "paragraph" and _RUNS_ON.fullmatch(f"{text[-40:]}\0{written[:20]}"):
                joint = " "
            text += joint + written
            previous = block.kind
    return layout.join_blocks([text.strip(), _dropped(page, text, mender), *dict.fromkeys(_filled_in(page, text))])


def _with_whole_headings(page: ParsedPage) -> list[LayoutBlock]:
    """A heading's first line is taken for something else when it starts in another font."""
    blocks: list[LayoutBlock] = []
    for block in page.blocks or []:
        if block.kind == "heading" and blocks and blocks[-1].kind in ("code", "paragraph"):
            above, below = lines_in(blocks[-1], page), lines_in(block, page)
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
    lines = lines_in(block, page)
    if not block.bbox or len(lines) < 2:
        return text
    breaks = []
    for line, following in pairwise(lines):
        end, start = line[-1], following[0]
        room = block.bbox.x + block.bbox.width - end.x - end.width
        first_word = re.match(r"\s*([!-~]+|.?)", start.text)
        needed = start.width * len(first_word[0] if first_word else "") / max(len(start.text), 1) + 2.5 * start.height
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
        return table_text(rows, page, mender)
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
    return len(text) < _LONGEST_HEADING and "。" not in text and len(lines_in(block, page)) < 4


def _dropped(page: ParsedPage, written: str, mender: Mender) -> str:
    """The text that the analysis of the layout left out, such as a title set sideways."""
    present = squeeze(written)
    lost = []
    for runs in ([mend_glyphs(item.text) for item in page.text_items], mender.raw.split("\n")):
        # Text that was only moved, or that is drawn twice for boldness, is not lost.
        lacking = Counter(squeeze("".join(runs))) - Counter(present)
        for run in runs if lacking else ():
            absent = [word for word in map(squeeze, run.split()) if word not in present]
            if any(Counter(word) <= lacking and word != word[: len(word) // 2] * 2 for word in absent):
                lost.append(run)
                present += squeeze(run)
    return layout.paragraph(mender.mend("\n".join(lost)))


def _filled_in(page: ParsedPage, written: str) -> Iterator[str]:
    """What people added to the page: the values of form fields, and comments."""
    present = squeeze(written)
    for field in page.form_fields or []:
        value = ", ".join(field.selected_options) or field.value or ""
        if field.type in ("checkbox", "radiobutton", "radio"):
            value = (field.export_value or "Yes") if field.checked else ""
        # A short value is repeated with its field's name, without which it would mean little.
        if value.strip() and (len(value) < 60 or squeeze(value) not in present):
            name = field.alternate_name if len(field.alternate_name or "") in range(1, 100) else field.name
            yield layout.paragraph(f"{name or 'Field'}: {value}")
    for note in page.annotations or []:
        if note.contents and note.subtype.lower() not in ("link", "popup") and squeeze(note.contents) not in present:
            yield f"Comment: {one_line(note.contents)}"

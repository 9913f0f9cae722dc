"""What lies in a region of a PDF page: its lines of text, and the rows and merged cells that a table's rules draw."""

from bisect import bisect
from itertools import pairwise

from liteparse.types import LayoutBlock, LayoutCell, ParsedPage, TextItem, VectorLine

from rag_ingest.parsing import tables
from rag_ingest.parsing.characters import one_line, squeeze
from rag_ingest.parsing.pdf_text import Mender


def _middle(item: TextItem) -> float:
    return item.y + item.height / 2


def lines_in(region: LayoutBlock | LayoutCell, page: ParsedPage) -> list[list[TextItem]]:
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


def table_text(rows: list[list[LayoutCell]], page: ParsedPage, mender: Mender) -> str:
    drawn = page.vector_graphics.lines if page.vector_graphics else []
    rules = [rule for rule in drawn if abs(rule.y1 - rule.y2) < 1]
    _repeat_merged_cells(rows, rules)
    return tables.table(part for row in rows for part in _ruled_rows(row, rules, page, mender))


def _repeat_merged_cells(rows: list[list[LayoutCell]], rules: list[VectorLine]) -> None:
    """Where the rule between two rows stops short of a column, the cell there belongs to both."""
    tops = [min((cell.bbox.y for cell in row if cell.bbox), default=0) for row in rows]
    borders = [[rule for rule in rules if abs(rule.y1 - top) < 2] for top in tops]
    for column in range(min(map(len, rows), default=0)):
        cells = [row[column] for row in rows]
        box = next((cell.bbox for cell in cells if cell.bbox), None)
        centre = box.x + box.width / 2 if box else 0
        spans: list[list[LayoutCell]] = []
        for index, (cell, border) in enumerate(zip(cells, borders, strict=True)):
            ruled = any(min(rule.x1, rule.x2) < centre < max(rule.x1, rule.x2) for rule in border)
            if index < 2 or ruled or not border:
                spans.append([])
            spans[-1].append(cell)
        # A label is repeated; a figure is not, as it would be counted twice.
        for span in spans:
            if len(texts := [cell.text for cell in span if cell.text]) == 1 and any(map(str.isalpha, texts[0])):
                for cell in span:
                    cell.text = texts[0]


def _ruled_rows(row: list[LayoutCell], rules: list[VectorLine], page: ParsedPage, mender: Mender) -> list[tables.Row]:
    """liteparse adds a row that starts with an empty or merged cell to the row above. The rules tell them apart."""
    whole = [mender.mend(cell.text) for cell in row]
    boxes = [cell.bbox for cell in row if cell.bbox]
    if not boxes:
        return [whole]
    top, bottom = min(box.y for box in boxes), max(box.y + box.height for box in boxes)
    rules = [rule for rule in rules if top + 4 < rule.y1 < bottom - 4]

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
        for line in lines_in(cell, page):
            index = bisect(levels, _middle(line[0]))
            rows[index][column] += "".join(f"{item.text} " for item in line)
        if squeeze("".join(part[column] for part in rows)) != squeeze(cell.text):
            return [whole]
    rows = [[mender.mend(one_line(text)) for text in part] for part in rows]
    for column, cell in enumerate(row):
        if not crossings(cell):
            tables.merge(rows, 0, column, len(rows), 1)
    return rows

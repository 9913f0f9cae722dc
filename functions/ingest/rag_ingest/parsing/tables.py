"""Grids of cells to pipe tables with one header row, and sheets to the titles and tables that they hold."""

import re
from collections.abc import Iterable, Iterator

from rag_ingest.parsing.layout import join_blocks, paragraph

Row = list[str]

# A place covered by a merged cell from its left, and the prefix of text repeated from a merged cell above.
_FROM_LEFT = "\x01"
_FROM_ABOVE = "\x02"
# Rows are held as one string each, in a fraction of the memory that their cells would take.
_SEPARATOR = "\x00"
_BATCH = 10_000
_MAX_HEADER_ROWS = 4
_MAX_TITLE_ROWS = 12
_MAX_REPEATED_CHARACTERS = 200
_NUMBER = re.compile(r"[(+−-]?[$€£¥￥]?\s?-?\d[\d.,' ]*\s?[%€]?\)?")
_PERIOD = re.compile(r"(FY ?)?(19|20)\d\d(年度?|\.\d\d)?")


def merge(rows: list[Row], top: int, left: int, height: int, width: int) -> None:
    """Marks the places that the cell at (top, left) covers."""
    if top >= len(rows) or left >= len(rows[top]) or not (text := rows[top][left]).strip():
        return
    for offset, row in enumerate(rows[top : top + height]):
        if offset and not any(row):
            continue
        row.extend([""] * (left + width - len(row)))
        if offset and not row[left] and len(text) <= _MAX_REPEATED_CHARACTERS:
            row[left] = _FROM_ABOVE + text
        for column in range(left + 1, left + width):
            row[column] = row[column] or _FROM_LEFT


def table(rows: Iterable[Row], header_rows: int = 0) -> str:
    """One table of a document. `header_rows` is how many the source marks as such, if it does."""
    return _render([line for line in map(_pack, rows) if line], header_rows, in_sheet=False)


def sheet(rows: Iterable[Row]) -> str:
    """A grid in which people put titles, notes and several tables, one below another."""
    regions = list(_regions([_pack(row) for row in rows]))
    return join_blocks(_render(region, 0, in_sheet=True) for region in regions)


def _pack(row: Row) -> str:
    line = _SEPARATOR.join([" ".join(cell.split()) for cell in row]).rstrip(_SEPARATOR)
    return line if line.strip(_SEPARATOR + _FROM_LEFT) else ""


def _filled(line: str) -> dict[int, str]:
    cells = enumerate(line.split(_SEPARATOR))
    return {column: cell.lstrip(_FROM_ABOVE) for column, cell in cells if cell and cell != _FROM_LEFT}


def _numeric(line: str) -> set[int]:
    return {column for column, cell in _filled(line).items() if _NUMBER.fullmatch(cell) and not _PERIOD.fullmatch(cell)}


def _regions(lines: list[str]) -> Iterator[list[str]]:
    region: list[str] = []
    gap = 0
    for index, line in enumerate(lines):
        if not line:
            gap += 1
            continue
        if gap and _starts_another_table(region, [line for line in lines[index : index + 6] if line], gap):
            yield region
            region = []
        region.append(line)
        gap = 0
    if region:
        yield region


def _starts_another_table(region: list[str], ahead: list[str], gap: int) -> bool:
    """An empty row alone does not: the rows after it would lose their header."""
    behind = [line for line in region[-6:] if len(_filled(line)) > 1]
    wide = [line for line in ahead if len(_filled(line)) > 1]
    if len(behind) < 2 or len(wide) < 2 or _numeric(wide[0]):
        return False
    columns = _filled(wide[0]).keys()
    numeric = _numeric(behind[-1]) & _numeric(behind[-2]) or _numeric(behind[-1])
    words = {column for column, cell in _filled(wide[0]).items() if len(cell) > 1 and cell.lower() not in ("n/a", "na")}
    if numeric & words and 2 * len(numeric & words) >= min(len(numeric), len(columns)):
        return True
    set_apart = gap > 1 or ahead[0] != wide[0]
    has_own_numbers = bool(_numeric(wide[1]) & words - numeric)
    return has_own_numbers or (set_apart and all(_filled(line).keys() != columns for line in behind))


def _render(lines: list[str], header_rows: int, *, in_sheet: bool) -> str:
    for index in range(min(len(lines) - 2, _MAX_TITLE_ROWS)):
        if grouped := _as_groups(lines[index], lines[index + 1]):
            lines[index] = grouped
        if len(_filled(lines[index])) > 1:
            break
    titles = _count_titles(lines, in_sheet)
    blocks = [paragraph(" ".join(_filled(line).values())) for line in lines[:titles]]
    del lines[:titles]
    columns = _used_columns(lines)
    if len(columns) < 2 or len(lines) < 2:
        rest = [paragraph(" | ".join(_filled(line).values())) for line in lines]
        return join_blocks([*blocks, ("\n" if in_sheet else "\n\n").join(rest)])
    depth = _header_depth(lines, header_rows - titles)
    header = _flatten(lines[:depth], columns[-1] + 1)
    rows = [_pipe_row(header, columns), "|" + " --- |" * len(columns)]
    for start in range(depth, len(lines), _BATCH):
        rows.append("\n".join(_pipe_row(line, columns) for line in lines[start : start + _BATCH]))
        # Rows are let go as they are written, so that a large table is not held twice.
        lines[start : start + _BATCH] = [""] * len(lines[start : start + _BATCH])
    return join_blocks([*blocks, "\n".join(rows)])


def _as_groups(upper: str, lower: str) -> str | None:
    """CSV and PDF cannot say that cells are merged: there `2025,,2026,` above `Q1,Q2,Q1,Q2` is the only sign."""
    above, below = _filled(upper), _filled(lower)
    if _FROM_LEFT in upper or _numeric(lower) or _numeric(upper) or re.search("[:：]", upper):
        return None
    if not below or (len(above) == 1 and min(above) <= min(below)):
        return None
    if any(column in below and (column + 1 in above or column + 1 not in below) for column in above):
        return None
    cells = [above.get(column, _FROM_LEFT if column > min(above) else "") for column in range(max(*above, *below) + 1)]
    return _SEPARATOR.join(cells) if above.keys() & below.keys() else None


def _count_titles(lines: list[str], in_sheet: bool) -> int:
    head = lines[: _MAX_TITLE_ROWS + 8]
    width = max((len(_filled(line)) for line in head), default=0)
    first_column = min((min(_filled(line)) for line in head), default=0)
    for count, line in enumerate(head[: min(_MAX_TITLE_ROWS, len(head) - 1)]):
        cells = _filled(line)
        text = next(iter(cells.values()))
        if _FROM_LEFT in line:
            # A banner across the table, unless it is short enough to be an upper header such as a year.
            banner = len(cells) == 1 and first_column in cells and not _PERIOD.fullmatch(text)
            is_title = banner and (width > 2 or len(text) > 12)
            is_title |= in_sheet and width > 2 and all(re.search("[:：]", cell) for cell in cells.values())
        else:
            lone = len(cells) == 1 and (width > 2 or first_column in cells)
            labelled = len(cells) < width and bool(re.search("[:：]|^#", text))
            is_title = in_sheet and (lone or labelled or (len(cells) == 2 and _has_header(head[count + 1 :], width)))
        if width < 2 or not is_title:
            return count
    return 0 if len(head) > _MAX_TITLE_ROWS else max(len(head) - 1, 0)


def _has_header(lines: list[str], width: int) -> bool:
    full = next((line for line in lines if len(_filled(line)) > 2), "")
    return width > 4 and len(_filled(full)) >= width - 1 and not _numeric(full)


def _used_columns(lines: list[str]) -> list[int]:
    unseen = set(range(max((line.count(_SEPARATOR) + 1 for line in lines), default=0)))
    columns = sorted(unseen)
    for line in lines:
        if not unseen:
            break
        cells = line.split(_SEPARATOR)
        unseen = {column for column in unseen if column >= len(cells) or cells[column] in ("", _FROM_LEFT)}
    return [column for column in columns if column not in unseen]


def _header_depth(lines: list[str], marked: int) -> int:
    if marked < 1 and _numeric(lines[0]) and _numeric(lines[0]) == _numeric(lines[1]) and _FROM_LEFT not in lines[0]:
        # The first row is data, which would mislead if it were repeated above every other.
        return 0
    most = min(_MAX_HEADER_ROWS, len(lines) - 1)
    depth = min(max(marked, 1), most)
    while depth < most and _subdivides(lines[depth - 1], lines[depth]):
        depth += 1
    return depth


def _subdivides(upper: str, lower: str) -> bool:
    """Whether `lower` names the columns under a merged cell of `upper`."""
    below = _filled(lower)
    split = any(cell == _FROM_LEFT and column in below for column, cell in enumerate(upper.split(_SEPARATOR)))
    return split and (not _numeric(lower) or _FROM_ABOVE in lower or min(below) > min(_filled(upper)) or 0 not in below)


def _flatten(lines: list[str], width: int) -> str:
    names: list[list[str]] = [[] for _ in range(width)]
    for line in lines:
        text = ""
        for name, cell in zip(names, line.split(_SEPARATOR), strict=False):
            text = text if cell == _FROM_LEFT else cell.lstrip(_FROM_ABOVE)
            if text and text not in name:
                name.append(text)
    return _SEPARATOR.join(" ".join(name) for name in names)


def _pipe_row(line: str, columns: list[int]) -> str:
    cells = line.replace("|", "\\|").replace(_FROM_LEFT, "").replace(_FROM_ABOVE, "").split(_SEPARATOR)
    if len(cells) != len(columns) or columns[-1] >= len(cells):
        cells = [cells[column] if column < len(cells) else "" for column in columns]
    return ("| " + " | ".join(cells) + " |").replace("  ", " ")

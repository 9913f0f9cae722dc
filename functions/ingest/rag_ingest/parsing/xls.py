"""Excel 97-2003 workbooks."""

import struct
from collections.abc import Callable

import anydoc

from rag_ingest.parsing import office, tables
from rag_ingest.parsing.layout import join_blocks
from rag_ingest.parsing.result import Parsed, UnreadableError
from rag_ingest.parsing.xlsx import sheet_section

_FILE_PASS, _SHEET, _ROW, _COLUMNS = 0x2F, 0x85, 0x208, 0x7D
# For each kind of record, the byte and the bits that say "hidden".
_HIDDEN = {_SHEET: (4, 0x03), _ROW: (12, 0x20), _COLUMNS: (8, 0x01)}


def read_xls(workbook: bytes, file_with: Callable[[bytes], bytes]) -> Parsed:
    """anydoc skips what is hidden, even rows behind a filter, so it is given a copy in which nothing is."""
    records = bytearray(workbook)
    sheets: dict[str, bool] = {}
    position = 0
    while position + 4 <= len(records):
        kind, size = struct.unpack_from("<HH", records, position)
        start, position = position + 4, position + 4 + size
        if kind == _FILE_PASS:
            raise UnreadableError(office.PASSWORD)
        if kind == _SHEET and size > 8 and workbook[4:6] == b"\x00\x06":
            name = records[start + 8 : position].decode("utf-16-le" if records[start + 7] & 1 else "latin-1", "replace")
            sheets[name] = bool(records[start + 4] & 3)
        if kind in _HIDDEN and start + _HIDDEN[kind][0] < min(position, len(records)):
            offset, bits = _HIDDEN[kind]
            records[start + offset] &= ~bits
    return Parsed(write_sheets(office.load(file_with(bytes(records)), "xlsx"), sheets))


def write_sheets(document: anydoc.Document, hidden_by_name: dict[str, bool] | None = None) -> str:
    hidden_by_name = hidden_by_name or {}
    writer = office.Writer(document)
    # anydoc names sheets only when there are several.
    name = next(iter(hidden_by_name), "")
    sections = []
    for block in document.blocks:
        if block.kind == "heading":
            name = writer.flat([block])
        elif table := block.table:
            body = tables.sheet(office.grid(table, writer))
            sections.append(sheet_section(name, body, hidden=hidden_by_name.get(name, False)))
        else:
            sections.append(writer.block(block))
    return join_blocks(sections)

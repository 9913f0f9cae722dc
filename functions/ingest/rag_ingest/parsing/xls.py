"""Excel 97-2003 workbooks."""

import re
import struct
from collections.abc import Callable

import anydoc

from rag_ingest.parsing import office, tables
from rag_ingest.parsing.layout import join_blocks
from rag_ingest.parsing.number_formats import portable_code, portable_number
from rag_ingest.parsing.result import Parsed, UnreadableError
from rag_ingest.parsing.xlsx import sheet_section

_FILE_PASS, _SHEET, _ROW, _COLUMNS, _FORMAT, _CELL_STYLE = 0x2F, 0x85, 0x208, 0x7D, 0x41E, 0xE0
# For each kind of record, the byte and the bits that say "hidden".
_HIDDEN = {_SHEET: (4, 0x03), _ROW: (12, 0x20), _COLUMNS: (8, 0x01)}


def read_xls(workbook: bytes, file_with: Callable[[bytes], bytes]) -> Parsed:
    """anydoc skips what is hidden, even rows behind a filter, so it is given a copy in which nothing is."""
    records = bytearray(workbook)
    sheets: dict[str, bool] = {}
    is_97, position, defined = workbook[4:6] == b"\x00\x06", 0, set()
    while position + 4 <= len(records):
        kind, size = struct.unpack_from("<HH", records, position)
        start, position = position + 4, position + 4 + size
        if kind == _FILE_PASS:
            raise UnreadableError(office.PASSWORD)
        if kind == _SHEET and size > 8 and is_97:
            name = records[start + 8 : position].decode("utf-16-le" if records[start + 7] & 1 else "latin-1", "replace")
            sheets[name] = bool(records[start + 4] & 3)
        if kind == _FORMAT and size > 5 and is_97 and position <= len(records):
            defined.add(int.from_bytes(records[start : start + 2], "little"))
            records[start:position] = _with_portable_code(bytes(records[start:position]))
        if kind == _CELL_STYLE and size > 4 and position <= len(records):
            (number,) = struct.unpack_from("<H", records, start + 2)
            struct.pack_into("<H", records, start + 2, number if number in defined else portable_number(number))
        if kind in _HIDDEN and start + _HIDDEN[kind][0] < min(position, len(records)):
            offset, bits = _HIDDEN[kind]
            records[start + offset] &= ~bits
    return Parsed(write_sheets(office.load(file_with(bytes(records)), "xlsx"), sheets))


def _with_portable_code(record: bytes) -> bytes:
    """The record keeps its size, so a code that would outgrow it gives up its words, or else stays."""
    encoding, width = ("utf-16-le", 2) if record[4] & 1 else ("latin-1", 1)
    code = record[5:].decode(encoding, "replace")
    for changed in (portable_code(code), portable_code(re.sub("[年月日时時分秒]", "-", code))):
        if changed == code:
            break
        if len(text := changed.encode(encoding)) <= len(record) - 5:
            return (record[:2] + struct.pack("<HB", len(text) // width, record[4]) + text).ljust(len(record), b"\0")
    return record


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

"""Excel 2003's XML workbooks, which many systems export under the name .xls."""

import re
from xml.etree import ElementTree

from rag_ingest.parsing import limits, number_formats, tables
from rag_ingest.parsing.decoding import decode
from rag_ingest.parsing.layout import join_blocks
from rag_ingest.parsing.package import attribute
from rag_ingest.parsing.result import Parsed
from rag_ingest.parsing.xlsx import sheet_section

_NAMED_FORMATS = {"Percent": "0.00%", "Fixed": "0.00", "Standard": "#,##0.00", "Currency": "#,##0.00"}


def read_xml_sheet(data: bytes) -> Parsed:
    text, warnings = decode(data)
    root = ElementTree.fromstring(text.lstrip())
    formats = {
        attribute(style, "ID"): attribute(code, "Format")
        for style in root.iterfind("{*}Styles/{*}Style")
        for code in style.iterfind("{*}NumberFormat")
    }
    sheets = (
        sheet_section(attribute(sheet, "Name"), tables.sheet(_rows(sheet, formats)))
        for sheet in root.iterfind("{*}Worksheet")
    )
    return Parsed(join_blocks(sheets), warnings=warnings)


def _rows(sheet: ElementTree.Element, formats: dict[str, str]) -> list[tables.Row]:
    def number(element: ElementTree.Element, name: str) -> int:
        return min(int(attribute(element, name) or 0), limits.MAX_SHEET_CELLS)

    rows: list[tables.Row] = []
    merges, numbers, places = [], [], []
    for element in sheet.iterfind("{*}Table/{*}Row"):
        rows.extend([] for _ in range(max(number(element, "Index") - len(rows), 1)))
        row = rows[-1]
        for cell in element.iterfind("{*}Cell"):
            row.extend([""] * (number(cell, "Index") - 1 - len(row)))
            value = cell.find("{*}Data")
            text, kind = ("", "") if value is None else ("".join(value.itertext()), attribute(value, "Type"))
            code = formats.get(attribute(cell, "StyleID"), "")
            code = _NAMED_FORMATS.get(code, code)
            if kind == "Number" and text and re.search("[0#]", code):
                numbers.append((code, text))
                places.append((row, len(row)))
            down, across = number(cell, "MergeDown"), number(cell, "MergeAcross")
            if down or across:
                merges.append((len(rows) - 1, len(row), down + 1, across + 1))
            row += [re.sub(r"(T00:00:00)?(\.000)?$", "", text) if kind == "DateTime" else text, *[""] * across]
    for (row, column), shown in zip(places, number_formats.show(numbers, from_1904=False), strict=True):
        row[column] = shown
    for merge in merges:
        tables.merge(rows, *merge)
    return rows

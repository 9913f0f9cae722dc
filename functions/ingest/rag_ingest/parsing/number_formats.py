"""Numbers as a spreadsheet shows them.

anydoc knows Excel's format codes but refuses large sheets and skips hidden rows. So sheets are read elsewhere, and
only their distinct numbers come here, to pass through anydoc as small workbooks of one column.
"""

import io
import re
import zipfile
from collections.abc import Sequence
from xml.sax.saxutils import quoteattr

from rag_ingest.parsing import office

_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_LINK = (
    '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    f'<Relationship Id="r" Type="{_TYPES}/%s" Target="%s"/></Relationships>'
)
_BATCH = 50_000
# Formats whose spelling depends on the reader's country, and so is not in the file.
_LOCAL_FORMATS = {
    **dict.fromkeys((27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 57, 58), "yyyy-mm-dd"),
    **dict.fromkeys((32, 33, 34, 35, 55, 56), "hh:mm:ss"),
    **dict.fromkeys((5, 6, 41, 42), "#,##0"),
    **dict.fromkeys((7, 8, 43, 44), "#,##0.00"),
}
_BUILT_IN = {"yyyy-mm-dd": 14, "hh:mm:ss": 21, "#,##0": 3, "#,##0.00": 4}
# Text that is quoted, escaped or in brackets comes first, so that it is passed over.
_LOCAL_CODES = re.compile(
    r'(?P<dropped>\[DBNum\d\]|上午/下午|午前/午後)|"[^"]*"|[\\_*].|\[[^\]]*\]|General'
    r"|(?P<year>g*e+|g+)|(?P<weekday>a{3,4})|!(?P<escaped>.)|(?P<unit>[^\x00-\x7f]+)",
    re.I,
)

# A built-in format's number, or a format code.
Format = int | str


def show(numbers: Sequence[tuple[Format, str]], *, from_1904: bool) -> list[str]:
    shown = []
    for start in range(0, len(numbers), _BATCH):
        batch = numbers[start : start + _BATCH]
        document = office.load(_workbook(batch, from_1904), "xlsx")
        table = document.blocks[0].table
        assert table
        rows = office.grid(table, office.Writer(document))[1:-1]
        # A format may hide its number, and a date needs no midnight.
        shown += [_without_seconds(row[0], code) or value for row, (code, value) in zip(rows, batch, strict=True)]
    return shown


def portable_code(code: str) -> str:
    """Without the codes of Chinese and Japanese editions, for which anydoc would show a date as its serial number."""

    # The letters of `0 kg` are no era.
    is_number = re.search("[0#?]", re.sub(r'"[^"]*"|\[[^\]]*\]', "", code))
    spellings = {"dropped": ""} | ({} if is_number else {"year": "y", "weekday": "d"})

    def replaced(match: re.Match[str]) -> str:
        if literal := match["escaped"] or match["unit"]:
            return f"\\{literal}" if len(literal) == 1 else f'"{literal}"'
        return spellings.get(match.lastgroup or "", match[0])

    return _LOCAL_CODES.sub(replaced, code)


def portable_number(built_in: int) -> int:
    return _BUILT_IN.get(_LOCAL_FORMATS.get(built_in, ""), built_in)


def _without_seconds(text: str, code: Format) -> str:
    has_none = code in (18, 20, 22) or (isinstance(code, str) and "s" not in code.lower())
    return re.sub(r"(\d:\d\d):00$", r"\1", text) if has_none and text.endswith(":00") else text


def _workbook(numbers: Sequence[tuple[Format, str]], from_1904: bool) -> bytes:
    styles = {code: index for index, code in enumerate(dict.fromkeys(code for code, _ in numbers))}
    codes, formats = "", ""
    for code, index in styles.items():
        spelled = _LOCAL_FORMATS.get(code) if isinstance(code, int) else portable_code(code)
        if spelled is not None:
            codes += f'<numFmt numFmtId="{200 + index}" formatCode={quoteattr(spelled)}/>'
        formats += f'<xf numFmtId="{code if spelled is None else 200 + index}"/>'
    # Empty rows at either end would be trimmed.
    edge = '<row><c t="b"><v>1</v></c></row>'
    cells = "".join(f'<row><c s="{styles[code]}"><v>{float(value)!r}</v></c></row>' for code, value in numbers)
    parts = {
        "_rels/.rels": _LINK % ("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _LINK % ("worksheet", "sheet.xml"),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_TYPES}"><workbookPr date1904="{int(from_1904)}"/>'
        '<sheets><sheet name="s" r:id="r"/></sheets></workbook>',
        "xl/styles.xml": f"<styleSheet {_MAIN}><numFmts>{codes}</numFmts><cellXfs>{formats}</cellXfs></styleSheet>",
        "xl/sheet.xml": f"<worksheet {_MAIN}><sheetData>{edge}{cells}{edge}</sheetData></worksheet>",
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return buffer.getvalue()

"""Excel workbooks, read row by row: every sheet, with the rows that a filter or an outline hides."""

import re
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element, iterparse

from rag_ingest.parsing import limits, number_formats, ooxml, tables
from rag_ingest.parsing.characters import clean, one_line
from rag_ingest.parsing.exponents import raised
from rag_ingest.parsing.layout import heading, join_blocks, paragraph, with_addresses
from rag_ingest.parsing.number_formats import Format
from rag_ingest.parsing.package import Package, attribute, local_name
from rag_ingest.parsing.properties import describe
from rag_ingest.parsing.result import Parsed, UnreadableError

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_PLAIN_NUMBER = re.compile(r"-?\d{1,15}|(?=.{,16}$)-?\d+\.\d*[1-9]")
_ANY_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def read_xlsx(data: bytes) -> Parsed:
    package = Package(data)
    workbook = _Workbook(package)
    text = join_blocks(workbook.sheets())
    return describe(Parsed(text, warnings=workbook.warnings), package.properties())


def sheet_section(name: str, body: str, *, hidden: bool = False) -> str:
    return join_blocks([heading(2, f"{name} (hidden sheet)" if hidden else name), body]) if body else ""


class _Workbook:
    def __init__(self, package: Package) -> None:
        self.warnings: list[str] = []
        self._package = package
        self._main = package.main_part() or ""
        self._root = package.xml(self._main)
        self._strings = [
            _string(item)
            for part in package.related(self._main, "sharedStrings")
            for item in self._elements(part, "si")
        ]
        self._struck_styles: set[str] = set()
        self._struck_cells: list[tuple[tables.Row, int]] = []
        self._formats = self._read_formats()
        self._cells = 0
        self._uncalculated = 0

    def sheets(self) -> Iterator[str]:
        targets = {link_id: target for link_id, _, target in self._package.relationships(self._main)}
        for sheet in self._root.iterfind("{*}sheets/{*}sheet"):
            name, part = sheet.get("name", ""), targets.get(attribute(sheet, "id"), "")
            if part not in self._package:
                self.warnings.append(f"The file is damaged: sheet {name} is missing.")
                continue
            self._uncalculated = 0
            body = join_blocks([tables.sheet(self._rows(part)), *self._notes(part)])
            if self._uncalculated:
                self.warnings.append(
                    f"Sheet {name} has {self._uncalculated:,} formula(s) with no saved result, shown as formulas. "
                    "Open and save the file in a spreadsheet program."
                )
            yield sheet_section(name, body, hidden=sheet.get("state", "visible") != "visible")
            yield from ooxml.embedded_objects(self._package, part, self.warnings)

    def _elements(self, part: str, *names: str) -> Iterator[Element]:
        endings = tuple("}" + name for name in names)
        with self._package.open(part) as stream:
            for _, element in iterparse(stream):
                if element.tag.endswith(endings):
                    yield element
                    element.clear()

    def _read_formats(self) -> dict[str, Format]:
        formats: dict[str, Format] = {}
        for part in self._package.related(self._main, "styles"):
            styles = self._package.xml(part)
            codes = {code.get("numFmtId"): code.get("formatCode") for code in styles.iterfind("{*}numFmts/{*}numFmt")}
            struck = {str(n) for n, font in enumerate(styles.iterfind("{*}fonts/{*}font")) if _is_struck(font)}
            for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                if style.get("fontId") in struck:
                    self._struck_styles.add(str(index))
                number = style.get("numFmtId", "0")
                code = codes.get(number) or int(number)
                formats[str(index)] = 0 if str(code).lower() == "general" else code
        return formats

    def _rows(self, part: str) -> list[tables.Row]:
        rows: list[tables.Row] = []
        merges, links = [], []
        # Where each number that needs formatting goes.
        numbers: dict[tuple[Format, str], list[tuple[tables.Row, int]]] = {}
        for element in self._elements(part, "row", "mergeCell", "hyperlink"):
            name = local_name(element)
            if name == "mergeCell":
                merges.append(element.get("ref", ""))
            elif name == "hyperlink":
                links.append((element.get("ref", ""), attribute(element, "id")))
            else:
                index = min(int(element.get("r") or 0) or len(rows) + 1, 1 << 20) - 1
                rows.extend([] for _ in range(index + 1 - len(rows)))
                self._fill(rows[index], element, numbers)
                if len(numbers) > 50_000:
                    self._format(numbers)
        self._format(numbers)
        while self._struck_cells:
            row, column = self._struck_cells.pop()
            row[column] = _struck(row[column])
        addresses = self._package.addresses(part) if links else {}
        for reference, link_id in links:
            top, left = _place(reference.partition(":")[0])
            if top < len(rows) and left < len(rows[top]):
                rows[top][left] = with_addresses(rows[top][left], [addresses.get(link_id, "")])
        widest = max(map(len, rows), default=0)
        for first, _, last in (reference.partition(":") for reference in merges):
            (top, left), (bottom, right) = _place(first), _place(last or first)
            tables.merge(rows, top, left, bottom - top + 1, min(right + 1, widest) - left)
        return rows

    def _fill(
        self, row: tables.Row, element: Element, numbers: dict[tuple[Format, str], list[tuple[tables.Row, int]]]
    ) -> None:
        namespace = element.tag.removesuffix("row")
        column = -1
        for cell in element:
            reference = cell.get("r")
            column = _column(reference.rstrip("0123456789")) if reference else column + 1
            if not len(cell):
                continue
            kind, value = cell.get("t", "n"), cell.findtext(namespace + "v") or ""
            if kind == "n" and value:
                code = self._formats.get(cell.get("s", "0"), 0)
                if (code or not _PLAIN_NUMBER.fullmatch(value)) and _ANY_NUMBER.fullmatch(value):
                    numbers.setdefault((code, value), []).append((row, column))
            elif not (value := self._text(cell, kind, value)):
                continue
            self._cells += max(column + 1 - len(row), 0)
            row.extend([""] * (column + 1 - len(row)))
            row[column] = value
            if cell.get("s") in self._struck_styles:
                self._struck_cells.append((row, column))
        if self._cells > limits.MAX_SHEET_CELLS:
            raise UnreadableError(
                f"The workbook is too large: over {limits.MAX_SHEET_CELLS:,} cells. Split it, or save it as CSV."
            )

    def _text(self, cell: Element, kind: str, value: str) -> str:
        if kind == "inlineStr":
            return "".join(map(_string, cell.iterfind("{*}is")))
        if not value:
            if kind == "str" or (formula := cell.find("{*}f")) is None:
                return ""
            self._uncalculated += 1
            return f"={formula.text or ''}"
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value in ("1", "true") else "FALSE"
        return re.sub(r"T00:00:00(\.0+)?Z?$", "", value) if kind == "d" else _unescape(value)

    def _format(self, numbers: dict[tuple[Format, str], list[tuple[tables.Row, int]]]) -> None:
        from_1904 = any(item.get("date1904") in ("1", "true") for item in self._root.iterfind("{*}workbookPr"))
        for text, places in zip(number_formats.show(list(numbers), from_1904=from_1904), numbers.values(), strict=True):
            for row, column in places:
                row[column] = text
        numbers.clear()

    def _notes(self, part: str) -> Iterator[str]:
        """Comments, text boxes, diagrams and the titles of charts."""
        package = self._package
        threaded = package.related(part, "threadedComment")
        seen = set()
        for comments in [*threaded, *package.related(part, "comments")]:
            root = package.xml(comments)
            for comment in root.iterfind("{*}threadedComment" if comments in threaded else ".//{*}comment"):
                cell = comment.get("ref")
                # Each thread is also saved as an old-style note.
                if comments in threaded:
                    seen.add(cell)
                elif cell in seen:
                    continue
                text = "".join(piece for body in comment.iterfind("{*}text") for piece in body.itertext())
                yield f"Comment on {cell}: {one_line(text)}"
        for drawing in package.related(part, "drawing"):
            for source in [drawing, *package.related(drawing, "chart", "diagramData")]:
                yield from map(paragraph, ooxml.paragraphs(package.xml(source)))


def _string(item: Element) -> str:
    """Without the phonetic readings that Japanese workbooks keep beside the text."""
    namespace = item.tag[: item.tag.find("}") + 1]
    text = item.findtext(namespace + "t") or ""
    for run in (child for child in item if child.tag == namespace + "r"):
        piece = run.findtext(namespace + "t") or ""
        is_exponent = text[-1:].isdigit() and run.find("{*}rPr/{*}vertAlign[@val='superscript']") is not None
        piece = raised(piece) if is_exponent else piece
        text += _struck(piece) if _is_struck(run.find("{*}rPr")) else piece
    return _unescape(text)


def _is_struck(font: Element | None) -> bool:
    strike = None if font is None else font.find("{*}strike")
    return strike is not None and strike.get("val") not in ("0", "false")


def _struck(text: str) -> str:
    """What was crossed out no longer holds, and must not read as if it did."""
    return f"~~{text}~~" if text.strip() and "~~" not in text else text


def _unescape(text: str) -> str:
    return clean(_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)) if "_x" in text else text


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    number = 0
    for letter in letters.upper()[:3]:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def _place(reference: str) -> tuple[int, int]:
    letters = reference.replace("$", "").rstrip("0123456789")
    return int(reference.replace("$", "")[len(letters) :] or 1) - 1, max(_column(letters), 0)

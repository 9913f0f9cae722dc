"""Reading questions from JSON Lines, a JSON array, CSV or TSV. The content decides which, not the file's name."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from rag_cli.evaluation.questions import Question, field_named, question_from
from rag_core.errors import InvalidInputError
from rag_ingest.parsing.characters import unfenced
from rag_ingest.parsing.decoding import decode
from rag_ingest.parsing.result import UnreadableError

MAX_FILE_BYTES = 50 * 1024 * 1024
_SEPARATORS = ",\t;|，"
_HEADER_WITHIN_ROWS = 30
_EXCEL_TEXT = re.compile(r'^="(.*)"$')
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(r'(?:\s|^(?:#|//).*+)*+(?:\{|\[\s*[{\]"])', re.M)
_JSON_GAP = re.compile(r"(?:[\s,]|(?:#|//).*+)*+")
_JSON_LIST = re.compile(r'\[|(?P<wrapper>\{\s*"(?:questions|data|items)"\s*:\s*\[)')

# The line on which it starts, and its names and values.
_Record = tuple[int, list[tuple[str, object]]]


class _LineError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def read_questions(path: Path, warn: Callable[[str], None] = lambda _: None) -> list[Question]:
    text = _read(path, warn)
    is_table = not _JSON_START.match(text)
    questions: list[Question] = []
    ignored: set[str] = set()
    lines: dict[str, int] = {}
    try:
        for line, record in _table_records(text) if is_table else _json_records(text):
            try:
                question = question_from(record, f"#{len(questions) + 1}", is_row=is_table)
            except InvalidInputError as error:
                raise _LineError(line, error.message) from None
            if question.id in lines:
                raise _LineError(line, f"the id {question.id!r} is also on line {lines[question.id]}")
            lines[question.id] = line
            ignored |= {name for name, value in record if value and not field_named(name)}
            questions.append(question)
    except _LineError as error:
        raise InvalidInputError(f"{path}, {error}.") from None
    if not questions:
        raise InvalidInputError(f"{path} holds no questions.")
    if ignored:
        warn(f"{path}: these fields are not used: {', '.join(map(repr, sorted(ignored)[:10]))}.")
    return questions


def _read(path: Path, warn: Callable[[str], None]) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InvalidInputError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MB.")
        if data.startswith(_WORKBOOK_MARKS):
            raise InvalidInputError(f"{path} is a workbook or an archive. Save the sheet as CSV.")
        text, warnings = decode(data)
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnreadableError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    for warning in warnings:
        warn(f"{path}: {warning}")
    # The blank line stands for the fence, so that line numbers stay true.
    return text if (inner := unfenced(text)) == text else f"\n{inner}"


def _json_records(text: str) -> Iterator[_Record]:
    decoder = json.JSONDecoder(strict=False)
    at, line, counted = _after_gap(text, 0), 1, 0
    if opening := _JSON_LIST.match(text, at):
        at = opening.end()
    while (at := _after_gap(text, at)) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if opening and text[at] == "]":
            rest = text[_after_gap(text, at + 1) :]
            if _after_gap(rest := rest.removeprefix("}") if opening["wrapper"] else rest, 0) < len(rest):
                raise _LineError(line, "there is more after the list of questions")
            return
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise _LineError(line, f"not valid JSON ({error.msg.removesuffix(' at')} at {place})") from None
        except (ValueError, RecursionError):
            raise _LineError(line, "nested too deep, or it holds an absurdly long number") from None
        if not isinstance(value, dict):
            raise _LineError(line, 'expected an object such as {"question": "..."}')
        yield line, list(value.items())
    if opening:
        raise _LineError(line, "the list is never closed; the file may have been cut short")


def _after_gap(text: str, at: int) -> int:
    return gap.end() if (gap := _JSON_GAP.match(text, at)) else at


def _table_records(text: str) -> Iterator[_Record]:
    if not text.strip():
        return
    csv.field_size_limit(MAX_FILE_BYTES)
    separator, header_end, header = _find_header(text)
    lines = io.StringIO(text).readlines()[header_end:]
    for line, cells in _rows(lines, separator, header_end):
        if not any(cells) or cells == header:
            continue
        if len(header) == 1 and len(cells) > 1:
            # A plain list of questions, whose commas nobody quotes.
            cells = [lines[line - header_end - 1].strip()]
        if any(cells[len(header) :]):
            raise _LineError(line, f"there are more cells than headings; quote any cell that holds {separator!r}")
        yield line, list(zip(header, cells, strict=False))


def _find_header(text: str) -> tuple[str, int, list[str]]:
    """The separator and row that give the most known headings, so that a title is not taken for the header."""
    candidates = []
    for number, line in enumerate(islice(io.StringIO(text), _HEADER_WITHIN_ROWS), 1):
        for separator in _SEPARATORS:
            with suppress(_LineError):
                for _, cells in _rows([line], separator, 0):
                    if "question" in (known := set(map(field_named, cells)) - {None}):
                        candidates.append((len(known), separator, number, cells))
    if not candidates:
        raise _LineError(1, "found neither JSON nor a header with a column named `question` or `问题`")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _rows(lines: list[str], separator: str, before: int) -> Iterator[tuple[int, list[str]]]:
    at = 0
    while at < len(lines):
        rest = (lines[n] for n in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells, length = next(reader), reader.line_num
        except csv.Error:
            if lines[at].count('"') % 2:
                raise _LineError(before + at + 1, "a quotation mark is never closed") from None
            # A cell that merely starts with a quoted word, or has spaces after its closing mark.
            cells, length = next(csv.reader([lines[at]], delimiter=separator, skipinitialspace=True)), 1
        yield before + at + 1, [_EXCEL_TEXT.sub(r"\1", cell.strip()) for cell in cells]
        at += length

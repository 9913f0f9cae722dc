"""CSV and its relatives. Cells stay as they were typed."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from rag_ingest.parsing import limits
from rag_ingest.parsing.characters import unfenced
from rag_ingest.parsing.decoding import decode
from rag_ingest.parsing.result import Parsed
from rag_ingest.parsing.tables import Row, sheet

# Where two fit equally well, the one that is rarer inside a cell comes first.
_SEPARATORS = "\t;,|，"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.I)
_EXCEL_TEXT = re.compile(r'^="(.*)"$')


def read_csv(data: bytes) -> Parsed:
    return _read(data, ",")


def read_tsv(data: bytes) -> Parsed:
    return _read(data, "\t")


def _read(data: bytes, usual: str) -> Parsed:
    text, warnings = decode(data)
    text = unfenced(text)
    csv.field_size_limit(limits.MAX_FILE_BYTES)
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = _guess_separator(text[:100_000], usual)
    rows = _rows(text, separator, warnings)
    if '="' in text:
        rows = ([_EXCEL_TEXT.sub(r"\1", cell) for cell in row] for row in rows)
    return Parsed(sheet(rows), warnings=warnings)


def _guess_separator(sample: str, usual: str) -> str:
    def fit(separator: str) -> tuple[float, int]:
        rows = islice(csv.reader(_lines(sample), delimiter=separator, skipinitialspace=True), 200)
        filled = [row for row in rows if row]
        widths = Counter(len(row) for row in filled if len(row) > 1)
        if not widths:
            return 0, 0
        width, count = widths.most_common(1)[0]
        # Cutting through quoted cells leaves their quotation marks behind.
        torn = sum(any(cell.count('"') % 2 for cell in row) for row in filled)
        return (count + widths.total() - torn) / len(filled), width if separator != "，" else 0

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    if fits["\t"][0] == 2:
        return "\t"
    best = max(fits, key=fits.__getitem__)
    return best if fits[best][0] > (1.8 if best == "，" else 0.5) else usual


def _lines(text: str, start: int = 0) -> Iterator[str]:
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _rows(text: str, separator: str, warnings: list[str]) -> Iterable[Row]:
    """A quotation mark that is never closed must not swallow the rows after it."""
    start = consumed = 0

    def counted() -> Iterator[str]:
        nonlocal consumed
        for line in _lines(text, start):
            consumed += len(line)
            yield line

    warned = False
    while start < len(text):
        consumed = start
        with suppress(csv.Error):
            for row in csv.reader(counted(), delimiter=separator, skipinitialspace=True, strict=True):
                start = consumed
                yield row
            return
        line = next(_lines(text, start))
        if line.count('"') % 2 and separator != "\t" and not warned:
            number = text.count("\n", 0, start) + 1
            warnings.append(f"Line {number} has an unmatched quotation mark, so its cells may be misplaced.")
            warned = True
        if line.count('"') % 2 or separator == "\t":
            yield line.split(separator)
        else:
            yield next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        start += len(line)

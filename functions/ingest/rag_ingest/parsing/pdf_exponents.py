"""Superscripts after numbers on a PDF page, which only the places of its characters reveal."""

import ctypes
import re
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium  # type: ignore[import-untyped]

from rag_ingest.parsing.characters import squeeze
from rag_ingest.parsing.exponents import raised

# PDFium may put a space or a line end before a superscript.
_FIGURES = re.compile(r"[0-9](?:\s{0,2}[-−–+]?[0-9])++")
_SUPERSCRIPT = re.compile(r"[-−–+]?[0-9]{1,3}(?![0-9])")
_CONTEXT_LENGTHS = (6, 16)


class Exponent(NamedTuple):
    # The letters and digits that lead up to it, the last of them its number.
    context: str
    number: str
    text: str


def find_exponents(page: Any, raw: str) -> list[Exponent]:
    """`page` is PDFium's text page, and `raw` its text."""
    found = []
    for figures in _FIGURES.finditer(raw):
        places = [at for at in range(*figures.span()) if not raw[at].isspace()]
        levels = [_baseline(page, at) for at in places]
        for index in range(1, len(places)):
            base, at = places[index - 1], places[index]
            if levels[index] - levels[index - 1] < 1 or not raw[base].isdigit():
                continue
            if (superscript := _SUPERSCRIPT.match(raw, at)) and _is_lifted(page, raw, base, at):
                before = raw[max(base - 4 * max(_CONTEXT_LENGTHS), 0) : base + 1]
                number = before[len(before.rstrip("0123456789")) :]
                found.append(Exponent(squeeze(before), number, superscript[0]))
    return found


def raise_exponents(written: str, raw: str, exponents: list[Exponent]) -> str:
    """Each is found again by its number, or else by the words before it, if the page has that nowhere on the level."""
    for length in (0, *_CONTEXT_LENGTHS):
        alike: dict[str, list[Exponent]] = {}
        for each in exponents:
            alike.setdefault(_pattern(each, length), []).append(each)
        exponents = []
        for pattern, group in alike.items():
            if len(re.findall(pattern, raw)) == len(group):
                written = re.sub(pattern, rf"\g<1>{raised(group[0].text)}", written)
            else:
                exponents += group
    return written


def _pattern(exponent: Exponent, context_length: int) -> str:
    before = r"[\W_]*+".join(exponent.context[-context_length:]) if context_length else f"(?<![0-9]){exponent.number}"
    return rf"({before})\s{{0,2}}{re.sub('[-−–+]', '[-−–+]', exponent.text)}(?![0-9])"


def _baseline(page: Any, at: int) -> float:
    x, y = ctypes.c_double(), ctypes.c_double()
    pdfium.FPDFText_GetCharOrigin(page.raw, at, x, y)
    return y.value


def _is_lifted(page: Any, raw: str, base: int, at: int) -> bool:
    """Smaller than the digit before it, right beside it, and raised by part of its height."""
    if any(pdfium.FPDFText_GetUnicode(page.raw, place) != ord(raw[place]) for place in (base, at)):
        return False
    _, bottom, right, top = page.get_charbox(base, loose=True)
    left, small_bottom, _, small_top = page.get_charbox(at, loose=True)
    height, rise = top - bottom, _baseline(page, at) - _baseline(page, base)
    is_smaller = small_top - small_bottom < 0.9 * height
    return bool(is_smaller and 0.15 * height < rise < 0.7 * height and abs(left - right) < 0.25 * height)

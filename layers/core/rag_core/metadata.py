"""Users' metadata: bounded, normalised, and encoded as terms of one field, so that it cannot alter the mapping."""

import math
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from rag_core.dates import AmbiguousDateError, read_date
from rag_core.text import clip_bytes, comparable, keywords, well_formed

MAX_FIELDS = 50
MAX_VALUES = 50
MAX_NAME_LENGTH = 64
MAX_VALUE_LENGTH = 256
MAX_BYTES = 16_000
MAX_DEPTH = 3
MAX_BRIEF_BYTES = 300

Metadata = dict[str, list[str]]

# `comparable` turns this into a space, so no name or value holds it.
SEPARATOR = "\x1f"
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?", re.ASCII)
_YEAR = re.compile(r"(?:19|20|21)\d\d", re.ASCII)
_DATE_FIELD = re.compile(r"date|time|created|modified|updated|published|日期|时间")
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")


def normalise(*layers: Mapping[str, Any]) -> tuple[Metadata, list[str]]:
    """Merge raw metadata, later layers winning. Returns it with a warning for whatever was left out."""
    merged: dict[str, list[Any]] = {}
    for layer in layers:
        merged |= dict(_flatten(layer))
    metadata: Metadata = {}
    warnings: list[str] = []
    left_out: list[str] = []
    room = MAX_BYTES
    for name, raw in reversed(merged.items()):
        scalars = [value for value in raw if not isinstance(value, dict | list)]
        texts = [text for value in scalars if (text := as_text(value))]
        values = [_as_date(name, text, warnings) for text in texts[:MAX_VALUES] if len(text) <= MAX_VALUE_LENGTH]
        size = len((name + "".join(values)).encode())
        fits = 0 < len(name) <= MAX_NAME_LENGTH and len(metadata) < MAX_FIELDS and size <= room
        if values and fits:
            metadata[name] = list(dict.fromkeys(values))
            room -= size
        if len(scalars) < len(raw) or len(values) < len(texts) or (values and not fits):
            left_out.append(name[:MAX_NAME_LENGTH])
    if left_out:
        names = ", ".join(left_out[:5]) + (", ..." if len(left_out) > 5 else "")
        warnings.append(f"Some metadata is too long or too deeply nested to filter on: {names}.")
    return dict(sorted(metadata.items())), warnings


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else " ".join(well_formed(str(value)).split())


def as_number(folded: str) -> float | None:
    return number if _NUMBER.fullmatch(folded) and math.isfinite(number := float(folded)) else None


def as_period(folded: str) -> str | None:
    """The ISO prefix that all moments in the named year, month or day share."""
    return folded if _YEAR.fullmatch(folded) else read_date(folded)


def with_dashes(name: str, folded: str) -> str:
    """20250301 is a date only in a field that is named like one."""
    compact = _COMPACT_DATE.fullmatch(folded) if _DATE_FIELD.search(name) else None
    return "-".join(compact.groups()) if compact else folded


def text_term(name: str, folded: str) -> str:
    return SEPARATOR.join((name, "t", folded))


def date_term(name: str, period: str) -> str:
    return SEPARATOR.join((name, "d", period))


def number_term(name: str, number: float) -> str:
    """Terms that sort as their numbers do."""
    (bits,) = struct.unpack(">Q", struct.pack(">d", number + 0.0))
    bits ^= (1 << 64) - 1 if bits >> 63 else 1 << 63
    return SEPARATOR.join((name, "n", f"{bits:016x}"))


def filter_terms(metadata: Metadata) -> list[str]:
    terms = []
    for name, values in metadata.items():
        for folded in map(comparable, values):
            terms.append(text_term(name, folded))
            if (number := as_number(folded)) is not None:
                terms.append(number_term(name, number))
            with suppress(AmbiguousDateError):
                if period := as_period(folded):
                    terms.append(date_term(name, period + "0000-01-01T00:00:00"[len(period) :]))
    return terms


def in_brief(metadata: Metadata) -> str:
    """The short fields, which tend to be the telling ones (date, author, team), on one line."""
    told = [f"{name}: {', '.join(values)}" for name, values in metadata.items() if name not in ("file_type", "title")]
    brief = sorted((field for field in told if len(field.encode()) <= MAX_BRIEF_BYTES // 3), key=len)
    return keywords(clip_bytes("; ".join(brief), MAX_BRIEF_BYTES))


def facet_terms(metadata: Metadata) -> list[str]:
    """Names and values as they are shown."""
    return [name + SEPARATOR + value for name, values in metadata.items() for value in values]


def _flatten(raw: Mapping[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, list[Any]]]:
    for key, value in raw.items():
        name = prefix + comparable(as_text(key))
        if isinstance(value, dict) and depth < MAX_DEPTH:
            yield from _flatten(value, f"{name}.", depth + 1)
        else:
            yield name, value if isinstance(value, list) else [value]


def _as_date(name: str, text: str, warnings: list[str]) -> str:
    try:
        return read_date(with_dashes(name, comparable(text))) or text
    except AmbiguousDateError:
        warnings.append(f"Metadata {name}: {text} could be day or month first, so it is kept as text. Use YYYY-MM-DD.")
        return text

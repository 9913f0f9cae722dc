"""Filters on metadata: a field maps to a value, a list (any of) or {gte, lte}."""

import math
from collections.abc import Mapping
from typing import Any

from rag_core import metadata
from rag_core.dates import AmbiguousDateError
from rag_core.errors import InvalidInputError
from rag_core.text import comparable

Filters = dict[str, Any]
Clause = dict[str, Any]

MAX_FILTERS = 10
MAX_CHOICES = 30
# Sorts after every character of an ISO date.
_END_OF_PERIOD = "~"


def filter_clauses(filters: Mapping[str, Any] | None) -> list[Clause]:
    """One search clause per field. Raises InvalidInputError, naming the field, for a filter of any other shape."""
    if len(filters or {}) > MAX_FILTERS:
        raise InvalidInputError(f"filters: at most {MAX_FILTERS} fields")
    clauses = []
    for field, wanted in (filters or {}).items():
        try:
            choices = _choices(comparable(metadata.as_text(field)), wanted)
        except AmbiguousDateError as error:
            raise InvalidInputError(f"filters.{field}: {error} could be day or month first; use YYYY-MM-DD") from None
        except ValueError as error:
            raise InvalidInputError(f"filters.{metadata.as_text(field)[:64]}: {error}") from None
        clauses.append({"bool": {"should": choices, "minimum_should_match": 1}})
    return clauses


def _choices(name: str, wanted: Any) -> list[Clause]:
    if not 0 < len(name) <= metadata.MAX_NAME_LENGTH:
        raise ValueError(f"a field's name has 1 to {metadata.MAX_NAME_LENGTH} characters")
    if isinstance(wanted, dict):
        bounds = {side: _folded(value) for side, value in wanted.items() if value is not None}
        if not bounds or bounds.keys() - {"gte", "lte"}:
            raise ValueError("a range has gte, lte or both")
        if not (ranges := _ranges(name, bounds)):
            raise ValueError("a range's bounds must both be numbers or both be dates")
        return ranges
    values = wanted if isinstance(wanted, list) else [wanted]
    if not 0 < len(values) <= MAX_CHOICES:
        raise ValueError(f"a list holds 1 to {MAX_CHOICES} values")
    folded = [_folded(value) for value in values]
    choices: list[Clause] = [{"terms": {"terms": [metadata.text_term(name, value) for value in folded]}}]
    for value, original in zip(folded, values, strict=True):
        # "2025" matches every day of that year. The text "1.10" is not the number 1.1, and a long id is no float.
        is_number = not isinstance(original, str) and abs(original) < 2**53
        try:
            choices += _ranges(name, {"gte": value, "lte": value}, numbers=is_number)
        except AmbiguousDateError:
            continue
    return choices


def _ranges(name: str, bounds: dict[str, str], *, numbers: bool = True) -> list[Clause]:
    spans = []
    figures = {side: number for side, value in bounds.items() if (number := metadata.as_number(value)) is not None}
    if numbers and len(figures) == len(bounds):
        low, high = figures.get("gte", -math.inf), figures.get("lte", math.inf)
        spans.append((metadata.number_term(name, low), metadata.number_term(name, high)))
    periods = {side: period for side, value in bounds.items() if (period := _period(name, value))}
    if len(periods) == len(bounds):
        first, last = periods.get("gte", ""), periods.get("lte", "") + _END_OF_PERIOD
        spans.append((metadata.date_term(name, first), metadata.date_term(name, last)))
    return [{"range": {"terms": {"gte": gte, "lte": lte}}} for gte, lte in spans]


def _period(name: str, folded: str) -> str | None:
    return metadata.as_period(metadata.with_dashes(name, folded))


def _folded(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError("expected a value, a list of values or {gte, lte}")
    if len(text := metadata.as_text(value)) > metadata.MAX_VALUE_LENGTH:
        raise ValueError(f"a value has at most {metadata.MAX_VALUE_LENGTH} characters")
    return comparable(text)

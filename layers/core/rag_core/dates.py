"""Dates in their usual spellings, read as ISO 8601 to the precision they were given in."""

import re
from datetime import datetime

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(
    r"(?:t|,? (?:at )?|(?<=日))(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?"
    r"(?:z|[a-z]{3,4})?(?:[+-]\d\d(?::?\d\d)?)?(?: \(\w+\))?$"
)
_DAY = r"(?P<d>\d{1,2})(?:st|nd|rd|th)?"
_SPELLINGS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<y>\d{4})([-/.])(?P<m>\d{1,2})\2(?P<d>\d{1,2})",
        r"(?P<y>\d{4})[-/](?P<m>\d\d)",
        r"(?P<y>\d{4}) ?年(?: ?(?P<m>\d{1,2}) ?月(?: ?(?P<d>\d{1,2}) ?[日号]?)?)?",
        rf"(?P<m>[a-z]{{3,9}})\.? (?:{_DAY},? )?(?P<y>\d{{4}})",
        rf"{_DAY}\.?[ -](?:of )?(?P<m>[a-z]{{3,9}})\.?,?[ -](?P<y>\d{{4}})",
        r"(?P<d>\d{1,2})\.(?P<m>\d{1,2})\.(?P<y>\d{4})",
    )
]
_EITHER_ORDER = re.compile(r"(\d{1,2})([-/])(\d{1,2})\2(\d{4})")


class AmbiguousDateError(ValueError):
    """Such as 01/02/2024, which is January in some countries and February in others."""


def read_date(folded: str) -> str | None:
    """`2025`, `2025-03`, `2025-03-01` or `2025-03-01T09:30:00`; None if the text is no date.

    The text is in lower case. A time stays as written, whatever its zone: a memo dated 1 January is of that year.
    """
    text = _WEEKDAY.sub("", folded)
    clock = _TIME.search(text)
    parts = _date_parts(text[: clock.start()] if clock else text)
    if parts is None:
        return None
    year, month, day = parts
    hour, minute, second = (int(part or 0) for part in clock.groups()[:3]) if clock else (0, 0, 0)
    if clock and clock[4]:
        hour = hour % 12 + (12 if clock[4] == "pm" else 0)
    try:
        moment = datetime(year, 1 if month is None else month, 1 if day is None else day, hour, minute, second)
    except ValueError:
        return None
    return moment.isoformat()[: 4 if month is None else 7 if day is None else 19 if clock else 10]


def _date_parts(text: str) -> tuple[int, int | None, int | None] | None:
    if match := _EITHER_ORDER.fullmatch(text):
        month, day = sorted((int(match[1]), int(match[3])))
        if 0 < month < day <= 12:
            raise AmbiguousDateError(text)
        return int(match[4]), month, day
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(text):
            found = match.groupdict()
            return int(found["y"]), _month(found["m"]), int(found["d"]) if found.get("d") else None
    return None


def _month(text: str | None) -> int | None:
    if text is None:
        return None
    if text.isdigit():
        return int(text)
    return next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(text)), 0)

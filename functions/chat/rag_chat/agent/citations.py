"""Citation markers in an answer: [1], [1, 2], [1-3] and 【1】, but nothing inside code."""

import re

# From 1 to 999, so that neither the interval [0, 1] nor the year in 国发[2024]5号 is one.
MARKER = re.compile(r"[\[【［]\^?([1-9][0-9]{0,2}(?: ?[,，、;–-] ?[1-9][0-9]{0,2}){0,20})[\]】］]")
_CODE = (
    r"^[ \t>]*(?P<fence>```++|~~~++)[^\n`]*+\n.*?(?:^[ \t>]*(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`++)(?:(?!\n\n).){1,2000}?(?<!`)(?P=ticks)(?!`)"
)
_CODE_OR_MARKER = re.compile(rf"{_CODE}|(?P<marker> ?{MARKER.pattern})", re.DOTALL | re.MULTILINE)
_MAX_RANGE = 20


def numbers_in(marker: re.Match[str]) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"([0-9]+)(?: ?[–-] ?([0-9]+))?", marker[0]):
        low, high = int(first), int(last or first)
        numbers += range(low, high + 1) if 0 <= high - low <= _MAX_RANGE else (low, high)
    return numbers


def cited_numbers(answer: str) -> list[int]:
    markers = (match for match in _CODE_OR_MARKER.finditer(answer) if match["marker"])
    return sorted({number for marker in markers for number in numbers_in(marker)})


def without_citations(answer: str) -> str:
    """For replaying an earlier turn, whose numbers mean other passages now."""
    return _CODE_OR_MARKER.sub(lambda match: "" if match["marker"] else match[0], answer)

"""Whether an answer contains an expected one, in Chinese and in languages with spaces."""

import re
import unicodedata
from collections.abc import Iterable

from rag_chat.agent.citations import without_citations
from rag_core.text import comparable
from rag_ingest.parsing.characters import UNSPACED

_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3})+(?!\d)")
_ZERO_DECIMALS = re.compile(r"(?<![\d.])(\d+)\.0+(?!\.?\d)")
# A Chinese character; a number with its sign and decimals; a word such as "s3" or "c++".
_TOKEN = re.compile(
    rf"(?=\w)[{UNSPACED}]|(?:(?<![a-z\d%)-])-)?\d+(?:\.\d+)*|[^\W_{UNSPACED}]+(?:(?:\+\+|#)(?![a-z\d]))?"
)
_ARTICLES = ("a", "an", "the")
_DIGITS, _POWERS = set("零一二两三四五六七八九"), set("十百千万亿")
_NEGATIONS = ("不", "没")
# These words also occur in passing, as in "no information" and "但是", so they count only as a verdict.
_VERDICTS = {
    "yes": r"\byes\b",
    "no": r"\bno(?=[*_ ]*(?:[,;:!—\n]|\.(?! ?\d)|- |$))",
    "是": r"(?:^|答案[是为:]|[\W_])是的?(?=[\W_]|$)",
    "否": r"(?:^|答案[是为:]|[\W_])(?:否|不是的?)(?=[\W_]|$)",
}


def answer_matches(answer: str, expected: Iterable[str]) -> bool:
    text = "\n".join(map(_folded, without_citations(answer).splitlines()))
    tokens = _TOKEN.findall(text)
    return any(_contains(text, tokens, _folded(one)) for one in expected)


def _folded(text: str) -> str:
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", comparable(text))))
    return _ZERO_DECIMALS.sub(r"\1", _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text))


def _contains(text: str, tokens: list[str], expected: str) -> bool:
    wanted = _TOKEN.findall(expected)
    if not wanted:
        return bool(expected) and expected in text
    if len(wanted) == 1 and wanted[0] in _VERDICTS:
        return bool(re.search(_VERDICTS[wanted[0]], text))
    if len(wanted) > 1 and wanted[0] in _ARTICLES:
        wanted = wanted[1:]
    padded = ["", *tokens, ""]
    return any(
        padded[at : at + len(wanted)] == wanted and _stands_alone(padded[at - 1], wanted, padded[at + len(wanted)])
        for at in range(1, len(padded) - len(wanted))
    )


def _stands_alone(before: str, wanted: list[str], after: str) -> bool:
    """Chinese has no spaces to show that 三天 is not in 十三天, nor 可以 in 不可以."""
    return not (before in _NEGATIONS or _is_one_number(before, wanted[0]) or _is_one_number(wanted[-1], after))


def _is_one_number(left: str, right: str) -> bool:
    pair = {left, right}
    return bool(pair & _POWERS) and (pair <= _DIGITS | _POWERS or left[-1:].isdecimal())

"""Text as search compares it, and its cost to a model."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from rag_core.numerals import in_chinese

_HAN = re.compile("[\u3400-\u9fff]")
_CLAUSE_NUMBER = re.compile("第 ?([0-9]{1,4}) ?(?=[条章节款项编篇])")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
# Look-alikes that NFKC leaves: typographic dashes and quotes, and radicals that PDFs use for whole characters.
_LOOK_ALIKES = str.maketrans(
    "\u2010\u2011\u2012\u2013\u2212\u2018\u2019\u02bc⺟⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻨⻩⻬⻮⻰⻳",
    "-----'''母民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟麦黄齐齿龙龟",
)


def searchable(text: str) -> str:
    """Fold forms that look alike, so that how a file was saved makes no difference to search."""
    if text.isascii():
        return text
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).translate(_LOOK_ALIKES)


def keywords(text: str) -> str:
    """As `searchable`, and in Simplified characters, so that either script finds the other. 第12条 is 第十二条."""
    if not _HAN.search(text := searchable(text)):
        return text
    return _CLAUSE_NUMBER.sub(lambda match: f"第{in_chinese(int(match[1]))}", _to_simplified()(well_formed(text)))


def comparable(text: str) -> str:
    """The form in which metadata names and values are matched."""
    return " ".join(keywords(text).casefold().split())


def well_formed(text: str) -> str:
    """Join or replace the lone surrogates that JSON can carry and UTF-8 cannot."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def estimate_tokens(text: str) -> int:
    """A high guess that needs no tokenizer: one token per Chinese character, or per three Latin ones."""
    return -(-len(text.encode(errors="replace")) // 3)


def clip_bytes(text: str, limit: int) -> str:
    return text[:limit].encode(errors="replace")[:limit].decode(errors="ignore")


@cache
def _to_simplified() -> Callable[[str], str]:
    # On first use: it would add 30 ms to every cold start.
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert

"""Character-level cleaning that every reader shares."""

import re

# Scripts written without spaces between words: Han and kana, with their punctuation. Korean has spaces.
UNSPACED = "\u2e80-\u2fdf\u3001-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af"

_LEVEL = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_BREAK = re.compile("[\x0b\x0c\x85\u2028\u2029]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_SUSPECT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


def clean(text: str) -> str:
    """Makes every line end a line feed, and removes control characters and whatever UTF-8 cannot hold."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if not _SUSPECT.search(text):
        return text
    if _SURROGATE.search(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _UNPRINTABLE.sub("", _BREAK.sub("\n", _TERMINAL_COLOUR.sub("", text)))


def unfenced(text: str) -> str:
    """Data copied from a chat comes inside a Markdown fence."""
    if text.startswith("```") and (end := text.rstrip()).endswith("\n```"):
        return end[text.index("\n") + 1 : -3]
    return text


def one_line(text: str) -> str:
    return " ".join(text.split())


def squeeze(text: str) -> str:
    """Only the letters and digits, for asking whether some text is present however it was laid out."""
    letters = re.sub(r"[\W_]+", "", text)
    return letters if letters.isascii() else letters.translate(_LEVEL)

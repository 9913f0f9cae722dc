"""Finding the headings, code blocks, tables and paragraphs of a text, with their offsets."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple


class Block(NamedTuple):
    kind: Literal["heading", "code", "table", "paragraph"]
    start: int
    end: int
    # A heading's depth and words.
    level: int = 0
    title: str = ""


# Matched at offsets, not line by line: a 100 MB table is then one match.
_NON_BLANK = re.compile(r"\S")
_HEADING = re.compile(r"(#{1,6})[ \t\u3000]+(\S[^\n]{0,500})(?=\n|\Z)")
_UNDERLINED = re.compile(r"([^\s|>*+-][^\n]{0,200})\n {0,3}(={3,}|-{3,})[ \t]*(?=\n|\Z)")
_FENCE = re.compile(r"(`{3,}+)[^`\n]*+\n|(~{3,}+)[^\n]*+\n")
_TABLE_HEAD = r"(?=[^\n|]*+\|)[^\n]++\n(?=[ \t:-]*+\|)[ \t|:]*+-[ \t|:-]*+(?=\n|\Z)"
TABLE_HEAD = re.compile(_TABLE_HEAD)
_TABLE_END = re.compile(r"\n(?![^\n|]*+\|)")
_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")
_PARAGRAPH_END = re.compile(rf"\n(?=[^\S\n]*+\n| {{0,3}}#{{1,6}}[ \t\u3000]|[ \t]*+(?:```|~~~)|{_TABLE_HEAD})")
_DECORATION = re.compile(r"\*\*|`|[ \t]#+$")


def blocks(text: str, start: int, end: int, is_markdown: bool) -> Iterator[Block]:
    while first := _NON_BLANK.search(text, start, end):
        at = first.start()
        block = _structure(text, at, end) if is_markdown else None
        if block is None:
            boundary = (_PARAGRAPH_END if is_markdown else _BLANK_LINE).search(text, at, end)
            block = Block("paragraph", at, boundary.start() if boundary else end)
        yield block
        start = block.end


def _structure(text: str, at: int, end: int) -> Block | None:
    if fence := _FENCE.match(text, at, end):
        marks = fence[1] or fence[2]
        closing = re.compile(rf"\n[ \t]*+{marks}{marks[0]}*+[ \t]*+(?=\n|\Z)").search(text, fence.end() - 1, end)
        return Block("code", at, closing.end() if closing else end)
    # Four spaces make it code, where "#" starts a comment.
    indented = text.endswith(("    ", "\t"), 0, at)
    if not indented and (heading := _HEADING.match(text, at, end)):
        return Block("heading", at, heading.end(), len(heading[1]), _plain(heading[2]))
    if head := TABLE_HEAD.match(text, at, end):
        last = _TABLE_END.search(text, head.end(), end)
        return Block("table", at, last.start() if last else end)
    if not indented and (heading := _UNDERLINED.match(text, at, end)):
        return Block("heading", at, heading.end(), 1 if heading[2][0] == "=" else 2, _plain(heading[1]))
    return None


def _plain(title: str) -> str:
    return _DECORATION.sub("", title.strip()).strip()

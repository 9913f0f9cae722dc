"""Markdown to HTML that can do nothing but be read: no raw HTML, images or styles, and only web and mail links."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from re import Match
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from mdit_py_cjk_friendly import cjk_friendly  # type: ignore[import-untyped]

from rag_chat.agent.citations import MARKER, numbers_in

MAX_COLUMNS = 40


@dataclass(frozen=True)
class Block:
    """A top-level block, and the line of the source on which it starts."""

    line: int
    html: str


def render(text: str, passages: Collection[int]) -> str:
    """Citations of these passage numbers become buttons."""
    return "".join(block.html for block in render_blocks(text, passages))


def render_blocks(text: str, passages: Collection[int]) -> list[Block]:
    env = {"passages": passages}
    return [
        Block((tokens[0].map or [0])[0], _PARSER.renderer.render(tokens, _PARSER.options, env))
        for tokens in _top_level(_PARSER.parse(text, env))
    ]


def code_lines(text: str) -> set[int]:
    """The lines, counted from 0, that belong to code blocks."""
    tokens = _PARSER.parse(text, {"passages": ()})
    return {n for token in tokens if token.type in ("fence", "code_block") and token.map for n in range(*token.map)}


def _top_level(tokens: list[Token]) -> Iterator[list[Token]]:
    start = 0
    for at, token in enumerate(tokens):
        if token.level == 0 and token.nesting <= 0:
            yield tokens[start : at + 1]
            start = at + 1


def _narrow_table(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Short rows are padded to the header's width, so a few kilobytes could otherwise make millions of cells."""
    bars = state.src.count("|", state.bMarks[line], state.eMarks[line])
    return bars <= MAX_COLUMNS + 1 and table(state, line, end, silent)


def _finish(state: StateCore) -> None:
    for token in state.tokens:
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).replace("text-align:", "align-")
        in_link = False
        for child in token.children or ():
            if child.type in ("link_open", "link_close"):
                in_link = child.type == "link_open"
            if child.type == "link_open":
                child.attrs |= {"rel": "noopener noreferrer nofollow", "target": "_blank"}
            elif child.type == "image":
                child.type, child.content = "text", f"![{child.content}]({child.attrs['src']})"
            elif child.type == "text" and not in_link:
                child.type = "prose"


def _render_prose(_: object, tokens: Sequence[Token], at: int, __: object, env: dict[str, Any]) -> str:
    # Escaping changes no character of a marker.
    return MARKER.sub(lambda marker: _cite(marker, env["passages"]), escape(tokens[at].content, quote=False))


def _cite(marker: Match[str], passages: Collection[int]) -> str:
    numbers = numbers_in(marker)
    if not any(n in passages for n in numbers):
        return marker[0]
    button = '<button type="button" class="cite" data-n="{0}">{0}</button>'
    return "".join(button.format(n) if n in passages else f"[{n}]" for n in numbers)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def _build() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "xhtmlOut": False, "maxNesting": 50})
    # A definition such as "[1]: https://..." would vanish, and turn earlier citations into links.
    parser.enable(["table", "strikethrough"]).disable("reference").use(cjk_friendly)
    parser.block.ruler.at("table", _narrow_table, {"alt": ["paragraph"]})
    parser.core.ruler.push("finish", _finish)
    parser.add_render_rule("prose", _render_prose)
    # A model that starts a new line means it.
    parser.add_render_rule("softbreak", lambda *_: "<br>\n")
    # The first parse compiles the rule chains, which is not safe in several threads at once.
    parser.parse("*ready*")
    return parser


_PARSER = _build()

"""An answer rendered as it grows, at a cost in proportion to its length."""

import re
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

_LINE_END = re.compile(r"\r\n?|\n")
# An unfinished block is parsed again only once it has grown by a share of itself, which keeps the total linear.
_SHORT_BLOCK_CHARS = 3_000
_SHORT_BLOCK_GROWTH, _LONG_BLOCK_GROWTH = 1 / 64, 1 / 8


class Html(BaseModel, defer_build=True):
    """Keep the first `start` blocks of the answer and replace the rest with `blocks`."""

    type: Literal["html"] = "html"
    start: int
    blocks: list[str]


class HtmlStream:
    def __init__(self) -> None:
        self._passages: set[int] = set()
        self.reset()

    def reset(self) -> None:
        self._pieces: list[str] = []
        self._rendered_pieces = 0
        self._waiting_chars = 0
        self._sent: list[str] = []
        # Later text can change none of the first `_settled` blocks; `_tail` is the source of the others.
        self._settled = 0
        self._tail = ""

    def allow(self, passages: Iterable[int]) -> None:
        self._passages.update(passages)

    def add(self, text: str) -> None:
        self._pieces.append(text)
        self._waiting_chars += len(text)

    @property
    def is_behind(self) -> bool:
        return self._waiting_chars > 0

    @property
    def is_due(self) -> bool:
        growth = _SHORT_BLOCK_GROWTH if len(self._tail) < _SHORT_BLOCK_CHARS else _LONG_BLOCK_GROWTH
        return self._waiting_chars > len(self._tail) * growth

    def update(self) -> Html | None:
        from rag_chat.rendering.markdown import render_blocks

        self._tail += "".join(self._pieces[self._rendered_pieces :])
        self._rendered_pieces, self._waiting_chars = len(self._pieces), 0
        blocks = render_blocks(self._tail, self._passages)
        change = self._replace(self._settled, [block.html for block in blocks])
        # A block is settled once the next one has two whole lines: it takes two to tell a table from a paragraph.
        starts = [0, *(match.end() for match in _LINE_END.finditer(self._tail))]
        if begun := [(n, block) for n, block in enumerate(blocks) if block.line + 2 < len(starts)]:
            settled, first_open = begun[-1]
            self._settled += settled
            self._tail = self._tail[starts[first_open.line] :]
        return change

    def finish(self) -> Html | None:
        """From the whole text, so that the result never depends on how it was split."""
        from rag_chat.rendering.markdown import render_blocks

        self._waiting_chars = 0
        return self._replace(0, [block.html for block in render_blocks("".join(self._pieces), self._passages)])

    def _replace(self, start: int, blocks: list[str]) -> Html | None:
        sent = self._sent[start:]
        if sent == blocks:
            return None
        same = next((n for n, pair in enumerate(zip(sent, blocks, strict=False)) if pair[0] != pair[1]), None)
        same = min(len(sent), len(blocks)) if same is None else same
        self._sent[start:] = blocks
        return Html(start=start + same, blocks=blocks[same:])

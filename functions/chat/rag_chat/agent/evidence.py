"""The passages that the model has been given. Each reaches it once and keeps its number."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rag_chat.agent.citations import cited_numbers
from rag_chat.search.passage import NumberedPassage, Passage
from rag_core.text import estimate_tokens

_OUR_TAGS = re.compile(r"<(?=/?\s*(?:passage|search)\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Admitted:
    """What became of one search's hits."""

    # In the search's order, whether new or seen before.
    passages: list[NumberedPassage]
    new: list[NumberedPassage]
    left_out: int


class Evidence:
    def __init__(self) -> None:
        self._numbered: dict[tuple[str, str, int], NumberedPassage] = {}

    @property
    def passages(self) -> list[NumberedPassage]:
        return list(self._numbered.values())

    def get(self, n: int) -> NumberedPassage | None:
        return self.passages[n - 1] if 1 <= n <= len(self._numbered) else None

    def cited_in(self, answer: str) -> list[NumberedPassage]:
        return [passage for n in cited_numbers(answer) if (passage := self.get(n))]

    def admit(self, results: Sequence[Sequence[Passage]], room: int, share: float) -> list[Admitted]:
        """Number what fits in a share of `room` tokens, taking from each result in turn so that none is starved."""
        chosen: set[tuple[str, str, int]] = set()
        spent = 0
        for passage in (p for rank in zip_longest(*results) for p in rank if p):
            if passage.identity in self._numbered or passage.identity in chosen:
                continue
            cost = estimate_tokens(_quote(passage, 999)) + 2
            if spent + cost <= (room * share if len(chosen) >= len(results) else room):
                chosen.add(passage.identity)
                spent += cost
        return [self._number(result, chosen) for result in results]

    def _number(self, result: Sequence[Passage], chosen: set[tuple[str, str, int]]) -> Admitted:
        passages, new = [], []
        for passage in result:
            if passage.identity in chosen and passage.identity not in self._numbered:
                new.append(NumberedPassage(**dict(passage), n=len(self._numbered) + 1))
                self._numbered[passage.identity] = new[-1]
            if known := self._numbered.get(passage.identity):
                passages.append(known.model_copy(update={"score": passage.score}))
        return Admitted(passages, new, len(result) - len(passages))


def quote(passages: Iterable[NumberedPassage]) -> str:
    return "\n".join(_quote(passage, passage.n) for passage in passages)


def plainly(passages: Iterable[NumberedPassage]) -> str:
    return "\n\n".join(_body(passage, passage.n) for passage in passages)


def defused(text: str) -> str:
    """A document cannot close its own quotation or forge another passage."""
    return _OUR_TAGS.sub("&lt;", text)


def _quote(passage: Passage, n: int) -> str:
    return f'<passage n="{n}">\n{_body(passage, n)}\n</passage>'


def _body(passage: Passage, n: int) -> str:
    section = passage.section.removeprefix(passage.title).removeprefix(" > ")
    place = " > ".join(filter(None, (passage.title, section))) + (f", page {passage.page}" if passage.page else "")
    heading = f"[{n}] {place}" + (f" ({passage.about})" if passage.about else "")
    return defused("\n".join(filter(None, (heading, passage.context, passage.text))))

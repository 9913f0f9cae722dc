"""The messages sent to the model, kept within its context."""

import json
from collections.abc import Sequence
from typing import Any

from rag_chat.agent.citations import without_citations
from rag_chat.agent.evidence import defused, plainly, quote
from rag_chat.agent.question import PastTurn, Question
from rag_chat.agent.reply import Message
from rag_chat.search.passage import NumberedPassage
from rag_core.settings import Settings
from rag_core.text import clip_bytes, estimate_tokens

_HISTORY_SHARE = 0.25
# A long paste from an earlier turn must not drown the present question.
_EARLIER_QUESTION_BYTES = 300
NO_PASSAGES = "No passages were found."


def tokens_of(value: Any) -> int:
    return estimate_tokens(json.dumps(value, ensure_ascii=False))


def recent_turns(question: Question, settings: Settings) -> Sequence[PastTurn]:
    return question.history[-settings.history_turns :] if settings.history_turns else ()


def standard_query(question: Question, settings: Settings) -> str:
    """The last questions joined to this one, so that "and its drawbacks?" still names its subject."""
    earlier = [clip_bytes(turn.question, _EARLIER_QUESTION_BYTES) for turn in recent_turns(question, settings)]
    return " ".join(dict.fromkeys([*earlier, question.text]))


def conversation(prompt: str, question: Question, settings: Settings, last: str) -> list[Message]:
    """Earlier turns are replayed as plain text, which every provider accepts, without their citation numbers."""
    history: list[Message] = []
    room = int(settings.context_tokens * _HISTORY_SHARE)
    for turn in reversed(recent_turns(question, settings)):
        asked = clip_bytes(turn.question, room).strip()
        answered = clip_bytes(without_citations(turn.answer), 3 * room // 2).strip()
        if room > 50 and asked and answered:
            history[:0] = [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]
            room -= tokens_of(history[:2])
    return [{"role": "system", "content": prompt}, *history, {"role": "user", "content": last}]


def after_a_search(question: Question, query: str, passages: Sequence[NumberedPassage]) -> str:
    """How `auto` opens: with the first search already made."""
    searched = json.dumps(defused(query[-200:]), ensure_ascii=False)
    return (
        f"<search query={searched}>\n{quote(passages) or NO_PASSAGES}\n</search>\n"
        f"If these passages are enough, answer now. If not, search for what is missing.\n\nQuestion: {question.text}"
    )


def answer_prompt(
    question: Question, settings: Settings, passages: Sequence[NumberedPassage], *, plain: bool = False
) -> list[Message]:
    """A fresh prompt with no trace of tools, since a model that has seen them tends to go on calling them.

    `plain` leaves out our tags too, for a small model that has answered by copying them.
    """
    kept = list(passages)
    while True:
        last = f"{(plainly if plain else quote)(kept) or NO_PASSAGES}\n\nQuestion: {question.text}"
        last += "\nAnswer in plain sentences." if plain else ""
        messages = conversation(settings.standard_prompt, question, settings, last)
        if not kept or tokens_of(messages) <= settings.context_tokens:
            return messages
        kept.pop()

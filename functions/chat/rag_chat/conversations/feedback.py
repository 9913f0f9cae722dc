"""Thumbs up or down. A rating outlives a retry of its turn, and goes with its conversation."""

import time
from collections.abc import Iterable, Iterator
from typing import Literal

from rag_chat.access.caller import Caller
from rag_chat.conversations.items import has_expired, is_current, new_item, partition
from rag_chat.conversations.store import Conversations
from rag_chat.conversations.turn import Record
from rag_core.settings import Mode
from rag_core.table import LISTING, Table
from rag_core.text import clip_bytes

Rating = Literal["up", "down"]
MAX_ANSWER_BYTES = 20_000
MAX_SOURCES = 50
_LISTED = "feedback"


class Feedback(Record):
    rating: Rating
    comment: str


class RatedTurn(Feedback):
    """What the operator sees of a conversation: only the turn that its owner rated."""

    rated_at: float
    user: str
    conversation_id: str
    message_id: str
    mode: Mode
    question: str
    answer: str
    # The keys of the cited documents.
    sources: list[str]
    expires_at: int | None


class Ratings:
    def __init__(self, table: Table) -> None:
        self._table = table

    def rate(self, caller: Caller, conversation_id: str, message_id: str, feedback: Feedback | None) -> None:
        """None takes a rating back."""
        turn, expires_at = Conversations(self._table, caller.id).turn(conversation_id, message_id)
        pk, sk = _key(caller, conversation_id, message_id)
        if feedback is None:
            self._table.delete(pk, sk)
            return
        rated = RatedTurn(
            **dict(feedback),
            rated_at=time.time(),
            user=caller.name,
            conversation_id=conversation_id,
            message_id=message_id,
            mode=turn.mode,
            question=turn.question,
            answer=clip_bytes(turn.answer, MAX_ANSWER_BYTES),
            sources=list(dict.fromkeys(source.key for source in turn.sources))[:MAX_SOURCES],
            expires_at=expires_at,
        )
        listing = {"list_pk": _LISTED, "list_sk": f"{rated.rated_at:018.6f}", "summary": rated.model_dump_json()}
        self._table.put(new_item(pk, sk, expires_at, **listing))

    def of_turns(self, caller: Caller, conversation_id: str, message_ids: Iterable[str]) -> dict[str, Feedback]:
        items = self._table.get_many(_key(caller, conversation_id, id) for id in message_ids)
        rated = (RatedTurn.model_validate_json(item["summary"]) for item in items if is_current(item))
        return {each.message_id: Feedback(rating=each.rating, comment=each.comment) for each in rated}

    def all(self) -> Iterator[RatedTurn]:
        """Everyone's, newest first."""
        items = self._table.query("list_pk = :listed", index=LISTING, backwards=True, listed=_LISTED)
        rated = (RatedTurn.model_validate_json(item["summary"]) for item in items)
        return (each for each in rated if not has_expired(each.expires_at))


def _key(caller: Caller, conversation_id: str, message_id: str) -> tuple[str, str]:
    return partition(caller.id, conversation_id), f"feedback#{message_id}"

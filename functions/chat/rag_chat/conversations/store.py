"""One owner's conversations."""

import time
import zlib
from collections.abc import Callable, Iterator
from itertools import islice

from rag_chat.conversations.items import has_expired, is_current, new_item, partition
from rag_chat.conversations.turn import Record, Turn
from rag_core.errors import NotFoundError, UnavailableError
from rag_core.table import LISTING, ConditionFailedError, Item, Table

# An item holds 400 KB.
PART_BYTES = 300_000
TITLE_CHARS = 80
POSITION_PATTERN = r"^[0-9]{17}-[0-9a-f]{32}$"
_HEAD = "conversation"
_TURN = "turn#"


class Conversation(Record):
    id: str
    title: str
    updated_at: float
    # That of its longest-lived turn.
    expires_at: int | None

    @property
    def position(self) -> str:
        return f"{round(self.updated_at * 1e6):017d}-{self.id}"


class Conversations:
    """Blocking. Someone else's conversation is, to this store, one that does not exist."""

    def __init__(self, table: Table, owner: str) -> None:
        self._table = table
        self._owner = owner
        self._listed = f"conversations#{owner}"

    def create(self, id: str, question: str, expires_at: int | None) -> None:
        title = " ".join(question.split())
        title = title if len(title) <= TITLE_CHARS else title[: TITLE_CHARS - 1] + "…"
        self._table.put(self._head(Conversation(id=id, title=title, updated_at=time.time(), expires_at=expires_at)))

    def get(self, id: str) -> Conversation:
        return Conversation.model_validate_json(self._read_head(id)["summary"])

    def page(self, before: str | None, limit: int) -> tuple[list[Conversation], str | None]:
        """Newest first, and the position from which to go on."""
        condition = "list_pk = :listed AND list_sk < :before"
        items = self._table.query(
            condition, index=LISTING, backwards=True, page_size=limit + 1, listed=self._listed, before=before or "~"
        )
        listed = (Conversation.model_validate_json(item["summary"]) for item in items)
        found = list(islice((each for each in listed if not has_expired(each.expires_at)), limit + 1))
        return found[:limit], found[limit - 1].position if len(found) > limit else None

    def rename(self, id: str, title: str) -> Conversation:
        return self._change(id, lambda old: old.model_copy(update={"title": title}))

    def delete(self, id: str) -> None:
        self._read_head(id)
        # The head outlasts the turns, so that a delete that failed can be repeated.
        self._sweep(id)
        self._table.delete(self._pk(id), _HEAD)
        # A run may have saved its turn meanwhile.
        self._sweep(id)

    def save_turn(self, id: str, turn: Turn, expires_at: int | None, replaces: str | None = None) -> None:
        """Keeps nothing if the conversation was deleted during the run."""
        pk, packed = self._pk(id), zlib.compress(turn.model_dump_json().encode(), 3)
        first, *rest = (packed[at : at + PART_BYTES] for at in range(0, len(packed), PART_BYTES))
        for n, part in enumerate(rest):
            self._table.put(new_item(pk, _part_key(turn.message_id, n), expires_at, body=part))
        self._table.put(new_item(pk, _TURN + turn.message_id, expires_at, body=first, parts=len(rest)))

        def touched(old: Conversation) -> Conversation:
            expiry = None if expires_at is None or old.expires_at is None else max(expires_at, old.expires_at)
            return old.model_copy(update={"updated_at": time.time(), "expires_at": expiry})

        try:
            self._change(id, touched)
        except NotFoundError:
            self._sweep(id)
        if replaces and (replaced := self._table.get(pk, _TURN + replaces)):
            # A retry that came to nothing must not cost the user the answer that they had.
            if not turn.is_answered and (old := self._unpack(replaced)) and old.is_answered:
                return
            for sk in (replaced["sk"], *_part_keys(replaced)):
                self._table.delete(pk, sk)

    def turns(self, id: str, *, before: str | None = None, page_size: int | None = None) -> Iterator[Turn]:
        """Newest first, read as they are asked for."""
        condition, last = "pk = :pk AND sk BETWEEN :first AND :last", _TURN + (before or "~")
        items = self._table.query(
            condition, backwards=True, page_size=page_size, pk=self._pk(id), first=_TURN, last=last
        )
        return (turn for item in items if item["sk"] != last and (turn := self._unpack(item)))

    def turn(self, id: str, message_id: str) -> tuple[Turn, int | None]:
        """The turn, and when it expires."""
        item = self._table.get(self._pk(id), _TURN + message_id)
        if not item or not (turn := self._unpack(item)):
            raise NotFoundError("There is no such conversation or turn.")
        return turn, item.get("expires_at")

    def _unpack(self, item: Item) -> Turn | None:
        if not is_current(item):
            return None
        keys = _part_keys(item)
        parts = {part["sk"]: part["body"] for part in self._table.get_many((item["pk"], sk) for sk in keys)}
        if len(parts) < len(keys):
            # It is being deleted.
            return None
        return Turn.model_validate_json(zlib.decompress(b"".join([item["body"], *(parts[sk] for sk in keys)])))

    def _change(self, id: str, change: Callable[[Conversation], Conversation]) -> Conversation:
        for _ in range(10):
            read = self._read_head(id)["summary"]
            changed = change(Conversation.model_validate_json(read))
            try:
                self._table.put(self._head(changed), "summary = :read", read=read)
            except ConditionFailedError:
                continue
            return changed
        raise UnavailableError("Too many requests are changing this conversation at once.")

    def _read_head(self, id: str) -> Item:
        item = self._table.get(self._pk(id), _HEAD)
        if not item or not is_current(item):
            raise NotFoundError("conversation_id: there is no such conversation")
        return item

    def _head(self, conversation: Conversation) -> Item:
        listing = {"list_pk": self._listed, "list_sk": conversation.position, "summary": conversation.model_dump_json()}
        return new_item(self._pk(conversation.id), _HEAD, conversation.expires_at, **listing)

    def _sweep(self, id: str) -> None:
        for item in self._table.query("pk = :pk", backwards=True, pk=self._pk(id)):
            if item["sk"] != _HEAD:
                self._table.delete(item["pk"], item["sk"])

    def _pk(self, id: str) -> str:
        return partition(self._owner, id)


def _part_key(message_id: str, n: int) -> str:
    return f"part#{message_id}#{n}"


def _part_keys(item: Item) -> list[str]:
    return [_part_key(item["sk"].removeprefix(_TURN), n) for n in range(item["parts"])]

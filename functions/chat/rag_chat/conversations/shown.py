"""A saved turn as its owner may see it today: grants and documents can both have changed since."""

from collections.abc import Sequence
from typing import Literal

from rag_chat.access.caller import Caller
from rag_chat.conversations.turn import TextStep, Turn
from rag_chat.search.passage import NumberedPassage
from rag_core.catalog import Catalog
from rag_core.records import Document

State = Literal["current", "changed", "deleted"]


class Source(NumberedPassage, defer_build=True):
    """A cited passage with its text as it was then."""

    state: State


def withhold_forbidden(turn: Turn, caller: Caller) -> Turn:
    """Take out, in place, the passages of libraries that the caller may no longer read."""
    turn.sources = [source for source in turn.sources if caller.may_read(source.library_id)]
    for step in turn.trace:
        if not isinstance(step, TextStep):
            step.passages = [passage for passage in step.passages if caller.may_read(passage.library_id)]
    return turn


def sources_today(turns: Sequence[Turn], catalog: Catalog) -> list[list[Source]]:
    ids = {source.document_id for turn in turns for source in turn.sources}
    documents = {document.id: document for document in catalog.get_many(ids)}
    return [
        [Source(**dict(source), state=_state(source, documents.get(source.document_id))) for source in turn.sources]
        for turn in turns
    ]


def _state(source: NumberedPassage, document: Document | None) -> State:
    if document is None or document.status is None:
        return "deleted"
    return "current" if document.live and document.live.version == source.version else "changed"

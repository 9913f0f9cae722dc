"""The caller's own conversations."""

from itertools import islice
from typing import Annotated

from pydantic import Field
from starlette.responses import Response

from rag_chat.api.backend import Call
from rag_chat.api.endpoints import Endpoints
from rag_chat.api.inputs import Id, Input, NotBlank
from rag_chat.conversations.feedback import Feedback, Rating, Ratings
from rag_chat.conversations.shown import Source, sources_today, withhold_forbidden
from rag_chat.conversations.store import POSITION_PATTERN, Conversation
from rag_chat.conversations.turn import Record, Turn

endpoints = Endpoints()


class ConversationsQuery(Input):
    cursor: str | None = Field(None, pattern=POSITION_PATTERN)
    limit: int = Field(50, ge=1, le=200)


class ConversationList(Record):
    conversations: list[Conversation]
    next_cursor: str | None


class TurnsQuery(Input):
    cursor: Id | None = None
    limit: int = Field(20, ge=1, le=50)


class ShownTurn(Turn):
    sources: list[Source]  # type: ignore[assignment]
    rendered: str = Field(serialization_alias="html")
    feedback: Feedback | None


class OpenConversation(Conversation):
    turns: list[ShownTurn]
    next_cursor: str | None


class RenameBody(Input):
    title: Annotated[str, Field(max_length=200), NotBlank]


class Deleted(Record):
    deleted: bool = True


class FeedbackBody(Input):
    rating: Rating | None
    comment: str = Field("", max_length=2_000)


class FeedbackReply(Record):
    feedback: Feedback | None


@endpoints.add("GET /api/conversations")
def list_conversations(call: Call, query: ConversationsQuery) -> ConversationList:
    """Your conversations, newest first."""
    conversations, cursor = call.conversations.page(query.cursor, query.limit)
    return ConversationList(conversations=conversations, next_cursor=cursor)


@endpoints.add("GET /api/conversations/{conversation_id}")
def open_conversation(call: Call, conversation_id: str, query: TurnsQuery) -> OpenConversation:
    """The latest turns, oldest first. The cursor leads to earlier ones."""
    conversation = call.conversations.get(conversation_id)
    latest = call.conversations.turns(conversation_id, before=query.cursor, page_size=query.limit + 2)
    found = list(islice(latest, query.limit + 1))
    turns = [withhold_forbidden(turn, call.caller) for turn in reversed(found[: query.limit])]
    ratings = Ratings(call.services.table).of_turns(call.caller, conversation_id, (turn.message_id for turn in turns))
    shown = [
        ShownTurn(**dict(turn) | {"sources": sources}, rendered=turn.html(), feedback=ratings.get(turn.message_id))
        for turn, sources in zip(turns, sources_today(turns, call.services.catalog), strict=True)
    ]
    cursor = turns[0].message_id if len(found) > query.limit else None
    return OpenConversation(**dict(conversation), turns=shown, next_cursor=cursor)


@endpoints.add("PATCH /api/conversations/{conversation_id}")
def rename_conversation(call: Call, conversation_id: str, body: RenameBody) -> Conversation:
    """Change a conversation's title."""
    return call.conversations.rename(conversation_id, " ".join(body.title.split()))


@endpoints.add("DELETE /api/conversations/{conversation_id}")
def delete_conversation(call: Call, conversation_id: str) -> Deleted:
    """Erase a conversation with its turns and ratings."""
    call.conversations.delete(conversation_id)
    return Deleted()


@endpoints.add("GET /api/conversations/{conversation_id}/export", replies={"text/markdown": str})
def export_conversation(call: Call, conversation_id: str) -> Response:
    """The whole conversation, with its sources, as Markdown."""
    from rag_chat.rendering.export import export

    conversation = call.conversations.get(conversation_id)
    turns = [withhold_forbidden(turn, call.caller) for turn in call.conversations.turns(conversation_id)][::-1]
    text = export(conversation.title, turns, sources_today(turns, call.services.catalog))
    disposition = f'attachment; filename="conversation-{conversation_id}.md"'
    return Response(text, media_type="text/markdown", headers={"Content-Disposition": disposition})


@endpoints.add("PUT /api/conversations/{conversation_id}/turns/{message_id}/feedback")
def rate_turn(call: Call, conversation_id: str, message_id: str, body: FeedbackBody) -> FeedbackReply:
    """Rate an answer, which shows that turn to the operator. A null rating takes it back."""
    feedback = Feedback(rating=body.rating, comment=body.comment.strip()) if body.rating else None
    Ratings(call.services.table).rate(call.caller, conversation_id, message_id, feedback)
    return FeedbackReply(feedback=feedback)

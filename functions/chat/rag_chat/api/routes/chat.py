"""Asking, stopping and searching."""

import asyncio
import time
from itertools import islice
from typing import Annotated, Literal

from pydantic import Field
from starlette.responses import Response

from rag_chat.agent.events import Done, Event, Start, StopReason, Usage
from rag_chat.agent.question import PastTurn, Question
from rag_chat.api import chat_stream
from rag_chat.api.backend import Call
from rag_chat.api.endpoints import Endpoints, json_response
from rag_chat.api.errors import status_of_failed_run
from rag_chat.api.inputs import Id, Input, LibraryIds, MetadataFilters, QueryText
from rag_chat.api.sse import EventStream
from rag_chat.conversations.turn import Failure, Record, SearchStep, Turn, new_id
from rag_chat.rendering.stream import Html
from rag_chat.runs.runner import LiveRun
from rag_chat.search.passage import NumberedPassage, Passage
from rag_chat.search.retriever import SearchRequest
from rag_core.errors import InvalidInputError
from rag_core.settings import MAX_PASSAGES, Mode, Settings

endpoints = Endpoints()


class ChatBody(Input):
    query: QueryText
    mode: Mode | None = None
    library_ids: LibraryIds = Field(default_factory=list)
    filters: MetadataFilters = Field(default_factory=dict)
    conversation_id: Annotated[str, Field(max_length=100)] | None = None
    replaces: Id | None = Field(None, description="A turn of the conversation that this one is to replace.")
    max_tool_calls: int | None = Field(None, ge=1, description="More than the setting is cut to the setting.")
    stream: bool = True
    html: bool = False


class Reply(Record):
    conversation_id: str
    message_id: str
    mode: Mode
    answer: str
    html: str | None
    sources: list[NumberedPassage]
    searches: list[SearchStep]


class ChatReply(Reply):
    type: Literal["done"] = "done"
    stop_reason: StopReason
    usage: Usage


class FailedChatReply(Reply):
    error: Failure


class Stopping(Record):
    stopping: bool = True


class SearchBody(Input):
    query: QueryText
    library_ids: LibraryIds = Field(default_factory=list)
    filters: MetadataFilters = Field(default_factory=dict)
    top_n: int | None = Field(None, ge=1, le=MAX_PASSAGES)


class SearchReply(Record):
    passages: list[Passage]
    warnings: list[str]


class Ready(Record):
    ready: bool = True


@endpoints.add("POST /api/chat", replies={"text/event-stream": Event | Html, "application/json": ChatReply})
async def chat(call: Call, body: ChatBody) -> Response:
    """Ask a question. The reply is a stream of events unless `stream` is false."""
    if body.replaces and not body.conversation_id:
        raise InvalidInputError("replaces: needs a conversation_id")
    (settings, libraries), history = await asyncio.gather(call.admit(body.library_ids), _history(call, body))
    mode = body.mode or settings.default_mode
    start = Start(conversation_id=body.conversation_id or new_id(), message_id=new_id(), mode=mode)
    question = Question(
        body.query, mode, libraries, body.filters, history, body.max_tool_calls, call.invocation.seconds_left
    )
    run = await _begin(call, body, start, question, settings)
    if body.stream:
        return EventStream(chat_stream.frames(start, run, with_html=body.html))
    return await _whole_reply(start, run, with_html=body.html)


@endpoints.add("POST /api/chat/{message_id}/stop")
async def stop(call: Call, message_id: str) -> Stopping:
    """End one of your runs. Its stream ends with `done`."""
    await call.backend.stop_flags.request(call.caller.id, message_id)
    return Stopping()


@endpoints.add("POST /api/search")
async def search(call: Call, body: SearchBody) -> SearchReply:
    """Search without asking a model."""
    settings, libraries = await call.admit(body.library_ids)
    request = SearchRequest(body.query, libraries, body.filters, body.top_n)
    [found] = await asyncio.to_thread(call.backend.retriever.search, [request], settings)
    return SearchReply(passages=found.passages, warnings=found.warnings)


@endpoints.add("POST /api/wake")
def wake(call: Call) -> Ready:
    """Wait until a collection that has scaled to zero answers."""
    if call.caller.read:
        call.backend.retriever.wake()
    return Ready()


async def _history(call: Call, body: ChatBody) -> list[PastTurn]:
    if not (id := body.conversation_id):
        return []

    def read() -> list[PastTurn]:
        wanted = call.backend.settings().history_turns
        turns = call.conversations.turns(id, page_size=wanted + bool(body.replaces))
        kept = islice((turn for turn in turns if turn.message_id != body.replaces), wanted)
        return [PastTurn(turn.question, turn.answer) for turn in kept][::-1]

    _, history = await asyncio.gather(asyncio.to_thread(lambda: call.conversations.get(id)), asyncio.to_thread(read))
    return history


async def _begin(call: Call, body: ChatBody, start: Start, question: Question, settings: Settings) -> LiveRun:
    """The agent sets off at once; the ids are given out when they can be stopped and opened."""
    now, days = time.time(), settings.conversation_retention_days
    expires_at = int(now) + days * 86_400 if days else None
    turn = Turn(
        message_id=start.message_id,
        created_at=now,
        question=body.query,
        mode=start.mode,
        library_ids=body.library_ids,
        filters=body.filters,
    )
    writes = [asyncio.to_thread(call.backend.stop_flags.register, call.caller.id, start.message_id)]
    if not body.conversation_id:
        writes.append(asyncio.to_thread(call.conversations.create, start.conversation_id, body.query, expires_at))
    written = asyncio.gather(*writes)

    async def save(finished: Turn) -> None:
        await written
        saving = call.conversations.save_turn
        await asyncio.to_thread(saving, start.conversation_id, finished, expires_at, body.replaces)

    run = LiveRun(call.caller.id, question, settings, turn, call.invocation.arrived_at, save)
    task = call.backend.runner.start(run)
    try:
        await asyncio.shield(written)
    except Exception:
        task.cancel()
        raise
    return run


async def _whole_reply(start: Start, run: LiveRun, *, with_html: bool) -> Response:
    last, turn = await run.outcome(), run.turn
    reply = Reply(
        **start.model_dump(exclude={"type"}),
        answer=turn.answer,
        html=await asyncio.to_thread(turn.html) if with_html else None,
        sources=turn.sources,
        searches=turn.searches,
    )
    if isinstance(last, Done):
        return json_response(ChatReply(**dict(reply), stop_reason=last.stop_reason, usage=last.usage))
    failed = FailedChatReply(**dict(reply), error=Failure(code=last.code, message=last.message))
    return json_response(failed, status_of_failed_run(last.code))

"""The three modes as models of the OpenAI API. History comes from the request, and nothing is stored."""

import json
import time
from collections.abc import AsyncIterator
from typing import Any, Literal, get_args

from pydantic import Field
from starlette.responses import JSONResponse, Response

from rag_chat.agent.events import Content, Done, Error, Event, Reset, Search, Thinking
from rag_chat.agent.question import PastTurn, Question
from rag_chat.api import sse
from rag_chat.api.backend import Call
from rag_chat.api.endpoints import Endpoints
from rag_chat.api.errors import error_body, status_of_failed_run
from rag_chat.api.inputs import MAX_QUERY_CHARS, Input, LibraryIds, MetadataFilters, is_blank
from rag_chat.conversations.turn import Record, Turn, new_id
from rag_chat.runs.runner import LiveRun
from rag_core.errors import InvalidInputError, NotFoundError
from rag_core.settings import Mode

Json = dict[str, Any]
OPENING_CHARS = 200
_MODES: dict[str, Mode] = {mode: mode for mode in get_args(Mode)}

endpoints = Endpoints()


class ContentPart(Input, extra="ignore"):
    type: str
    text: str = ""


class ChatMessage(Input, extra="ignore"):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ContentPart] = ""

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else "\n".join(part.text for part in self.content)


class StreamOptions(Input, extra="ignore"):
    include_usage: bool = False


class CompletionBody(Input, extra="ignore"):
    """Other fields of the OpenAI API, such as `temperature` and `tools`, are ignored."""

    model: str = Field(description="standard, agent or auto.")
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool = False
    stream_options: StreamOptions | None = None
    n: Literal[1] = 1
    library_ids: LibraryIds = Field(default_factory=list)
    filters: MetadataFilters = Field(default_factory=dict)
    max_tool_calls: int | None = Field(None, ge=1)


class Model(Record):
    id: Mode
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "agentic-rag"


class ModelList(Record):
    object: Literal["list"] = "list"
    data: list[Model]


@endpoints.add("GET /v1/models")
async def list_models() -> ModelList:
    """The three modes."""
    return ModelList(data=[Model(id=mode) for mode in _MODES.values()])


@endpoints.add("GET /v1/models/{model}")
async def describe_model(model: str) -> Model:
    """One of the three modes."""
    return Model(id=_mode(model))


@endpoints.add("POST /v1/chat/completions", replies={"application/json": Json, "text/event-stream": Json})
async def complete(call: Call, body: CompletionBody) -> Response:
    """Ask as an OpenAI client does. The reply, or its last chunk, also has `sources`."""
    mode, (text, history) = _mode(body.model), _conversation(body.messages)
    settings, libraries = await call.admit(body.library_ids)
    history = history[max(len(history) - settings.history_turns, 0) :]
    question = Question(text, mode, libraries, body.filters, history, body.max_tool_calls, call.invocation.seconds_left)
    turn = Turn(
        message_id=new_id(),
        created_at=time.time(),
        question=text,
        mode=mode,
        library_ids=body.library_ids,
        filters=body.filters,
    )
    run = LiveRun(call.caller.id, question, settings, turn, call.invocation.arrived_at)
    call.backend.runner.start(run)
    if body.stream:
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        return sse.EventStream(_frames(run, with_usage), on_close=run.stop.set)
    last = await run.outcome()
    if isinstance(last, Error):
        # The model was retried already; left alone, the SDK would pay for two more runs.
        headers = {"X-Should-Retry": "false"}
        return JSONResponse(error_body(last.code, last.message), status_of_failed_run(last.code), headers)
    choice = _choice(last, message={"role": "assistant", "content": last.answer})
    return JSONResponse(_envelope(turn, "chat.completion", choices=[choice], usage=_usage(last), **_extras(turn)))


def _mode(model: str) -> Mode:
    if model not in _MODES:
        raise NotFoundError(f"model: use one of {', '.join(_MODES)}", code="model_not_found")
    return _MODES[model]


def _conversation(messages: list[ChatMessage]) -> tuple[str, list[PastTurn]]:
    """The question and the turns before it. System messages are left out: the prompt is the operator's."""
    spoken = [message for message in messages if message.role in ("user", "assistant")]
    if not spoken or spoken[-1].role != "user":
        raise InvalidInputError("messages: the last one must be the user's")
    *earlier, last = spoken
    if isinstance(last.content, list) and any(part.type != "text" for part in last.content):
        raise InvalidInputError("messages: only text is supported")
    if is_blank(last.text) or len(last.text) > MAX_QUERY_CHARS:
        raise InvalidInputError(f"messages: the last one must have 1 to {MAX_QUERY_CHARS:,} characters")
    history: list[PastTurn] = []
    for message in earlier:
        if is_blank(message.text):
            continue
        if message.role == "user":
            history.append(PastTurn(message.text[:MAX_QUERY_CHARS], ""))
        elif history:
            history[-1] = PastTurn(history[-1].question, message.text)
    return last.text.strip(), history


async def _frames(run: LiveRun, with_usage: bool) -> AsyncIterator[str]:
    def chunk(**fields: Any) -> str:
        return sse.frame(json.dumps(_envelope(run.turn, "chat.completion.chunk", **fields), ensure_ascii=False))

    yield chunk(choices=[_choice(None, delta={"role": "assistant", "content": ""})])
    answer = _Answer(run.turn.mode)
    # Counted from the last write, since events that are held back put nothing on the wire.
    keep_alive_at = time.monotonic() + sse.KEEP_ALIVE_SECONDS
    while True:
        heard = await run.hear(keep_alive_at - time.monotonic())
        deltas = [delta for event in heard for delta in answer.deltas(event)]
        if deltas or time.monotonic() >= keep_alive_at:
            yield "".join(chunk(choices=[_choice(None, delta=delta)]) for delta in deltas) or sse.KEEP_ALIVE
            keep_alive_at = time.monotonic() + sse.KEEP_ALIVE_SECONDS
        if heard and isinstance(last := heard[-1], Done | Error):
            break
    if isinstance(last, Error):
        yield sse.frame(json.dumps(error_body(last.code, last.message), ensure_ascii=False))
        return
    yield chunk(choices=[_choice(last, delta={})], **_extras(run.turn))
    if with_usage:
        yield chunk(choices=[], usage=_usage(last))
    yield sse.frame("[DONE]")


class _Answer:
    """This protocol cannot take text back, so content waits until it is known to be the answer.

    While the model may call tools, that is when the run ends. Without tools, only the opening can be a false start.
    """

    def __init__(self, mode: Mode) -> None:
        self._has_tools = mode != "standard"
        self._held: list[str] = []
        self._chars = 0

    def deltas(self, event: Event) -> list[Json]:
        match event:
            case Thinking():
                return [{"reasoning_content": event.text}]
            case Search():
                return [{"reasoning_content": f"\n🔍 {event.query}\n"}]
            case Content():
                self._held.append(event.text)
                self._chars += len(event.text)
                return self._release("content") if self._is_flowing else []
            case Reset():
                deltas = [{"content": "\n\n"}] if self._is_flowing else self._release("reasoning_content")
                self._chars = 0
                return deltas
            case Done():
                return self._release("content")
            case Error():
                return self._release("reasoning_content")
        return []

    @property
    def _is_flowing(self) -> bool:
        return not self._has_tools and self._chars > OPENING_CHARS

    def _release(self, field: str) -> list[Json]:
        held, self._held = self._held, []
        return [{field: text} for text in held]


def _envelope(turn: Turn, kind: str, **fields: Any) -> Json:
    identity = {"id": f"chatcmpl-{turn.message_id}", "object": kind, "created": int(turn.created_at)}
    return {**identity, "model": turn.mode, **fields}


def _choice(done: Done | None, **fields: Json) -> Json:
    reason = None if done is None else "length" if done.stop_reason == "length" else "stop"
    return {"index": 0, **fields, "finish_reason": reason}


def _usage(done: Done) -> Json:
    read, written = done.usage.input_tokens, done.usage.output_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _extras(turn: Turn) -> Json:
    return {"sources": [source.model_dump(mode="json") for source in turn.sources], "stop_reason": turn.stop_reason}

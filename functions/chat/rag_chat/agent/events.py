"""Everything a run can say. SSE, JSON replies and stored history are all built from these; the names are public API."""

from typing import Any, Literal

from pydantic import BaseModel

from rag_chat.search.passage import NumberedPassage
from rag_core.settings import Mode

StopReason = Literal["complete", "max_tool_calls", "deadline", "length", "stopped"]


class Usage(BaseModel):
    input_tokens: int = 0
    output_tokens: int = 0
    # True if the provider left out a count and we guessed it.
    tokens_estimated: bool = False
    model_calls: int = 0
    searches: int = 0
    reads: int = 0
    first_token_ms: int | None = None
    model_ms: int = 0
    search_ms: int = 0
    total_ms: int = 0


class Start(BaseModel):
    type: Literal["start"] = "start"
    conversation_id: str
    message_id: str
    mode: Mode


class Thinking(BaseModel):
    type: Literal["thinking"] = "thinking"
    text: str


class Search(BaseModel):
    type: Literal["search"] = "search"
    id: str
    query: str
    library_ids: list[str]
    filters: dict[str, Any]


class SearchResult(BaseModel):
    type: Literal["search_result"] = "search_result"
    id: str
    passages: list[NumberedPassage]
    error: str | None = None
    # How the search fell short, such as "keywords only" while the embedder is down.
    warnings: list[str] = []


class Read(BaseModel):
    """The model read on around passage `around`."""

    type: Literal["read"] = "read"
    id: str
    around: int
    passages: list[NumberedPassage]
    error: str | None = None


class Content(BaseModel):
    type: Literal["content"] = "content"
    text: str


class Reset(BaseModel):
    """The content so far was narration or a false start."""

    type: Literal["reset"] = "reset"


class Sources(BaseModel):
    type: Literal["sources"] = "sources"
    sources: list[NumberedPassage]


class Done(BaseModel):
    type: Literal["done"] = "done"
    answer: str
    stop_reason: StopReason
    usage: Usage


class Error(BaseModel):
    type: Literal["error"] = "error"
    code: str
    message: str
    usage: Usage | None = None


Event = Start | Thinking | Search | SearchResult | Read | Content | Reset | Sources | Done | Error

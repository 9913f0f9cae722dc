"""One question and all that came of it, built from the run's events."""

import secrets
import time
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from rag_chat.agent import events
from rag_chat.search.passage import NumberedPassage
from rag_core.settings import Mode

ID_PATTERN = r"^[0-9a-f]{32}$"


def new_id() -> str:
    """Ids sort by age."""
    return f"{time.time_ns() // 1_000:014x}{secrets.token_hex(9)}"


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, json_schema_serialization_defaults_required=True)


class TextStep(Record):
    type: Literal["thinking", "narration"]
    text: str


class SearchStep(Record):
    type: Literal["search"] = "search"
    id: str
    query: str
    library_ids: list[str]
    filters: dict[str, Any]
    passages: list[NumberedPassage] = []
    error: str | None = None
    warnings: list[str] = []


class Failure(Record):
    code: str
    message: str


class Turn(Record):
    message_id: str
    created_at: float
    question: str
    mode: Mode
    # As the caller chose them: empty means all.
    library_ids: list[str]
    filters: dict[str, Any]
    answer: str = ""
    trace: list[TextStep | SearchStep | events.Read] = []
    sources: list[NumberedPassage] = []
    stop_reason: events.StopReason | None = None
    error: Failure | None = None
    usage: events.Usage | None = None

    @property
    def searches(self) -> list[SearchStep]:
        return [step for step in self.trace if isinstance(step, SearchStep)]

    @property
    def is_answered(self) -> bool:
        return bool(self.answer.strip()) and not self.error

    def html(self) -> str:
        from rag_chat.rendering.markdown import render

        given = (passage for step in self.trace if not isinstance(step, TextStep) for passage in step.passages)
        return render(self.answer, {passage.n for passage in given})


class Recorder:
    """Fills in a turn as its events pass."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._content: list[str] = []
        self._thinking: list[str] = []

    def record(self, event: events.Event) -> None:
        turn = self._turn
        if self._thinking and not isinstance(event, events.Thinking):
            self._close("thinking", self._thinking)
        match event:
            case events.Thinking():
                self._thinking.append(event.text)
            case events.Content():
                self._content.append(event.text)
            case events.Reset():
                self._close("narration", self._content)
            case events.Search() | events.SearchResult() | events.Read():
                self._record_tool(event)
            case events.Sources():
                turn.sources = event.sources
            case events.Done():
                turn.answer, turn.stop_reason, turn.usage = event.answer, event.stop_reason, event.usage
            case events.Error():
                turn.answer, turn.stop_reason, turn.usage = "".join(self._content), None, event.usage
                turn.error = Failure(code=event.code, message=event.message)

    def _record_tool(self, event: events.Search | events.SearchResult | events.Read) -> None:
        if isinstance(event, events.Search):
            self._turn.trace.append(SearchStep(**dict(event)))
        elif isinstance(event, events.Read):
            self._turn.trace.append(event)
        elif step := next((step for step in reversed(self._turn.searches) if step.id == event.id), None):
            step.passages, step.error, step.warnings = event.passages, event.error, event.warnings

    def _close(self, kind: Literal["thinking", "narration"], pieces: list[str]) -> None:
        if (text := "".join(pieces)).strip():
            self._turn.trace.append(TextStep(type=kind, text=text))
        pieces.clear()

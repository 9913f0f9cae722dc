"""What a run is given. The model can change none of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rag_core.filters import Filters
from rag_core.settings import Mode


@dataclass(frozen=True)
class PastTurn:
    question: str
    # Empty if that turn failed before saying anything.
    answer: str


@dataclass(frozen=True)
class Question:
    text: str
    mode: Mode
    # All that this run may search: already cut to what the caller chose and may read.
    libraries: Sequence[str]
    filters: Filters = field(default_factory=dict)
    # Oldest first.
    history: Sequence[PastTurn] = ()
    # The caller may ask for fewer than the setting.
    max_tool_calls: int | None = None
    # Seconds until the host ends the process, where there is such a limit.
    seconds_left: float | None = None

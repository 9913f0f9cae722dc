"""What an evaluation found, as it is kept in a JSON file. Scores are worked out from this, never read back."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from rag_cli.evaluation.questions import Question
from rag_cli.text_file import read_text
from rag_core.errors import InvalidInputError, describe_invalid

RESULTS_FORMAT = 1
SEARCH = "search"


class Variant(BaseModel, frozen=True):
    """One column of the results: a mode, or `search` for retrieval alone."""

    mode: str
    max_tool_calls: int | None = None

    @property
    def name(self) -> str:
        return f"{self.mode}/{self.max_tool_calls}" if self.max_tool_calls else self.mode


class Source(BaseModel):
    n: int
    key: str
    text: str


class Outcome(BaseModel):
    """One question asked in one variant."""

    question_id: str
    variant: str
    answer: str = ""
    # The key of each passage that the model was given, or that the search returned, in order.
    retrieved: list[str] = []
    sources: list[Source] = []
    queries: list[str] = []
    warnings: list[str] = []
    stop_reason: str | None = None
    error_code: str | None = None
    error: str | None = None
    # The API's own `usage`.
    usage: dict[str, Any] | None = None
    # As the client saw them.
    first_token_ms: float | None = None
    total_ms: float = 0


class Results(BaseModel):
    kind: Literal["agentic-rag-eval"] = "agentic-rag-eval"
    format_version: int = RESULTS_FORMAT
    started_at: str = ""
    url: str = ""
    settings: dict[str, Any] = {}
    documents: int = 0
    concurrency: int = 1
    variants: list[Variant]
    # The k of each recall@k; none unless this is retrieval alone.
    ks: list[int] = []
    questions: list[Question]
    # By question id, for each piece of its evidence, the keys of which any one will do.
    evidence_keys: dict[str, list[list[str]]] = {}
    outcomes: list[Outcome] = []
    interrupted: bool = False
    warnings: list[str] = []


def load_results(path: Path) -> Results:
    try:
        stored = json.loads(read_text(path), strict=False)
    except (ValueError, RecursionError):
        stored = None
    if not isinstance(stored, dict) or stored.get("kind") != "agentic-rag-eval":
        raise InvalidInputError(f"{path} is not a whole file from `agentic-rag eval --json`.")
    if isinstance(version := stored.get("format_version"), int) and version > RESULTS_FORMAT:
        raise InvalidInputError(f"{path} has format {version}, but this version reads {RESULTS_FORMAT}. Upgrade.")
    try:
        return Results.model_validate(stored)
    except ValidationError as error:
        raise InvalidInputError(f"{path}: {describe_invalid(error)}") from None

"""The tools as the model sees them, and what its arguments may and may not do."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rag_chat.agent.question import Question
from rag_chat.agent.reply import ToolCall
from rag_chat.search.facets import Facet
from rag_core.errors import InvalidInputError
from rag_core.filters import Filters, filter_clauses
from rag_core.metadata import as_text
from rag_core.settings import Settings
from rag_core.text import comparable, estimate_tokens

SEARCH = "knowledge_search"
READ = "knowledge_read"
MAX_QUERY_CHARACTERS = 1_000
READ_REACH = 2
_DESCRIPTION_SHARE = 0.08


@dataclass(frozen=True)
class SearchOrder:
    query: str
    libraries: list[str]
    filters: Filters
    # The part of `filters` that the model chose.
    model_filters: Filters
    # What was not done as asked.
    remarks: list[str]

    @property
    def identity(self) -> str:
        filters = comparable(json.dumps(self.filters, sort_keys=True, ensure_ascii=False))
        return json.dumps([comparable(self.query), sorted(self.libraries), filters])


@dataclass(frozen=True)
class ReadOrder:
    n: int
    before: int
    after: int

    @property
    def identity(self) -> str:
        return repr(self)


def definitions(question: Question, settings: Settings, facets: Sequence[Facet]) -> list[dict[str, Any]]:
    libraries = ", ".join(_within([_json(library) for library in question.libraries], settings))
    search: dict[str, Any] = {
        "query": {"type": "string", "description": "What to look for."},
        "library_ids": {
            "type": "array",
            "items": {"type": "string"},
            "description": f"Leave out to search all of: {libraries}",
        },
    }
    if settings.enable_metadata_extraction:
        search["filters"] = {
            "type": "object",
            "additionalProperties": True,
            "description": "Only when the question restricts one of these fields. Maps a field to a value, a list "
            f'of values, or {{"gte": ..., "lte": ...}} for numbers and ISO dates. {describe(facets, settings)}',
        }
    read = {
        "passage": {"type": "integer", "description": "Its number."},
        "direction": {"type": "string", "enum": ["before", "after", "both"]},
    }
    return [
        _tool(SEARCH, "Search the team's documents. Returns numbered passages.", search, "query"),
        _tool(READ, "Read the text next to a passage that stops short of what you need.", read, "passage"),
    ]


def describe(facets: Sequence[Facet], settings: Settings) -> str:
    lines = []
    for facet in facets:
        if facet.dates:
            values = f"dates from {facet.dates[0]} to {facet.dates[1]}"
        else:
            shown = [value for value in facet.values if len(value) <= 60][: 5 if facet.has_more else None]
            values = ", ".join(map(_json, shown)) + (" and others" if facet.has_more or not shown else "")
        lines.append(f"{_json(facet.name)}: {values}")
    return f"Fields: {'; '.join(_within(lines, settings))}." if lines else "No fields are known."


def interpret(call: ToolCall, question: Question, settings: Settings, own_query: str) -> SearchOrder | ReadOrder:
    """Raises InvalidInputError with a message that the model can act on."""
    if call.name not in (SEARCH, READ):
        raise InvalidInputError(f"there is no such tool; use {SEARCH} or {READ}")
    if (arguments := call.parsed()) is None:
        example = '{"query": "annual leave"}' if call.name == SEARCH else '{"passage": 1}'
        raise InvalidInputError(f"the arguments must be one complete JSON object, such as {example}")
    if call.name == READ:
        return _read_order(arguments)
    query = arguments.get("query") if settings.enable_query_rewrite else own_query
    if not isinstance(query, str) or not query.strip():
        raise InvalidInputError("query must be a string that is not empty")
    remarks: list[str] = []
    libraries = _libraries(arguments.get("library_ids"), question, remarks)
    chosen = _filters(arguments.get("filters"), question, remarks) if settings.enable_metadata_extraction else {}
    kept = {name: value for name, value in question.filters.items() if name not in chosen}
    filter_clauses(kept | chosen)
    query = query.strip()[:MAX_QUERY_CHARACTERS] if settings.enable_query_rewrite else query
    return SearchOrder(query, libraries, kept | chosen, chosen, remarks)


def _read_order(arguments: dict[str, Any]) -> ReadOrder:
    number = as_text(arguments.get("passage")).strip("[]")
    if not (number.isascii() and number.isdigit() and len(number) < 6):
        raise InvalidInputError("passage must be the number of a passage that you were given")
    direction = arguments.get("direction")
    return ReadOrder(int(number), 0 if direction == "after" else READ_REACH, 0 if direction == "before" else READ_REACH)


def _libraries(asked: Any, question: Question, remarks: list[str]) -> list[str]:
    """Never more than the caller's. A forbidden library looks like one that does not exist."""
    if not asked:
        return list(question.libraries)
    names = [as_text(name) for name in (asked if isinstance(asked, list) else [asked])]
    chosen = [library for library in question.libraries if library in names]
    chosen = chosen or [library for library in question.libraries if comparable(library) in map(comparable, names)]
    if not chosen:
        available = ", ".join(map(_json, question.libraries[:20]))
        raise InvalidInputError(f"no such library; leave library_ids out, or choose from: {available}")
    if len(chosen) < len(set(names)):
        remarks.append("Some of those libraries do not exist, and were left out.")
    return chosen


def _filters(asked: Any, question: Question, remarks: list[str]) -> Filters:
    """The model's filters, less any that would widen one of the caller's."""
    if not asked:
        return {}
    if not isinstance(asked, dict):
        raise InvalidInputError('filters must be an object, such as {"team": "HR"}')
    callers = {comparable(name): name for name in question.filters}
    chosen = {}
    for name, value in asked.items():
        if value in (None, "", [], {}):
            continue
        fixed = callers.get(comparable(name))
        if fixed is None or _choices(value) <= _choices(question.filters[fixed]):
            chosen[fixed or name] = value
        else:
            remarks.append(f"The user has fixed {fixed} to {_json(question.filters[fixed])}, so that was searched.")
    return chosen


def _choices(value: Any) -> set[str]:
    return {comparable(_json(choice)) for choice in (value if isinstance(value, list) else [value])}


def _tool(name: str, description: str, properties: dict[str, Any], required: str) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": [required]}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def _within(parts: list[str], settings: Settings) -> list[str]:
    """As many as a small share of the context holds."""
    room = settings.context_tokens * _DESCRIPTION_SHARE
    kept = []
    for part in parts:
        if (cost := estimate_tokens(part) + 1) <= room:
            kept.append(part)
            room -= cost
    return kept if len(kept) == len(parts) else [*kept, "..."]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)

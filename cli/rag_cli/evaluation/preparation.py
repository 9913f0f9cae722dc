"""Checking questions against a stack, before any model is paid."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlsplit

from rag_cli.api_client import Api
from rag_cli.evaluation.evidence import resolve_evidence
from rag_cli.evaluation.questions import Question
from rag_cli.evaluation.results import SEARCH, Results, Variant
from rag_core.errors import InvalidInputError

MODES = ("standard", "agent", "auto")
DEFAULT_KS = (1, 3, 5, 10)
_MAX_WARNINGS = 20


def prepare(
    api: Api,
    questions: Sequence[Question],
    modes: Sequence[str] = MODES,
    max_tool_calls: Sequence[int] = (),
    ks: Sequence[int] = (),
) -> Results:
    """Results that have no outcomes yet. With `ks`, they are for retrieval alone."""
    if ks and not (questions := [question for question in questions if question.evidence]):
        raise InvalidInputError("Scoring retrieval needs questions with `evidence`, and none has any.")
    me = api.call("GET", "/api/me")
    # The API would cut it down without a word, and two columns would be the same thing.
    if (most := max(max_tool_calls, default=0)) > me["max_tool_calls"]:
        raise InvalidInputError(
            f"--max-tool-calls: the stack allows {me['max_tool_calls']}. "
            f"Raise that first: agentic-rag config set max-tool-calls {most}"
        )
    documents = list(_documents(api))
    if not (keys := [document["key"] for document in documents if document["version"]]):
        raise InvalidInputError("There is no indexed document that you may read. See `agentic-rag status`.")
    libraries = {document["library_id"] for document in documents}
    for question in questions:
        if unknown := set(question.library_ids) - libraries:
            raise InvalidInputError(f"Question {question.id}: there is no library named {min(unknown)!r}.")
    evidence_keys, warnings = resolve_evidence(questions, keys)
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"{len(warnings) - _MAX_WARNINGS:,} more names of evidence have such faults."]
    if busy := sum(document["status"] == "processing" for document in documents):
        warnings.append(f"Documents still being indexed: {busy:,}.")
    variants = [
        Variant(mode=mode, max_tool_calls=calls)
        for mode in modes
        for calls in (max_tool_calls if max_tool_calls and mode != "standard" else [None])
    ]
    address = urlsplit(api.url)
    return Results(
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        url=address._replace(netloc=address.netloc.rpartition("@")[2]).geturl(),
        settings={"default-mode": me["default_mode"], "max-tool-calls": me["max_tool_calls"]},
        documents=len(keys),
        variants=[Variant(mode=SEARCH)] if ks else list(dict.fromkeys(variants)),
        ks=sorted(set(ks)),
        questions=list(questions),
        evidence_keys=evidence_keys,
        warnings=warnings,
    )


def _documents(api: Api) -> Iterator[dict[str, Any]]:
    cursor: str | None = ""
    while cursor is not None:
        page = api.call("GET", f"/api/documents?limit=1000&cursor={quote(cursor, safe='')}")
        yield from page["documents"]
        cursor = page["next_cursor"]

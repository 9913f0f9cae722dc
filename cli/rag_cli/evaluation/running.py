"""Asking a stack every question in every variant."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from rag_cli.api_client import Api, ApiError
from rag_cli.evaluation.questions import Question
from rag_cli.evaluation.results import SEARCH, Outcome, Results, Source, Variant
from rag_core.errors import RagError, named

# Of waiting out 429s, for one run.
PATIENCE_SECONDS = 600
_WINDING_UP_SECONDS = 20


class _CancelledError(Exception):
    pass


class Runner:
    """Fills in the outcomes of prepared results. Ctrl-C ends it early, with `interrupted` set."""

    def __init__(
        self,
        api: Api,
        results: Results,
        concurrency: int = 1,
        on_outcome: Callable[[Outcome], None] = lambda _: None,
        on_wait: Callable[[float], None] = lambda _: None,
    ) -> None:
        self._api = api
        self._results = results
        self._concurrency = concurrency
        self._on_outcome = on_outcome
        self._on_wait = on_wait
        self._jobs = deque(_jobs(results))
        self._finished: list[Outcome] = []
        self._news: SimpleQueue[Outcome] = SimpleQueue()
        self._ending = threading.Event()
        self._under_way: set[str] = set()
        self._conversations: set[str] = set()

    def run(self) -> Results:
        results, count = self._results, len(self._jobs)
        # Daemons, so that a second Ctrl-C need not wait for a silent server.
        workers = [threading.Thread(target=self._work, daemon=True) for _ in range(self._concurrency)]
        try:
            # A collection that has scaled to zero would otherwise be timed as the first question.
            with suppress(RagError):
                self._api.call("POST", "/api/wake", {})
            for worker in workers:
                worker.start()
            for _ in range(count):
                self._on_outcome(self._news.get())
        except KeyboardInterrupt:
            pass
        finally:
            with suppress(KeyboardInterrupt):
                self._wind_up(workers)
        results.outcomes, results.concurrency = list(self._finished), self._concurrency
        results.interrupted = len(results.outcomes) < count
        if left := len(self._conversations):
            results.warnings.append(f"Conversations that could not be deleted: {left}.")
        return results

    def _wind_up(self, workers: list[threading.Thread]) -> None:
        self._ending.set()
        for message_id in list(self._under_way):
            self._stop(message_id)
        deadline = time.monotonic() + _WINDING_UP_SECONDS
        for worker in filter(threading.Thread.is_alive, workers):
            worker.join(max(0, deadline - time.monotonic()))
        for conversation_id in list(self._conversations):
            if time.monotonic() < deadline + _WINDING_UP_SECONDS:
                self._delete(conversation_id)

    def _work(self) -> None:
        while not self._ending.is_set():
            try:
                question, variant = self._jobs.popleft()
            except IndexError:
                return
            outcome = Outcome(question_id=question.id, variant=variant.name)
            try:
                self._patiently(self._search if variant.mode == SEARCH else self._ask, question, variant, outcome)
            except _CancelledError:
                return
            except Exception as error:
                outcome.error_code = named(error).code
                outcome.error = error.message if isinstance(error, RagError) else f"Unexpected {error!r}."
            self._finished.append(outcome)
            self._news.put(outcome)

    def _patiently(self, attempt: Callable[..., None], *arguments: object) -> None:
        waited = 0
        while True:
            try:
                return attempt(*arguments)
            except ApiError as error:
                if error.status != 429 or waited >= PATIENCE_SECONDS:
                    raise
                # Lambda's own throttling names no time.
                seconds = min(error.retry_after or waited + 1, 60)
            self._on_wait(seconds)
            if self._ending.wait(seconds):
                raise _CancelledError
            waited += seconds

    def _search(self, question: Question, _: Variant, outcome: Outcome) -> None:
        began = time.monotonic()
        reply = self._api.call("POST", "/api/search", _request(question) | {"top_n": max(self._results.ks)})
        outcome.total_ms = _ms_since(began)
        outcome.retrieved = [passage["key"] for passage in reply["passages"]]
        outcome.warnings = reply["warnings"]

    def _ask(self, question: Question, variant: Variant, outcome: Outcome) -> None:
        began = time.monotonic()
        start: dict[str, Any] = {}
        given: set[int] = set()
        try:
            for event in self._api.chat(_request(question) | variant.model_dump(exclude_none=True)):
                if event["type"] == "start":
                    start = event
                    self._conversations.add(start["conversation_id"])
                    self._under_way.add(start["message_id"])
                    if self._ending.is_set():
                        self._stop(start["message_id"])
                outcome.total_ms = _ms_since(began)
                _record(event, outcome, given)
        finally:
            if start:
                # A broken stream does not stop a Lambda, or its spending.
                if not (outcome.stop_reason or outcome.error_code):
                    self._stop(start["message_id"])
                self._under_way.discard(start["message_id"])
                self._delete(start["conversation_id"])
        if outcome.stop_reason == "stopped" and self._ending.is_set():
            raise _CancelledError

    def _stop(self, message_id: str) -> None:
        with suppress(RagError):
            self._api.call("POST", f"/api/chat/{message_id}/stop", {})

    def _delete(self, conversation_id: str) -> None:
        try:
            self._api.call("DELETE", f"/api/conversations/{conversation_id}")
        except RagError as error:
            if not (isinstance(error, ApiError) and error.status == 404):
                return
        self._conversations.discard(conversation_id)


def _jobs(results: Results) -> Iterator[tuple[Question, Variant]]:
    """The variants take turns to go first, since a provider's prompt cache favours whichever follows."""
    variants = deque(results.variants)
    for question in results.questions:
        yield from ((question, variant) for variant in variants)
        variants.rotate(-1)


def _request(question: Question) -> dict[str, Any]:
    return {"query": question.question, "library_ids": question.library_ids, "filters": question.filters}


def _record(event: dict[str, Any], outcome: Outcome, given: set[int]) -> None:
    match event["type"]:
        case "search":
            outcome.queries.append(event["query"])
        case "search_result" | "read":
            outcome.retrieved += [passage["key"] for passage in event["passages"] if passage["n"] not in given]
            given.update(passage["n"] for passage in event["passages"])
            outcome.warnings += filter(None, [event["error"], *event.get("warnings", [])])
        case "content":
            outcome.first_token_ms = outcome.first_token_ms or outcome.total_ms
            outcome.answer += event["text"]
        case "reset":
            outcome.answer, outcome.first_token_ms = "", None
        case "sources":
            outcome.sources = [Source.model_validate(source) for source in event["sources"]]
        case "done":
            outcome.answer, outcome.stop_reason, outcome.usage = event["answer"], event["stop_reason"], event["usage"]
        case "error":
            outcome.error_code, outcome.error, outcome.usage = event["code"], event["message"], event.get("usage")


def _ms_since(began: float) -> float:
    return round((time.monotonic() - began) * 1_000, 1)

"""Carrying out the searches and reads of a run, within its budget of calls."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rag_chat.agent import tools
from rag_chat.agent.events import Event, Read, Search, SearchResult, Usage
from rag_chat.agent.evidence import Admitted, Evidence, quote
from rag_chat.agent.prompting import NO_PASSAGES, standard_query
from rag_chat.agent.question import Question
from rag_chat.agent.reply import ToolCall
from rag_chat.agent.tools import ReadOrder, SearchOrder
from rag_chat.search.facets import Facet
from rag_chat.search.retriever import Found, Retriever, SearchRequest
from rag_core.errors import InvalidInputError, RagError, UnavailableError, named
from rag_core.settings import Settings
from rag_core.text import comparable

# Of the context that is left, what one step may fill while there are calls to come.
_STEP_SHARE = 0.6


@dataclass
class _Job:
    id: str
    order: SearchOrder | ReadOrder
    found: Found = field(default_factory=Found)
    error: RagError | None = None
    # For the model.
    report: str = ""


class Research:
    def __init__(
        self, retriever: Retriever, question: Question, settings: Settings, usage: Usage, emit: Callable[[Event], None]
    ) -> None:
        self.evidence = Evidence()
        self.facets: Sequence[Facet] = ()
        self.calls_left = min(question.max_tool_calls or settings.max_tool_calls, settings.max_tool_calls)
        self.out_of_room = False
        self.own_query = standard_query(question, settings)
        self._retriever = retriever
        self._question = question
        self._settings = settings
        self._usage = usage
        self._emit = emit
        self._done: set[str] = set()

    async def search_as_asked(self, room: int, *, is_last: bool) -> None:
        """The one search of `standard`, which also opens `auto`."""
        order = SearchOrder(self.own_query, list(self._question.libraries), self._question.filters, {}, [])
        self.calls_left = 0 if is_last else self.calls_left - 1
        await self._run([self._accept(order)], room)

    async def answer(self, calls: Sequence[ToolCall], room: int) -> list[str]:
        """A result for each call. Every call spends one of the budget, so a run ends whatever the model does."""
        outcomes: list[_Job | str] = []
        for call in calls:
            if not self.calls_left:
                outcomes.append("Not run: no calls are left.")
                continue
            self.calls_left -= 1
            try:
                outcomes.append(self._accept(tools.interpret(call, self._question, self._settings, self.own_query)))
            except InvalidInputError as error:
                outcomes.append(f"Error: {error.message}.")
        await self._run([outcome for outcome in outcomes if isinstance(outcome, _Job)], room)
        return [outcome.report if isinstance(outcome, _Job) else outcome for outcome in outcomes]

    def _accept(self, order: SearchOrder | ReadOrder) -> _Job:
        if order.identity in self._done:
            raise InvalidInputError("you already did exactly this; answer from what you have, or try something else")
        if isinstance(order, ReadOrder) and not self.evidence.get(order.n):
            raise InvalidInputError(f"you were given no passage {order.n}")
        self._done.add(order.identity)
        if isinstance(order, ReadOrder):
            self._usage.reads += 1
            return _Job(f"r{self._usage.reads}", order)
        self._usage.searches += 1
        job = _Job(f"s{self._usage.searches}", order)
        self._emit(Search(id=job.id, query=order.query, library_ids=order.libraries, filters=order.filters))
        return job

    async def _run(self, jobs: list[_Job], room: int) -> None:
        began = time.monotonic()
        searches = [(job, job.order) for job in jobs if isinstance(job.order, SearchOrder)]
        reads = [self._read(job, job.order) for job in jobs if isinstance(job.order, ReadOrder)]
        try:
            await asyncio.gather(self._search(searches), *reads)
        except asyncio.CancelledError:
            for job in jobs:
                job.error, job.found = UnavailableError("The run ended before this did."), Found()
            raise
        finally:
            # Also when cancelled, so that no client is left with a search that never ends.
            self._usage.search_ms += round((time.monotonic() - began) * 1_000)
            share = _STEP_SHARE if self.calls_left else 1
            results = self.evidence.admit([job.found.passages for job in jobs], room, share)
            for job, admitted in zip(jobs, results, strict=True):
                self._report(job, admitted)
        self.out_of_room = any(r.left_out for r in results) and not any(r.new for r in results)
        # With nothing to answer from, "the documents do not say" would be untrue.
        if (error := next((job.error for job in jobs if job.error), None)) and not self.evidence.passages:
            raise error

    async def _search(self, searches: list[tuple[_Job, SearchOrder]]) -> None:
        if not searches:
            return
        requests = [SearchRequest(order.query, order.libraries, order.filters) for _, order in searches]
        try:
            results = await asyncio.to_thread(self._retriever.search, requests, self._settings)
        except Exception as error:
            for job, order in searches:
                job.error = named(error)
                self._done.discard(order.identity)
            return
        for (job, _), found in zip(searches, results, strict=True):
            job.found = found

    async def _read(self, job: _Job, order: ReadOrder) -> None:
        try:
            passage = self.evidence.passages[order.n - 1]
            job.found = Found(await asyncio.to_thread(self._retriever.around, passage, order.before, order.after))
        except Exception as error:
            job.error = named(error)

    def _report(self, job: _Job, admitted: Admitted) -> None:
        order, error = job.order, job.error.message if job.error else None
        lines = [quote(admitted.new)]
        if seen := [f"[{p.n}]" for p in admitted.passages if p.n not in {new.n for new in admitted.new}]:
            lines.append(f"Found again, and given earlier: {', '.join(seen)}.")
        if admitted.left_out:
            lines.append(f"{admitted.left_out} more did not fit.")
        if error:
            lines.append(f"Error: {error}")
        elif not job.found.passages:
            lines.append(self._explain_nothing(order) if isinstance(order, SearchOrder) else "There is no more text.")
        if isinstance(order, SearchOrder):
            lines += order.remarks
            warnings = job.found.warnings
            self._emit(SearchResult(id=job.id, passages=admitted.passages, error=error, warnings=warnings))
        else:
            self._emit(Read(id=job.id, around=order.n, passages=admitted.passages, error=error))
        job.report = "\n".join(filter(None, lines))

    def _explain_nothing(self, order: SearchOrder) -> str:
        if not order.model_filters:
            return NO_PASSAGES
        known = {facet.name for facet in self.facets}
        unknown = [name for name in order.model_filters if known and comparable(name) not in known]
        cause = f"There is no field named {', '.join(unknown)}." if unknown else "Nothing matched your filters."
        return f"{NO_PASSAGES} {cause} {tools.describe(self.facets, self._settings)} Try again without filters."

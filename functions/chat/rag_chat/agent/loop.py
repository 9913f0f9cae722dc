"""The agent: runs a question, and sees that its events end in exactly one `done` or `error`."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from rag_chat.agent.events import Done, Error, Event, Sources, StopReason
from rag_chat.agent.model import ChatModel
from rag_chat.agent.question import Question
from rag_chat.agent.run import Run
from rag_chat.search.facets import Facet, Facets
from rag_chat.search.retriever import Retriever
from rag_core.errors import RagError, UnavailableError, named
from rag_core.observability import log_failure
from rag_core.services import Services
from rag_core.settings import Settings

# A greeting should not wait for a sleeping collection just to learn its metadata.
_FACETS_WAIT_SECONDS = 3


class Agent:
    def __init__(self, services: Services, retriever: Retriever) -> None:
        self._services = services
        self._retriever = retriever
        self._facets = Facets(services)
        self._model: tuple[object, ChatModel] | None = None

    async def run(self, question: Question, settings: Settings, stop: asyncio.Event) -> AsyncIterator[Event]:
        """Every event but `start`. Setting `stop`, or closing the iterator, ends the run and its spending."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        run = Run(self._retriever, question, settings, events.put_nowait)
        work = asyncio.create_task(self._execute(run, question, settings))
        work.add_done_callback(lambda _: events.put_nowait(None))
        stopping = asyncio.create_task(stop.wait())
        stopping.add_done_callback(lambda _: work.cancel())
        try:
            while event := await events.get():
                yield event
        finally:
            stopping.cancel()
        outcome = "stopped" if work.cancelled() else work.result()
        run.usage.total_ms = run.elapsed_ms
        yield Sources(sources=run.research.evidence.cited_in(run.answer))
        if isinstance(outcome, RagError):
            yield Error(code=outcome.code, message=outcome.message, usage=run.usage)
        else:
            yield Done(answer=run.answer, stop_reason=outcome, usage=run.usage)

    async def _execute(self, run: Run, question: Question, settings: Settings) -> StopReason | RagError:
        facets = asyncio.create_task(self._describe_metadata(question, settings))
        try:
            async with asyncio.timeout_at(run.ends_at):
                return await run.execute(await self._chat_model(settings), facets)
        except TimeoutError:
            return "deadline" if run.answer else UnavailableError("Time ran out before an answer.", code="deadline")
        except Exception as error:
            log_failure("The run failed", error)
            return named(error)
        finally:
            facets.cancel()

    async def _chat_model(self, settings: Settings) -> ChatModel:
        endpoint = await asyncio.to_thread(lambda: self._services.providers.chat())
        identity = (asyncio.get_running_loop(), endpoint, settings.chat_model)
        if not self._model or self._model[0] != identity:
            self._model = identity, ChatModel(endpoint, settings.chat_model)
        return self._model[1]

    async def _describe_metadata(self, question: Question, settings: Settings) -> Sequence[Facet]:
        if question.mode == "standard" or not settings.enable_metadata_extraction:
            return ()

        def load() -> Sequence[Facet]:
            spec = self._retriever.active_index()
            return self._facets.within(spec, question.libraries, question.filters) if spec else ()

        try:
            # Not wait_for, which on Python 3.11 can swallow the cancellation that stops a run.
            async with asyncio.timeout(_FACETS_WAIT_SECONDS):
                return await asyncio.to_thread(load)
        except Exception as error:
            log_failure("Going on without metadata values", error)
            return ()

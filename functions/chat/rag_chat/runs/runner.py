"""Runs go on in tasks of their own, so that a turn is saved whether or not anyone is still listening."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, field

from rag_chat.agent.events import Content, Done, Error, Event
from rag_chat.agent.loop import Agent
from rag_chat.agent.question import Question
from rag_chat.conversations.turn import Recorder, Turn
from rag_chat.runs.metrics import report
from rag_chat.runs.stopping import StopFlags
from rag_core.observability import log_failure
from rag_core.services import Services
from rag_core.settings import Settings

SHUTDOWN_SECONDS = 3


@dataclass(eq=False)
class LiveRun:
    owner: str
    question: Question
    settings: Settings
    # Complete once the last event has been heard.
    turn: Turn
    # When the request arrived, on the monotonic clock.
    asked_at: float
    # A run that is not saved has no stop flag either: it is stopped by hanging up.
    save: Callable[[Turn], Awaitable[None]] | None = None
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    _events: asyncio.Queue[Event] = field(default_factory=asyncio.Queue)

    def say(self, event: Event) -> None:
        self._events.put_nowait(event)

    async def hear(self, patience: float | None) -> list[Event]:
        """Every event not yet heard; none if there was silence for that many seconds."""
        try:
            async with asyncio.timeout(patience):
                heard = [await self._events.get()]
        except TimeoutError:
            return []
        return heard + [self._events.get_nowait() for _ in range(self._events.qsize())]

    async def outcome(self) -> Done | Error:
        while True:
            if isinstance(last := (await self.hear(None))[-1], Done | Error):
                return last


class Runner:
    def __init__(self, services: Services, agent: Agent, flags: StopFlags) -> None:
        self._services = services
        self._agent = agent
        self._flags = flags
        self._running: dict[LiveRun, asyncio.Task[None]] = {}

    def start(self, run: LiveRun) -> asyncio.Task[None]:
        task = self._running[run] = asyncio.create_task(self._drive(run))
        task.add_done_callback(lambda _: self._running.pop(run))
        return task

    async def shut_down(self) -> None:
        """Stop every run, and give it a moment to save what it has."""
        for run in self._running:
            run.stop.set()
        if self._running:
            await asyncio.wait(self._running.values(), timeout=SHUTDOWN_SECONDS)

    async def _drive(self, run: LiveRun) -> None:
        recorder = Recorder(run.turn)
        last: Done | Error = Error(code="internal_error", message="The run ended unexpectedly.")
        first_token_ms = None
        try:
            with self._flags.watching(run.owner, run.turn.message_id, run.stop) if run.save else nullcontext():
                async for event in self._agent.run(run.question, run.settings, run.stop):
                    if isinstance(event, Done | Error):
                        last = event
                        continue
                    if first_token_ms is None and isinstance(event, Content):
                        first_token_ms = (time.monotonic() - run.asked_at) * 1_000
                    recorder.record(event)
                    run.say(event)
        except Exception as error:
            log_failure("The agent failed", error, message_id=run.turn.message_id)
        recorder.record(last)
        if not await _saved(run) and isinstance(last, Done):
            last = Error(code="not_saved", message="The answer is complete, but could not be saved.", usage=last.usage)
            recorder.record(last)
        try:
            report(self._services.environment, run.turn, run.owner, first_token_ms)
        finally:
            run.say(last)


async def _saved(run: LiveRun) -> bool:
    try:
        if run.save:
            await run.save(run.turn)
    except Exception as error:
        log_failure("Cannot save the turn", error, message_id=run.turn.message_id)
        return False
    return True

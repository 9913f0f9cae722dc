"""A run's events on the wire, with `start`, keep-alive comments and `html` added."""

import asyncio
import time
from collections.abc import AsyncIterator

from rag_chat.agent.events import Content, Done, Error, Event, Read, Reset, SearchResult, Sources, Start
from rag_chat.api import sse
from rag_chat.rendering.stream import Html, HtmlStream
from rag_chat.runs.runner import LiveRun

# Text that arrives in many small pieces is rendered at most this often, and a pause this long shows all of it.
RENDER_EVERY_SECONDS = 0.04
CATCH_UP_SECONDS = 0.2


async def frames(start: Start, run: LiveRun, *, with_html: bool) -> AsyncIterator[str]:
    yield _frame(start)
    html = _Pacer() if with_html else None
    while True:
        is_behind = html is not None and html.stream.is_behind
        heard = await run.hear(CATCH_UP_SECONDS if is_behind else sse.KEEP_ALIVE_SECONDS)
        text = ""
        for event in heard:
            text += (await html.before(event) if html else "") + _frame(event)
        if heard or not is_behind:
            yield text or sse.KEEP_ALIVE
        if heard and isinstance(heard[-1], Done | Error):
            return
        if html and (update := await html.update(is_idle=not heard)):
            yield update


class _Pacer:
    def __init__(self) -> None:
        self.stream = HtmlStream()
        self._next_render = 0.0
        self._is_complete = True

    async def before(self, event: Event) -> str:
        match event:
            case Content():
                self.stream.add(event.text)
                self._is_complete = False
            case Reset():
                self.stream.reset()
            case SearchResult() | Read():
                self.stream.allow(passage.n for passage in event.passages)
            case Sources() | Done() | Error() if not self._is_complete:
                self._is_complete = True
                return _frame(await asyncio.to_thread(self.stream.finish))
        return ""

    async def update(self, *, is_idle: bool) -> str:
        is_due = self.stream.is_behind if is_idle else self.stream.is_due and time.monotonic() >= self._next_render
        if not is_due:
            return ""
        update = await asyncio.to_thread(self.stream.update)
        self._next_render = time.monotonic() + RENDER_EVERY_SECONDS
        return _frame(update)


def _frame(event: Event | Html | None) -> str:
    return sse.frame(event.model_dump_json(), event.type) if event else ""

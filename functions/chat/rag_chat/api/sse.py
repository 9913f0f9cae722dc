"""Server-sent events."""

from collections.abc import AsyncIterator, Callable

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

KEEP_ALIVE = ": keep-alive\n\n"
KEEP_ALIVE_SECONDS = 10.0
# JSON allows these raw, but clients that use Python's splitlines or its like would break the line there.
_LINE_BREAKS = {0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}


def frame(data: str, event: str | None = None) -> str:
    name = f"event: {event}\n" if event else ""
    return f"{name}data: {data.translate(_LINE_BREAKS)}\n\n"


class EventStream(StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, frames: AsyncIterator[str], on_close: Callable[[], None] | None = None) -> None:
        super().__init__(frames, headers={"X-Accel-Buffering": "no"})
        self._on_close = on_close

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            if self._on_close:
                self._on_close()

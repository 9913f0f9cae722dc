"""Stop flags. They lie in the table, since the stop request usually reaches another process than the run."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context

from rag_core.errors import NotFoundError
from rag_core.observability import log_failure
from rag_core.services import Services
from rag_core.table import ConditionFailedError

RUN_FORMAT = 1
POLL_SECONDS = 0.5
_KEPT_SECONDS = 24 * 3_600
_SK = "run"


class StopFlags:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._watched: dict[str, asyncio.Event] = {}
        self._poller: asyncio.Task[None] | None = None

    def register(self, owner: str, message_id: str) -> None:
        """Blocking."""
        expiry = int(time.time()) + _KEPT_SECONDS
        self._services.table.put({"pk": _pk(owner, message_id), "sk": _SK, "format": RUN_FORMAT, "expires_at": expiry})

    async def request(self, owner: str, message_id: str) -> None:
        if stop := self._watched.get(pk := _pk(owner, message_id)):
            stop.set()
        else:
            await asyncio.to_thread(self._raise_flag, pk)

    @contextmanager
    def watching(self, owner: str, message_id: str, stop: asyncio.Event) -> Iterator[None]:
        """Set `stop` once the run's flag is raised."""
        self._watched[pk := _pk(owner, message_id)] = stop
        if self._poller is None:
            # It serves every run, so it takes no run's request id.
            self._poller = asyncio.create_task(self._poll(), context=Context())
        try:
            yield
        finally:
            del self._watched[pk]
            if not self._watched and self._poller:
                self._poller.cancel()
                self._poller = None

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                raised = await asyncio.to_thread(self._raised, list(self._watched))
            except Exception as error:
                log_failure("Cannot read stop flags", error)
                continue
            for pk in raised & self._watched.keys():
                self._watched[pk].set()

    def _raised(self, pks: list[str]) -> set[str]:
        items = self._services.table.get_many([(pk, _SK) for pk in pks])
        return {item["pk"] for item in items if item.get("stop_requested")}

    def _raise_flag(self, pk: str) -> None:
        try:
            self._services.table.update(
                pk, _SK, "SET stop_requested = :yes", "expires_at > :now", yes=True, now=int(time.time())
            )
        except ConditionFailedError:
            raise NotFoundError("There is no such run.") from None


def _pk(owner: str, message_id: str) -> str:
    return f"run#{owner}#{message_id}"

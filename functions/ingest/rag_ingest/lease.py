"""The right to change one document's record, which lapses if its holder dies."""

import threading
import uuid
from collections.abc import Callable

from botocore.exceptions import BotoCoreError, ClientError

from rag_core.catalog import Catalog
from rag_core.records import Document
from rag_core.table import ConditionFailedError

LEASE_SECONDS = 30


class Lease:
    """Every write is conditional on still holding it, and raises ConditionFailedError otherwise."""

    def __init__(self, catalog: Catalog, document: Document, owner: str, clock: Callable[[], float]) -> None:
        self.document = document
        self._catalog = catalog
        self._owner = owner
        self._clock = clock
        self._ended = threading.Event()

    @classmethod
    def take(cls, catalog: Catalog, key: str, clock: Callable[[], float]) -> "Lease | None":
        owner = uuid.uuid4().hex
        document = catalog.acquire(key, owner, clock(), clock() + LEASE_SECONDS)
        return cls(catalog, document, owner, clock) if document else None

    def __enter__(self) -> "Lease":
        threading.Thread(target=self._keep_alive, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def save(self) -> None:
        self._catalog.save(self.document, self._owner, self._clock() + LEASE_SECONDS)

    def release(self) -> None:
        """Saves too."""
        self._ended.set()
        self._catalog.save(self.document, self._owner, None)

    def _keep_alive(self) -> None:
        while not self._ended.wait(LEASE_SECONDS / 3):
            try:
                self._catalog.renew(self.document.id, self._owner, self._clock() + LEASE_SECONDS)
            except ConditionFailedError:
                return
            except (BotoCoreError, ClientError):
                continue

"""Vectors kept by text and model, so that an edit or a retry pays only for new text.

Each slice of a generation leaves one pack beside its text: a count, that many text hashes, then their float32 vectors
(little-endian). A document's packs of every generation not yet swept are searched.
"""

import hashlib
import struct
from array import array
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from rag_core.embeddings import Vector
from rag_core.errors import NotFoundError
from rag_core.records import IndexSpec
from rag_core.services import Services
from rag_ingest.embedding_queue import EmbeddingQueue

VECTORS_FORMAT = 1
MAX_PACK_VECTORS = 120
_HASH_BYTES = 16
_COUNT = struct.Struct("<I")


class Order(NamedTuple):
    """The vectors of one slice, by the hashes of their texts."""

    hashes: list[bytes]
    known: dict[bytes, Vector]
    coming: dict[bytes, Future[Vector]]

    def cancel(self) -> None:
        """Only what has not been sent yet."""
        for future in self.coming.values():
            future.cancel()


class DocumentVectors:
    def __init__(self, services: Services, queue: EmbeddingQueue, spec: IndexSpec, document_id: str) -> None:
        self._services = services
        self._queue = queue
        self._spec = spec
        self._document_id = document_id
        model = hashlib.sha256(f"{spec.model.model_dump_json()}{spec.dimensions}".encode()).hexdigest()[:16]
        self._folder = f"vectors-v{VECTORS_FORMAT}/{model}"
        self._places: dict[bytes, tuple[str, int]] = {}
        self._pack = lru_cache(maxsize=8)(services.artifacts.get)

    def recall(self) -> None:
        """Learn which texts already have a vector, without loading the vectors."""
        artifacts = self._services.artifacts
        for path in artifacts.paths(f"{self._document_id}/"):
            if f"/{self._folder}/" not in path:
                continue
            with suppress(NotFoundError):
                head = artifacts.get(path, _COUNT.size + MAX_PACK_VECTORS * _HASH_BYTES)
                (count,) = _COUNT.unpack_from(head)
                for row in range(count):
                    at = _COUNT.size + row * _HASH_BYTES
                    offset = _COUNT.size + count * _HASH_BYTES + row * self._spec.dimensions * 4
                    self._places[head[at : at + _HASH_BYTES]] = path, offset

    def order(self, texts: Sequence[str]) -> Order:
        """Returns at once, with the missing vectors on their way."""
        hashes = [hashlib.sha256(text.encode()).digest()[:_HASH_BYTES] for text in texts]
        known = {digest: vector for digest in hashes if (vector := self._stored(digest))}
        missing = {digest: text for digest, text in zip(hashes, texts, strict=True) if digest not in known}
        coming = dict(zip(missing, self._queue.submit(self._spec, self._document_id, [*missing.values()]), strict=True))
        return Order(hashes, known, coming)

    def collect(self, order: Order, generation: str) -> list[Vector]:
        """What was paid for is stored even if a request fails."""
        failure = next(filter(None, (future.exception() for future in order.coming.values())), None)
        self.keep(order, generation)
        if failure:
            raise failure
        return [order.known[digest] for digest in order.hashes]

    def keep(self, order: Order, generation: str) -> None:
        """Cancel the requests that have not begun, and store what the others bring."""
        order.cancel()
        under_way = {digest: future for digest, future in order.coming.items() if not future.cancelled()}
        order.known.update({digest: future.result() for digest, future in under_way.items() if not future.exception()})
        if known := order.known:
            hashed = b"".join(known)
            path = f"{self._document_id}/{generation}/{self._folder}/{hashlib.sha256(hashed).hexdigest()[:16]}"
            self._services.artifacts.put(path, _COUNT.pack(len(known)) + hashed + b"".join(known.values()))

    def _stored(self, digest: bytes) -> Vector | None:
        if digest not in self._places:
            return None
        path, offset = self._places[digest]
        try:
            return array("f", self._pack(path)[offset : offset + self._spec.dimensions * 4])
        except NotFoundError:
            return None

"""Vectors kept by text and model, so that an edit or a retry pays only for new text.

Each slice of a generation leaves one pack beside its text: a count, that many text hashes, then their float32 vectors
(little-endian). A document's packs of every generation not yet swept are searched.
"""

import hashlib
import struct
from array import array
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import suppress
from functools import lru_cache

from rag_core.embeddings import Vector
from rag_core.errors import NotFoundError
from rag_core.records import IndexSpec
from rag_core.services import Services
from rag_core.settings import Settings

VECTORS_FORMAT = 1
MAX_PACK_VECTORS = 120
_HASH_BYTES = 16
_COUNT = struct.Struct("<I")


class DocumentVectors:
    def __init__(
        self, services: Services, settings: Settings, requests: Executor, spec: IndexSpec, document_id: str
    ) -> None:
        """`requests` runs the embeddings requests, and so bounds how many are under way."""
        self._services = services
        self._settings = settings
        self._requests = requests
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

    def of(self, texts: Sequence[str], generation: str) -> list[Vector]:
        """What was paid for is stored even if a request fails."""
        hashes = [hashlib.sha256(text.encode()).digest()[:_HASH_BYTES] for text in texts]
        known = {digest: vector for digest in hashes if (vector := self._stored(digest))}
        missing = list(
            {digest: text for digest, text in zip(hashes, texts, strict=True) if digest not in known}.items()
        )
        size = self._settings.embedding_batch_size
        batches = [dict(missing[start : start + size]) for start in range(0, len(missing), size)]
        requests = [self._requests.submit(self._embed, batch) for batch in batches]
        failure = None
        for request in requests:
            if failure and request.cancel():
                continue
            try:
                known |= request.result()
            except Exception as error:
                failure = failure or error
        if known:
            hashed = b"".join(known)
            path = f"{self._document_id}/{generation}/{self._folder}/{hashlib.sha256(hashed).hexdigest()[:16]}"
            self._services.artifacts.put(path, _COUNT.pack(len(known)) + hashed + b"".join(known.values()))
        if failure:
            raise failure
        return [known[digest] for digest in hashes]

    def _embed(self, batch: dict[bytes, str]) -> dict[bytes, Vector]:
        vectors = self._services.embedder.embed(
            list(batch.values()),
            self._spec.model,
            dimensions=self._spec.dimensions,
            timeout=self._settings.embedding_timeout_seconds,
        )
        return dict(zip(batch, vectors, strict=True))

    def _stored(self, digest: bytes) -> Vector | None:
        if digest not in self._places:
            return None
        path, offset = self._places[digest]
        try:
            return array("f", self._pack(path)[offset : offset + self._spec.dimensions * 4])
        except NotFoundError:
            return None

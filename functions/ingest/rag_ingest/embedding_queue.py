"""Embeddings requests, shared by the documents under way so that each request is full."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple

from rag_core.embeddings import Embedder, EmbeddingError, Vector
from rag_core.records import IndexSpec
from rag_core.settings import Settings


class _Wanted(NamedTuple):
    spec: IndexSpec
    document_id: str
    text: str
    vector: Future[Vector]


class EmbeddingQueue:
    """Thread-safe. At most `embedding-concurrency` requests are under way."""

    def __init__(self, embedder: Embedder, settings: Settings) -> None:
        self.settings = settings
        self._embedder = embedder
        self._senders = ThreadPoolExecutor(settings.embedding_concurrency, thread_name_prefix="embed")
        self._waiting: deque[_Wanted] = deque()
        self._lock = threading.Lock()

    def submit(self, spec: IndexSpec, document_id: str, texts: Sequence[str]) -> list[Future[Vector]]:
        """A future that is cancelled before its turn costs nothing."""
        wanted = [_Wanted(spec, document_id, text, Future()) for text in texts]
        with self._lock:
            self._waiting += wanted
        for _ in range(0, len(wanted), self.settings.embedding_batch_size):
            self._senders.submit(self._send_all)
        return [each.vector for each in wanted]

    def _send_all(self) -> None:
        while batch := self._take():
            self._send(batch)

    def _take(self) -> list[_Wanted]:
        batch: list[_Wanted] = []
        with self._lock:
            while self._waiting and len(batch) < self.settings.embedding_batch_size:
                if batch and self._waiting[0].spec != batch[0].spec:
                    break
                if (wanted := self._waiting.popleft()).vector.set_running_or_notify_cancel():
                    batch.append(wanted)
        return batch

    def _send(self, batch: list[_Wanted]) -> None:
        spec, timeout = batch[0].spec, self.settings.embedding_timeout_seconds
        try:
            texts = [each.text for each in batch]
            vectors = self._embedder.embed(texts, spec.model, dimensions=spec.dimensions, timeout=timeout)
        except Exception as error:
            parts = [list(part) for _, part in groupby(batch, key=lambda each: each.document_id)]
            # A text that the provider refuses must fail its own document only.
            if isinstance(error, EmbeddingError) and error.lasting and len(parts) > 1:
                for part in parts:
                    self._send(part)
            else:
                for each in batch:
                    each.vector.set_exception(error)
        else:
            for each, vector in zip(batch, vectors, strict=True):
                each.vector.set_result(vector)

"""Bringing one leased document in line with its object."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from rag_core.artifacts import Extracted
from rag_core.documents import file_name
from rag_core.errors import NotFoundError
from rag_core.index.client import SearchError
from rag_core.observability import emit_metrics, logger
from rag_core.records import Generation, IndexState, Source, Status
from rag_core.services import Services
from rag_ingest.bucket import StoredFile, has_changed, open_file
from rag_ingest.budget import Budget
from rag_ingest.chunking.chunker import Chunk, chunk
from rag_ingest.embedding_queue import EmbeddingQueue
from rag_ingest.indexes import ensure_created, first_index
from rag_ingest.lease import Lease
from rag_ingest.parsing.pool import ParserPool
from rag_ingest.parsing.read import refuse_early
from rag_ingest.parsing.result import UnreadableError
from rag_ingest.reading import read
from rag_ingest.sweeping import sweep
from rag_ingest.writer import ChunkWriter

# How long a write takes to become searchable on Serverless, and when to conclude that it never will.
VISIBILITY_SECONDS = 10
LOST_AFTER_SECONDS = 300
# A request sent just before a worker dies may still land this much later.
STRAGGLER_SECONDS = 60
# A file this large is shown as `processing` while it is parsed.
_SLOW_FILE_BYTES = 200_000
# Only one file this large is in memory at a time.
LARGE_FILE_BYTES = 10_000_000
_large_file = threading.Lock()


class NoRoomError(Exception):
    """This process is busy with another large file."""


@dataclass(frozen=True)
class Workshop:
    """What the documents of one invocation share."""

    services: Services
    budget: Budget
    parsers: ParserPool
    embeddings: EmbeddingQueue


class Update:
    """Changes `lease.document`, saving it before any write that it must record. The caller saves the outcome."""

    def __init__(self, workshop: Workshop, lease: Lease) -> None:
        self._workshop = workshop
        self._services = workshop.services
        self._now = workshop.budget.clock
        self._lease = lease
        self._document = lease.document

    def run(self, *, force: bool) -> float | None:
        """Returns in how many seconds to go on, if the work is not finished."""
        state = self._services.catalog.index_state()
        source = None
        try:
            with open_file(self._services, self._document.key) as stored:
                if stored is None:
                    self._withdraw(None)
                    return None
                self._document.size = stored.size
                source = stored.source()
                refuse_early(file_name(self._document.key), stored.size)
                with _room_for(stored):
                    source = stored.identify(self._known_sources())
                    if not force and self._settle(source, state):
                        return None
                    return self._ingest(stored, source, state)
        except UnreadableError as error:
            self._reject(source, str(error))
            return None

    def give_up(self) -> None:
        """For a dead letter: mark the document failed, unless a later event has put it right."""
        document = self._document
        with suppress(Exception), open_file(self._services, document.key) as stored:
            if stored is None:
                self._withdraw(None)
                return
            present = stored.source()
            for source in self._known_sources():
                unchanged = (source.etag, source.sidecar_etag) == (present.etag, present.sidecar_etag)
                if unchanged and self._settle(source, self._services.catalog.index_state()):
                    return
        if document.status != "failed" or document.rejected:
            cause = self._passing_fault() or "The worker crashed or timed out."
            self._mark("failed", f"Gave up after repeated attempts. {cause}")
            emit_metrics(self._services.environment, "ingest", counts={"DocumentsFailed": 1})

    def note_passing_fault(self, cause: str) -> None:
        """The old version stays searchable."""
        self._mark("processing", cause)

    def _reject(self, source: Source | None, cause: str) -> None:
        document = self._document
        if source and document.live and document.live.source.digest == source.digest:
            # The same file was read before, so what is searchable is not stale.
            self._mark("failed", f"Could not be read again, so its earlier reading stays searchable. {cause}")
        else:
            self._withdraw("failed", cause)
            document.rejected = source
        # So that whoever asked for a retry can tell that it has happened.
        document.updated_at = self._now()
        logger.info("Unreadable", document_id=document.id)
        emit_metrics(self._services.environment, "ingest", counts={"DocumentsFailed": 1})

    def _passing_fault(self) -> str | None:
        return self._document.error if self._document.status == "processing" else None

    def _known_sources(self) -> list[Source]:
        document = self._document
        sources = [generation.source for generation in (document.pending, document.live) if generation]
        return [source for source in (*sources, document.rejected) if source and source.digest]

    def _settle(self, source: Source, state: IndexState | None) -> bool:
        """True if the source has been dealt with already, and is not being read again."""
        document = self._document
        if document.rejected and _same(document.rejected, source):
            document.rejected = source
            return True
        live = document.live
        if not (live and state and _same(live.source, source) and live.fills(state)):
            return False
        if document.pending and _same(document.pending.source, source):
            return False
        live.source = source
        self._retire_pending()
        self._mark("ready")
        return True

    def _ingest(self, stored: StoredFile, source: Source, state: IndexState | None) -> float | None:
        document = self._document
        pending = document.pending
        if pending and state and _same(pending.source, source) and pending.indexes == state.names:
            pending.source = source
            wrote_all = pending.written == pending.chunks or self._resume(stored, pending, state)
        else:
            wrote_all = self._begin(stored, state)
        assert document.pending
        return self._publish(document.pending, stored) if wrote_all else 0

    def _begin(self, stored: StoredFile, state: IndexState | None) -> bool:
        document = self._document
        if stored.size > _SLOW_FILE_BYTES:
            self._mark("processing", self._passing_fault())
            self._lease.save()
        reading = read(self._workshop.parsers, document.key, stored)
        state = state or first_index(self._services)
        # Before retiring an abandoned generation, whose vectors the new one can use.
        sweep(self._services, document, self._now())
        self._retire_pending()
        document.pending = reading.generation
        document.pending.indexes = state.names
        return self._write(state, reading.extracted, reading.chunks, is_new=True)

    def _resume(self, stored: StoredFile, pending: Generation, state: IndexState) -> bool:
        try:
            extracted = self._services.artifacts.text(self._document.id, pending.id)
        except NotFoundError:
            return self._begin(stored, state)
        return self._write(state, extracted, chunk(extracted), is_new=False)

    def _write(self, state: IndexState, extracted: Extracted, chunks: list[Chunk], *, is_new: bool) -> bool:
        """False if it stopped short."""
        workshop, document, generation = self._workshop, self._document, self._document.pending
        assert generation
        others_busy_until = generation.busy_until
        generation.busy_until = max(others_busy_until, workshop.budget.ends_at + STRAGGLER_SECONDS)
        self._mark("processing", self._passing_fault())
        self._lease.save()
        with closing(ChunkWriter(self._services, workshop.embeddings, state, document, extracted.text)) as writer:
            writer.start(chunks, recall=not is_new or len(document.footprints()) > 1)
            if is_new:
                self._services.artifacts.put_text(document.id, generation.id, extracted)
            ensure_created(self._services, state)
            while True:
                writer.write_slice()
                if generation.written == generation.chunks or not workshop.budget.can_write_more:
                    break
                # A delete or an overwrite should not wait for a long document that no longer exists.
                if has_changed(self._services, document.key, generation.source):
                    break
                self._lease.save()
        # Every write of ours has been answered.
        generation.busy_until = others_busy_until
        generation.written_at = self._now()
        document.error = None
        return generation.written == generation.chunks

    def _publish(self, generation: Generation, stored: StoredFile) -> float | None:
        index, document = self._services.index, self._document
        age = self._now() - (generation.written_at or 0)
        if index.is_serverless and age < VISIBILITY_SECONDS:
            return VISIBILITY_SECONDS - age
        try:
            if any(index.count(name, generation.id) < generation.chunks for name in generation.indexes):
                if age < LOST_AFTER_SECONDS:
                    return min(1 + age / 2, VISIBILITY_SECONDS)
                raise SearchError("Chunks that were written never became searchable.")
        except SearchError:
            generation.written = 0
            raise
        former = document.live
        document.retired += [former.footprint()] if former else []
        document.live, document.pending = generation, None
        self._mark("ready")
        logger.info("Published", document_id=document.id, generation=generation.id, chunks=generation.chunks)
        # A file that is only read again may be years old.
        is_change = not former or former.source.etag != generation.source.etag
        emit_metrics(
            self._services.environment,
            "ingest",
            counts={"DocumentsIndexed": 1, "ChunksIndexed": generation.chunks},
            milliseconds={"IngestionLag": (self._now() - stored.modified_at) * 1_000} if is_change else None,
        )
        return None

    def _withdraw(self, status: Status | None, error: str | None = None) -> None:
        document = self._document
        self._retire_pending()
        document.retired += [document.live.footprint()] if document.live else []
        document.live = None
        self._mark(status, error)

    def _retire_pending(self) -> None:
        document = self._document
        document.retired += [document.pending.footprint()] if document.pending else []
        document.pending = None

    def _mark(self, status: Status | None, error: str | None = None) -> None:
        document = self._document
        if (document.status, document.error) != (status, error):
            document.updated_at = self._now()
        document.status, document.error, document.rejected = status, error and error[:1_000], None


@contextmanager
def _room_for(stored: StoredFile) -> Iterator[None]:
    is_large = stored.size > LARGE_FILE_BYTES
    if is_large and not _large_file.acquire(blocking=False):
        raise NoRoomError
    try:
        yield
    finally:
        if is_large:
            _large_file.release()


def _same(known: Source, present: Source) -> bool:
    return (known.digest, known.pipeline) == (present.digest, present.pipeline)

"""Handling a batch of SQS messages, several documents at once."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from rag_core.documents import document_id
from rag_core.observability import emit_metrics, log_failure, logger
from rag_core.services import Services
from rag_core.work_queue import Visit
from rag_ingest.budget import Budget
from rag_ingest.embedding_queue import EmbeddingQueue
from rag_ingest.messages import visits_in
from rag_ingest.parsing.pool import ParserPool
from rag_ingest.pipeline import give_up, visit_key
from rag_ingest.update import Workshop

# A whole batch, since a file mostly waits for the embedder. Parsers take memory and a core each.
FILES_AT_ONCE = 10
PARSERS = 4
# Files that set off together share the interpreter, and the embedder would stand idle until all had been read.
# Small ones do, so as to share a request.
_HEAD_START_SECONDS = 0.02
_FILLS_A_REQUEST_BYTES = 10_000

Record = Mapping[str, Any]


class Worker:
    """Thread-safe, and kept across invocations for its parser processes."""

    def __init__(self, services: Services, parsers: ParserPool | None = None) -> None:
        self._services = services
        self._parsers = parsers or ParserPool(PARSERS)
        self._embeddings: EmbeddingQueue | None = None
        # Keys whose chunks become searchable at the given time. Their messages wait behind any backlog, during
        # which written but unpublished chunks would crowd searches, so the next batch publishes them.
        self._ripening: dict[str, float] = {}

    def close(self) -> None:
        self._parsers.close()

    def handle(self, records: Sequence[Record], budget: Budget) -> list[str]:
        """Returns the ids of the messages that should come again."""
        workshop = Workshop(self._services, budget, self._parsers, self._embedding_queue())
        # Events for one key in one batch make one visit, which would otherwise wait for its own lease.
        work: dict[tuple[str, bool], tuple[Visit, list[Record]]] = {}
        for record in records:
            is_dead = record.get("eventSourceARN") == self._services.environment.dead_letter_queue_arn
            for visit in self._visits(record):
                first, sharing = work.setdefault((visit.key, is_dead), (visit, []))
                first.force |= visit.force
                first.hops, first.waits = min(first.hops, visit.hops), min(first.waits, visit.waits)
                sharing.append(record)
        for key, ripe_at in list(self._ripening.items()):
            if ripe_at <= budget.clock() and self._ripening.pop(key, 0):
                work.setdefault((key, False), (Visit(key=key, hops=1), []))
        outcomes: list[tuple[Future[bool], list[Record]]] = []
        with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
            # The largest first, so that the batch does not end by waiting for one long file.
            for (_, is_dead), (visit, sharing) in sorted(work.items(), key=lambda entry: -entry[1][0].size):
                done = pool.submit(copy_context().run, self._attempt, workshop, visit, is_dead)
                outcomes.append((done, sharing))
                if visit.size > _FILLS_A_REQUEST_BYTES:
                    wait([done], _HEAD_START_SECONDS)
        failed = {record["messageId"]: record for done, sharing in outcomes if not done.result() for record in sharing}
        for record in failed.values():
            self._back_off(record)
        return list(failed)

    def _embedding_queue(self) -> EmbeddingQueue:
        """One for the process, so that batches handled side by side share its limit."""
        settings = self._services.settings.current()
        if not self._embeddings or self._embeddings.settings != settings:
            self._embeddings = EmbeddingQueue(self._services.embedder, settings)
        return self._embeddings

    def _visits(self, record: Record) -> list[Visit]:
        try:
            return visits_in(record["body"], self._services.environment.documents_bucket)
        except ValueError:
            logger.warning("Dropping a message of no known shape", message_id=record["messageId"])
            return []

    def _attempt(self, workshop: Workshop, visit: Visit, is_dead: bool) -> bool:
        try:
            if is_dead:
                give_up(workshop, visit)
            elif (ripe_at := visit_key(workshop, visit)) and not visit.hops:
                self._ripening[visit.key] = ripe_at
        except Exception as error:
            log_failure("Will retry", error, document_id=document_id(visit.key))
            emit_metrics(self._services.environment, "ingest", counts={"Retries": 1})
            return False
        if is_dead:
            logger.error("Dead letter", document_id=document_id(visit.key))
            emit_metrics(self._services.environment, "ingest", counts={"DeadLetters": 1})
        return True

    def _back_off(self, record: Record) -> None:
        """Sooner than the queue's visibility timeout, which is sized for a crash."""
        receives = min(int(record.get("attributes", {}).get("ApproximateReceiveCount", 1)), 12)
        first, longest = (1, 30) if self._services.environment.is_local else (5, 900)
        with suppress(BotoCoreError, ClientError):
            delay = min(first * 2 ** (receives - 1), longest)
            self._services.queue.retry_in(record["receiptHandle"], record["eventSourceARN"], delay)

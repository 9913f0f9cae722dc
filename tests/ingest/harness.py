"""The real worker, with the test in charge of the clock and of which message arrives when."""

import json
import time
import uuid
from urllib.parse import quote_plus

from rag_core.index.schema import chunk_id
from rag_ingest.budget import Budget


class Harness:
    def __init__(self, stack):
        self.stack = stack
        self.now = time.time()
        # (when it is due, body)
        self.messages = []
        stack.services.queue.send = lambda visit, delay=0: self.messages.append(
            (self.now + delay, visit.model_dump_json())
        )
        stack.services.queue.retry_in = lambda *_: None

    def event(self, key):
        record = {"s3": {"bucket": {"name": self.stack.bucket}, "object": {"key": quote_plus(key, safe="/")}}}
        return json.dumps({"Records": [record]})

    def put(self, key, content):
        self.stack.put(key, content)
        self.messages.append((self.now, self.event(key)))

    def delete(self, key):
        self.stack.delete(key)
        self.messages.append((self.now, self.event(key)))

    def handle(self, *bodies, seconds=600, dead=False):
        """Returns the bodies that failed."""
        arn = self.stack.services.environment.dead_letter_queue_arn if dead else "arn:aws:sqs:us-east-1:1:queue"
        records = [
            {"messageId": uuid.uuid4().hex, "receiptHandle": "", "eventSourceARN": arn, "body": b} for b in bodies
        ]
        failed = self.stack.worker.handle(records, Budget(seconds, lambda: self.now))
        return [record["body"] for record in records if record["messageId"] in failed]

    def step(self, at=None):
        """Deliver one message, by default the one that is due first. Returns whether it succeeded."""
        due, body = self.messages.pop(self.messages.index(min(self.messages)) if at is None else at)
        self.now = max(self.now, due)
        # As in SQS, it is still in the queue if the worker dies.
        self.messages.append(again := (self.now + 60, body))
        if self.handle(body):
            return False
        self.messages.remove(again)
        return True

    def settle(self):
        for _ in range(300):
            if not self.messages:
                return
            self.step()
        raise AssertionError("the queue never emptied")

    def chunk_ids(self):
        """Everything in the index, live or not."""
        services = self.stack.services
        if not (state := services.catalog.index_state()):
            return set()
        services.index._client.indices.refresh(index=state.active.name)
        (reply,) = services.index.search(state.active.name, [{"size": 10_000, "_source": False}])
        return {hit["_id"] for hit in reply["hits"]["hits"]}

    def assert_nothing_is_left_over(self):
        documents = list(self.stack.services.catalog.all_documents())
        assert [d.key for d in documents if d.pending or d.retired or d.status is None] == []
        live = [(d.id, d.live) for d in documents if d.live]
        assert self.chunk_ids() == {chunk_id(id, g.id, n) for id, g in live for n in range(g.chunks)}
        folders = {tuple(path.split("/")[:2]) for path in self.stack.services.artifacts.paths("")}
        assert folders == {(id, generation.id) for id, generation in live}


def sections(marker, count=5):
    """A document of that many chunks, each holding the marker."""
    return "\n\n".join(f"## Part {n}\n\ncommon {marker} text number {n}" for n in range(count))

"""One stack of its own on moto and OpenSearch, with the real ingest worker fed from its queue."""

import threading
import time
import uuid
from contextlib import contextmanager

from rag_chat.search.retriever import Retriever, SearchRequest
from rag_cli.local.resources import create_resources
from rag_core.documents import document_id
from rag_core.environment import Environment
from rag_core.services import Services
from rag_ingest.budget import Budget
from rag_ingest.worker import Worker


class Stack:
    def __init__(self, aws_url, opensearch_url, model, parsers=None, session=None, **variables):
        """`self.variables` is the whole environment, for a process that should use this stack."""
        self.model = model
        self.variables = (
            create_resources(aws_url, f"test-{uuid.uuid4().hex[:10]}")
            | model.environment()
            | {
                "OPENSEARCH_ENDPOINT": opensearch_url,
                "OPENSEARCH_SERVICE": "none",
                "VECTOR_ENGINE": "exact",
                "SETTINGS_TTL_SECONDS": "0",
            }
            | variables
        )
        self._session = session
        self.services = self.services_with()
        self.bucket = self.services.environment.documents_bucket
        self.worker = Worker(self.services, parsers)
        self.retriever = Retriever(self.services)

    def services_with(self, **variables):
        return Services(Environment.load(self.variables | variables), self._session)

    def configure(self, **settings):
        for name, value in settings.items():
            self.services.settings.set(name.replace("_", "-"), str(value))

    def put(self, key, content):
        body = content.encode() if isinstance(content, str) else content
        self.services.s3.put_object(Bucket=self.bucket, Key=key, Body=body)

    def delete(self, key):
        self.services.s3.delete_object(Bucket=self.bucket, Key=key)

    def ingest(self, files):
        """Upload {key: content} and handle the events."""
        for key, content in files.items():
            self.put(key, content)
        self.drain()

    def receive(self, url=None):
        """The queue's visible messages, as Lambda would hand them over."""
        url = url or self.services.environment.queue_url
        reply = self.services.sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, AttributeNames=["All"])
        arn_prefix = self.services.environment.dead_letter_queue_arn.rpartition(":")[0]
        return [
            {
                "messageId": message["MessageId"],
                "receiptHandle": message["ReceiptHandle"],
                "body": message["Body"],
                "attributes": message["Attributes"],
                "eventSourceARN": f"{arn_prefix}:{url.rpartition('/')[2]}",
            }
            for message in reply.get("Messages", [])
        ]

    def work_once(self, seconds=600, url=None):
        """Handle one batch. Returns how many messages it had."""
        url = url or self.services.environment.queue_url
        if records := self.receive(url):
            failed = self.worker.handle(records, Budget(seconds))
            done = [r for r in records if r["messageId"] not in failed]
            if entries := [{"Id": str(n), "ReceiptHandle": r["receiptHandle"]} for n, r in enumerate(done)]:
                self.services.sqs.delete_message_batch(QueueUrl=url, Entries=entries)
        return len(records)

    def drain(self):
        """Handle messages until none is visible; delayed ones stay."""
        while self.work_once():
            pass

    @contextmanager
    def ingesting(self):
        """Keep handling messages in the background, as Lambda does."""
        ended = threading.Event()

        def work():
            while not ended.is_set():
                if not self.work_once():
                    ended.wait(0.1)

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        try:
            yield self
        finally:
            ended.set()
            thread.join()

    def document(self, key):
        return self.services.catalog.get(document_id(key))

    def search(self, query, libraries=None, filters=None, top_n=None):
        request = SearchRequest(query, libraries or self.services.catalog.libraries(), filters or {}, top_n)
        return self.retriever.search([request], self.services.settings.current())[0].passages

    def close(self):
        state = self.services.catalog.index_state()
        for name in [*state.names, *state.former] if state else []:
            self.services.index.drop(name)


def wait_until(condition, seconds=30, pause=0.05):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(pause)
    return value

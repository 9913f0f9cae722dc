"""Does for the ingest handler what Lambda's SQS event source does:  ingest_worker HEALTH_URL...

Messages stay in the queue until each of those addresses answers, so a part that is starting costs them no retry.
"""

import sys
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rag_cli.local import loopback
from rag_cli.local.aws import REGION
from rag_cli.local.resources import declared_resources, local_client
from rag_core.environment import Environment
from rag_core.observability import log_failure

# Each stands for one Lambda instance, so a long file holds up only the batch that it is in.
INSTANCES = 4
_RETRY_SECONDS = 15

Handler = Callable[[Any, Any], Any]


@dataclass
class Context:
    deadline: float
    aws_request_id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def get_remaining_time_in_millis(self) -> int:
        return max(0, int((self.deadline - time.monotonic()) * 1000))


class EventSource:
    def __init__(self, sqs: Any, queue_url: str, handler: Handler) -> None:
        self._sqs = sqs
        self._queue_url = queue_url
        self._handler = handler
        *_, account, name = queue_url.split("/")
        self._arn = f"arn:aws:sqs:{REGION}:{account}:{name}"

    def deliver(self, wait_seconds: int = 2) -> None:
        """Receive one batch, invoke the handler, and delete the messages that it did not report as failed."""
        messages = self._sqs.receive_message(
            QueueUrl=self._queue_url,
            MaxNumberOfMessages=10,
            WaitTimeSeconds=wait_seconds,
            MessageSystemAttributeNames=["All"],
        ).get("Messages")
        if not messages:
            return
        entries = [{"Id": message["MessageId"], "ReceiptHandle": message["ReceiptHandle"]} for message in messages]
        context = Context(time.monotonic() + declared_resources()["IngestFunction"]["Timeout"])
        try:
            reply = self._handler({"Records": [self._record(message) for message in messages]}, context)
        except Exception:
            # On AWS they would stay hidden for the queue's whole visibility timeout, an hour.
            soon = [entry | {"VisibilityTimeout": _RETRY_SECONDS} for entry in entries]
            self._sqs.change_message_visibility_batch(QueueUrl=self._queue_url, Entries=soon)
            raise
        failed = {failure["itemIdentifier"] for failure in reply["batchItemFailures"]}
        if done := [entry for entry in entries if entry["Id"] not in failed]:
            self._sqs.delete_message_batch(QueueUrl=self._queue_url, Entries=done)

    def _record(self, message: dict[str, Any]) -> dict[str, Any]:
        return {
            "messageId": message["MessageId"],
            "receiptHandle": message["ReceiptHandle"],
            "body": message["Body"],
            "attributes": message["Attributes"],
            "messageAttributes": {},
            "md5OfBody": message["MD5OfBody"],
            "eventSource": "aws:sqs",
            "eventSourceARN": self._arn,
            "awsRegion": REGION,
        }


def _poll(source: EventSource, health_urls: Sequence[str]) -> None:
    while True:
        try:
            if all(map(loopback.answers, health_urls)):
                source.deliver()
            else:
                time.sleep(0.2)
        except Exception as error:
            log_failure("A batch failed", error)
            time.sleep(1)


def main(*health_urls: str) -> None:
    from rag_ingest.handler import handler

    environment = Environment.load()
    sqs = local_client("sqs", environment.local_aws_url)
    dead_letters = f"{environment.queue_url.rpartition('/')[0]}/{environment.dead_letter_queue_arn.rpartition(':')[2]}"
    source = EventSource(sqs, environment.queue_url, handler)
    for _ in range(INSTANCES):
        threading.Thread(target=_poll, args=(source, health_urls), daemon=True).start()
    _poll(EventSource(sqs, dead_letters, handler), health_urls)


if __name__ == "__main__":
    main(*sys.argv[1:])

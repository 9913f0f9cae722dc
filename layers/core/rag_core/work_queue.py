"""Messages that we send to the ingest queue ourselves. Like an S3 event, each only says "look at this key again"."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from pydantic import BaseModel

from rag_core.errors import UnavailableError

if TYPE_CHECKING:
    from types_boto3_sqs import SQSClient

MAX_DELAY_SECONDS = 900


class Visit(BaseModel):
    key: str
    # Read the file again even if nothing has changed.
    force: bool = False
    # Messages in this chain so far; Lambda's own loop detection is off.
    hops: int = 0
    # Times in a row that another worker held the key.
    waits: int = 0
    # In bytes, if an S3 event gave it. It only orders a batch.
    size: int = 0
    format: int = 1


class WorkQueue:
    def __init__(self, sqs: "SQSClient", url: str) -> None:
        self._sqs = sqs
        self._url = url

    def send(self, visit: Visit, delay: float = 0) -> None:
        seconds = min(max(math.ceil(delay), 0), MAX_DELAY_SECONDS)
        self._sqs.send_message(QueueUrl=self._url, MessageBody=visit.model_dump_json(), DelaySeconds=seconds)

    def send_all(self, visits: Iterable[Visit]) -> None:
        remaining = iter(visits)
        while batch := list(islice(remaining, 10)):
            reply = self._sqs.send_message_batch(
                QueueUrl=self._url,
                Entries=[{"Id": str(n), "MessageBody": visit.model_dump_json()} for n, visit in enumerate(batch)],
            )
            if failed := reply.get("Failed"):
                raise UnavailableError(f"SQS refused {len(failed)} messages: {failed[0]['Code']}.")

    def retry_in(self, receipt_handle: str, queue_arn: str, seconds: int) -> None:
        """The message may be of the dead-letter queue, whose URL differs from ours only in its name."""
        url = f"{self._url.rpartition('/')[0]}/{queue_arn.rpartition(':')[2]}"
        self._sqs.change_message_visibility(QueueUrl=url, ReceiptHandle=receipt_handle, VisibilityTimeout=seconds)

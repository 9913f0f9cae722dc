"""The ingest Lambda's entry point."""

import threading
from functools import cache
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from rag_core.environment import Environment
from rag_core.observability import request_scope
from rag_core.services import Services
from rag_ingest.budget import Budget
from rag_ingest.worker import Worker

_starting = threading.Lock()


@cache
def _worker() -> Worker:
    return Worker(Services(Environment.load()))


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, list[dict[str, str]]]:
    budget = Budget(context.get_remaining_time_in_millis() / 1_000)
    with _starting:
        worker = _worker()
    with request_scope(context.aws_request_id):
        failed = worker.handle(event["Records"], budget)
    return {"batchItemFailures": [{"itemIdentifier": message_id} for message_id in failed]}

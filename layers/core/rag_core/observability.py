"""The one logger, and metrics. Both carry ids, counts and timings: never questions, documents or keys."""

import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from logging import LogRecord
from pathlib import Path

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from rag_core.environment import Environment

NAMESPACE = "AgenticRag"

logger = Logger(service=os.environ.get("POWERTOOLS_SERVICE_NAME", "agentic-rag"), stream=sys.stderr, utc=True)
_request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def _add_request_id(record: LogRecord) -> bool:
    record.request_id = _request_id.get()
    return True


logger.addFilter(_add_request_id)


@contextmanager
def request_scope(request_id: str) -> Iterator[None]:
    """Put this id on every line logged by this task, and by threads that inherit its context."""
    token = _request_id.set(request_id)
    try:
        yield
    finally:
        _request_id.reset(token)


def log_failure(message: str, error: BaseException, **ids: object) -> None:
    """Log an exception's type and place. Its text is left out, since libraries quote their input there."""
    frames = traceback.extract_tb(error.__traceback__)[-8:]
    places = [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames]
    code = getattr(error, "code", None)
    logger.error(message, extra={"cause": type(error).__name__, "code": code, "at": places, **ids})


def emit_metrics(
    environment: Environment,
    service: str,
    *,
    counts: Mapping[str, float] | None = None,
    milliseconds: Mapping[str, float] | None = None,
) -> None:
    """Write metrics at once: a streaming Lambda freezes as soon as its response ends."""
    if environment.is_local:
        return
    metrics = EphemeralMetrics(namespace=NAMESPACE, service=service)
    metrics.add_dimension("stack", environment.stack_name)
    metrics.add_metadata("request_id", _request_id.get())
    for unit, values in ((MetricUnit.Count, counts), (MetricUnit.Milliseconds, milliseconds)):
        for name, value in (values or {}).items():
            metrics.add_metric(name, unit, value)
    metrics.flush_metrics()
    sys.stdout.flush()

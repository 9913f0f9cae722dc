"""Quicker equivalents of the few places where moto spends most of its time."""

import functools
import time
from typing import Any

import moto.core.responses
import moto.sqs.models


def tune_moto() -> None:
    responses: Any = moto.core.responses
    # It inspects the whole handler class on every request.
    responses.method_names_from_class = functools.cache(responses.method_names_from_class)

    # Every send counts the queue three times over, and builds a datetime for each message that it counts.
    queue: Any = moto.sqs.models.Queue
    queue.messages = property(_available)
    queue.approximate_number_of_messages_delayed = property(lambda queue: _count_until(queue, "delayed_until"))
    queue.approximate_number_of_messages_not_visible = property(lambda queue: _count_until(queue, "visible_at"))


def _available(queue: Any) -> list[Any]:
    now = time.time() * 1000
    return [message for message in queue._messages if message.visible_at < now and message.delayed_until <= now]


def _count_until(queue: Any, moment: str) -> int:
    now = time.time() * 1000
    return len([message for message in queue._messages if getattr(message, moment) > now])

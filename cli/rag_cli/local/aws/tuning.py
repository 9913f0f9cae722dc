"""Quicker equivalents of the few places where moto spends most of its time."""

import functools
import time
from typing import Any

import moto.core.responses
import moto.dynamodb.models.dynamo_type
import moto.dynamodb.models.table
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

    # Every query sorts and measures the whole table, working out each value's type again for each comparison.
    table: Any = moto.dynamodb.models.table.Table
    table.all_items, table.sorted_items = _all_items, _sorted_items
    value: Any = moto.dynamodb.models.dynamo_type.DynamoType
    cast, size = value.cast_value.fget, value.size
    value.cast_value = property(lambda each: each.value if each.type == "S" else cast(each))
    value.size = lambda each: len(each.value.encode()) if each.type == "S" else size(each)


def _all_items(table: Any) -> list[Any]:
    if not table.range_key_attr:
        return sorted(table.items.values(), key=lambda item: item.hash_key.cast_value)
    items = (item for partition in table.items.values() for item in partition.values())
    return sorted(items, key=lambda item: (item.hash_key.cast_value, item.range_key.cast_value))


def _sorted_items(table: Any, hash_keys: list[str], range_keys: list[str | None], items: list[Any]) -> list[Any]:
    names = table._generate_attr_to_sort_by(hash_keys, range_keys)
    items.sort(key=lambda item: [item.attrs[name].cast_value for name in names])
    return items


def _available(queue: Any) -> list[Any]:
    now = time.time() * 1000
    return [message for message in queue._messages if message.visible_at < now and message.delayed_until <= now]


def _count_until(queue: Any, moment: str) -> int:
    now = time.time() * 1000
    return len([message for message in queue._messages if getattr(message, moment) > now])

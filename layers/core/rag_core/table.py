"""The one DynamoDB table, in plain Python values. Every read of an item is consistent."""

import time
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from boto3.dynamodb.types import TypeDeserializer, TypeSerializer

from rag_core.errors import ConfigurationError, UnavailableError

if TYPE_CHECKING:
    from types_boto3_dynamodb import DynamoDBClient

Item = dict[str, Any]
LISTING = "listing"
_BATCH_GET_LIMIT = 100


class ConditionFailedError(Exception):
    """The item was not in the state that the write demanded."""


def require_format(found: int, known: int, what: str) -> None:
    if found > known:
        raise ConfigurationError(
            f"{what} was stored in format {found} by a newer release; this one reads up to {known}. Upgrade.",
            code="newer_format",
        )


class Table:
    def __init__(self, client: "DynamoDBClient", name: str) -> None:
        self._client = client
        self._name = name

    def get(self, pk: str, sk: str) -> Item | None:
        reply = self._client.get_item(TableName=self._name, Key=_key(pk, sk), ConsistentRead=True)
        return _load(reply["Item"]) if "Item" in reply else None

    def get_many(self, keys: Iterable[tuple[str, str]], projection: str | None = None) -> Iterator[Item]:
        wanted: list[Any] = [_key(*key) for key in dict.fromkeys(keys)]
        options: Any = {"ConsistentRead": True} | ({"ProjectionExpression": projection} if projection else {})
        setbacks = 0
        while wanted:
            batch, wanted = wanted[:_BATCH_GET_LIMIT], wanted[_BATCH_GET_LIMIT:]
            reply = self._client.batch_get_item(RequestItems={self._name: options | {"Keys": batch}})
            yield from map(_load, reply["Responses"].get(self._name, []))
            if unread := reply.get("UnprocessedKeys", {}).get(self._name):
                if (setbacks := setbacks + 1) > 6:
                    raise UnavailableError("DynamoDB is throttling reads.")
                time.sleep(0.02 * 2**setbacks)
                wanted += unread["Keys"]

    def put(self, item: Item, condition: str | None = None, **values: Any) -> None:
        """In expressions here and below, `:name` stands for the keyword argument `name`."""
        self._write(self._client.put_item, condition, values, Item=_dump(item))

    def update(self, pk: str, sk: str, expression: str, condition: str | None = None, **values: Any) -> Item:
        request = {"Key": _key(pk, sk), "UpdateExpression": expression, "ReturnValues": "ALL_NEW"}
        return _load(self._write(self._client.update_item, condition, values, **request)["Attributes"])

    def delete(self, pk: str, sk: str, condition: str | None = None, **values: Any) -> None:
        self._write(self._client.delete_item, condition, values, Key=_key(pk, sk))

    def query(
        self,
        condition: str,
        *,
        index: str | None = None,
        backwards: bool = False,
        page_size: int | None = None,
        after: Item | None = None,
        **values: Any,
    ) -> Iterator[Item]:
        """Lazily, so a caller that stops early reads no further page."""
        request: dict[str, Any] = {
            "TableName": self._name,
            "KeyConditionExpression": condition,
            "ExpressionAttributeValues": _placeholders(values),
            "ScanIndexForward": not backwards,
        }
        request |= {"IndexName": index} if index else {"ConsistentRead": True}
        request |= {"Limit": page_size} if page_size else {}
        request |= {"ExclusiveStartKey": _dump(after)} if after else {}
        while True:
            reply = self._client.query(**request)
            yield from map(_load, reply["Items"])
            if "LastEvaluatedKey" not in reply:
                return
            request["ExclusiveStartKey"] = reply["LastEvaluatedKey"]

    def _write(self, call: Any, condition: str | None, values: Mapping[str, Any], **request: Any) -> Any:
        request |= {"ConditionExpression": condition} if condition else {}
        request |= {"ExpressionAttributeValues": _placeholders(values)} if values else {}
        try:
            return call(TableName=self._name, **request)
        except self._client.exceptions.ConditionalCheckFailedException:
            raise ConditionFailedError from None


def _key(pk: str, sk: str) -> Item:
    return {"pk": {"S": pk}, "sk": {"S": sk}}


def _placeholders(values: Mapping[str, Any]) -> Item:
    return _dump({f":{name}": value for name, value in values.items()})


def _dump(item: Mapping[str, Any]) -> Item:
    serialize = TypeSerializer().serialize
    return {name: serialize(Decimal(repr(v)) if isinstance(v, float) else v) for name, v in item.items()}


def _load(item: Mapping[str, Any]) -> Item:
    """Top-level numbers come back as int or float, and binary as bytes."""
    loaded = {}
    for name, typed in item.items():
        value = typed["B"] if "B" in typed else TypeDeserializer().deserialize(typed)
        if isinstance(value, Decimal):
            value = int(value) if value == value.to_integral_value() else float(value)
        loaded[name] = value
    return loaded

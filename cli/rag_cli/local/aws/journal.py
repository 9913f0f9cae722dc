"""Keeps moto's objects, table items and parameters in SQLite. Rows hold them as the AWS APIs spell them."""

import inspect
import json
import sqlite3
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.dynamodb.models import dynamodb_backends
from moto.s3.models import s3_backends
from moto.ssm.models import ssm_backends

from rag_cli.local.aws import REGION
from rag_cli.local.aws.emulator import DYNAMODB, SSM, Emulator
from rag_core.errors import ConfigurationError

FORMAT_VERSION = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = FAST;
PRAGMA journal_size_limit = 16000000;
CREATE TABLE IF NOT EXISTS records (
    kind TEXT, parent TEXT, name TEXT, description TEXT NOT NULL, body BLOB, PRIMARY KEY (kind, parent, name)
);
PRAGMA user_version = {FORMAT_VERSION};
"""
# Containers come before what they contain.
_KINDS = ("bucket", "object", "table", "item", "parameter")
_CONTENTS = {"bucket": "object", "table": "item"}

Arguments = dict[str, Any]
Record = tuple[Any, bytes | None]


class Journal:
    """Notes what each request touches; `commit` then stores whatever moto holds there."""

    def __init__(self, path: Path, emulator: Emulator) -> None:
        self._database = sqlite3.connect(path, check_same_thread=False)
        if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            raise ConfigurationError(f"{path} was written by a newer agentic-rag. Upgrade, or use another data folder.")
        self._database.executescript(_SCHEMA)
        self._call = emulator.call
        self._s3: Any = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
        self._dynamodb: Any = dynamodb_backends[DEFAULT_ACCOUNT_ID][REGION]
        self._touched: set[tuple[str, str, str]] = set()
        self._restore()
        self._watch_writes()

    def commit(self) -> None:
        """If this fails (a full disk), the changes stay noted for the next commit."""
        with self._database:
            for kind, parent, name in self._touched:
                if record := getattr(self, f"_read_{kind}")(parent, name):
                    row = (kind, parent, name, json.dumps(record[0]), record[1])
                    self._database.execute("REPLACE INTO records VALUES (?, ?, ?, ?, ?)", row)
                else:
                    delete = "DELETE FROM records WHERE kind = ? AND parent = ?"
                    self._database.execute(f"{delete} AND name = ?", (kind, parent, name))
                    if kind in _CONTENTS:
                        self._database.execute(delete, (_CONTENTS[kind], name))
        self._touched.clear()

    def _restore(self) -> None:
        for kind in _KINDS:
            rows = self._database.execute("SELECT parent, name, description, body FROM records WHERE kind = ?", (kind,))
            for parent, name, description, body in rows:
                self._put_back(kind, parent, name, json.loads(description), body)

    def _put_back(self, kind: str, parent: str, name: str, description: Any, body: bytes | None) -> None:
        match kind:
            case "bucket":
                self._s3.create_bucket(name, REGION)
            case "object":
                stored = self._s3.put_object(parent, name, body, etag=description["ETag"], disable_notification=True)
                stored.set_metadata(description["Headers"], replace=True)
                stored.last_modified = datetime.fromisoformat(description["LastModified"])
            case "table":
                self._call(DYNAMODB, "CreateTable", TableName=name, BillingMode="PAY_PER_REQUEST", **description)
            case "item":
                self._dynamodb.put_item(parent, description)
            case "parameter":
                self._call(SSM, "PutParameter", Name=name, **description)

    def _watch_writes(self) -> None:
        ssm = ssm_backends[DEFAULT_ACCOUNT_ID][REGION]
        note: Callable[[Arguments], None]
        for backend, methods, note in (
            (self._s3, ("create_bucket", "delete_bucket"), partial(self._note, "bucket", "", "bucket_name")),
            (self._s3, ("put_object", "delete_object"), partial(self._note, "object", "bucket_name", "key_name")),
            (
                self._dynamodb,
                ("create_table", "update_table", "delete_table"),
                partial(self._note, "table", "", "name"),
            ),
            (self._dynamodb, ("put_item", "update_item", "delete_item"), self._note_item),
            (ssm, ("put_parameter", "delete_parameter", "delete_parameters"), self._note_parameters),
        ):
            for method in methods:
                setattr(backend, method, _after(getattr(backend, method), note))

    def _note(self, kind: str, parent_argument: str, name_argument: str, arguments: Arguments) -> None:
        self._touched.add((kind, arguments.get(parent_argument, ""), arguments[name_argument]))

    def _note_item(self, arguments: Arguments) -> None:
        table = self._dynamodb.get_table(arguments["table_name"])
        attributes = arguments.get("key") or arguments["item_attrs"]
        key = {part["AttributeName"]: attributes[part["AttributeName"]] for part in table.schema}
        self._touched.add(("item", table.name, json.dumps(key, sort_keys=True)))

    def _note_parameters(self, arguments: Arguments) -> None:
        names = arguments["names"] if "names" in arguments else [arguments["name"]]
        self._touched.update(("parameter", "", name) for name in names if "/secrets/" not in name)

    def _read_bucket(self, _: str, name: str) -> Record | None:
        return ({}, None) if name in self._s3.buckets else None

    def _read_object(self, bucket: str, key: str) -> Record | None:
        stored = self._s3.get_object(bucket, key) if bucket in self._s3.buckets else None
        if stored is None:
            return None
        description = {
            "ETag": stored.etag.strip('"'),
            "LastModified": stored.last_modified.isoformat(),
            "Headers": dict(stored.metadata),
        }
        return description, stored.value

    def _read_table(self, _: str, name: str) -> Record | None:
        if name not in self._dynamodb.tables:
            return None
        table = self._call(DYNAMODB, "DescribeTable", TableName=name)["Table"]
        description = {field: table[field] for field in ("KeySchema", "AttributeDefinitions")}
        for indexes in ("GlobalSecondaryIndexes", "LocalSecondaryIndexes"):
            if table.get(indexes):
                fields = ("IndexName", "KeySchema", "Projection")
                description[indexes] = [{field: index[field] for field in fields} for index in table[indexes]]
        return description, None

    def _read_item(self, table: str, key: str) -> Record | None:
        item = self._call(DYNAMODB, "GetItem", TableName=table, Key=json.loads(key)).get("Item")
        return (item, None) if item else None

    def _read_parameter(self, _: str, name: str) -> Record | None:
        found = self._call(SSM, "GetParameters", Names=[name], WithDecryption=True)["Parameters"]
        return ({"Value": found[0]["Value"], "Type": found[0]["Type"]}, None) if found else None


def _after(method: Callable[..., Any], note: Callable[[Arguments], None]) -> Callable[..., Any]:
    signature = inspect.signature(method)

    def watched(*args: Any, **kwargs: Any) -> Any:
        result = method(*args, **kwargs)
        note(signature.bind(*args, **kwargs).arguments)
        return result

    return watched

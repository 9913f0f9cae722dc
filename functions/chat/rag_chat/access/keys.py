"""API keys, `rag_<id>_<secret>`. Only a hash is stored; the secret is random, so a slow hash would add nothing."""

import hashlib
import hmac
import re
import secrets
import time

from pydantic import BaseModel

from rag_chat.access.caller import Caller, Grant, UnauthorizedError
from rag_core.errors import NotFoundError
from rag_core.table import LISTING, ConditionFailedError, Table, require_format

KEY_FORMAT = 1
KEY_PREFIX = "rag_"
_KEY = re.compile(KEY_PREFIX + r"(?P<id>[0-9a-f]{12})_[0-9a-f]{64}")
_SK = "key"
_LISTED = "keys"


class ApiKey(BaseModel, defer_build=True):
    id: str
    name: str
    read: Grant
    write: Grant
    created_at: float
    expires_at: float | None

    def caller(self) -> Caller:
        return Caller.granted(f"key:{self.id}", self.name, self.read, self.write)


class ApiKeys:
    def __init__(self, table: Table) -> None:
        self._table = table

    def create(self, name: str, *, read: Grant, write: Grant, expires_at: float | None = None) -> tuple[ApiKey, str]:
        """The record, and the key itself, which cannot be had again."""
        id = secrets.token_hex(6)
        key = f"{KEY_PREFIX}{id}_{secrets.token_hex(32)}"
        record = ApiKey(id=id, name=name, read=read, write=write, created_at=time.time(), expires_at=expires_at)
        item = {"pk": _pk(id), "sk": _SK, "format": KEY_FORMAT, "digest": _digest(key)}
        listed = {"list_pk": _LISTED, "list_sk": id, "summary": record.model_dump_json()}
        self._table.put(item | listed, "attribute_not_exists(pk)")
        return record, key

    def all(self) -> list[ApiKey]:
        """Oldest first, expired ones too."""
        items = self._table.query("list_pk = :listed", index=LISTING, listed=_LISTED)
        return sorted((ApiKey.model_validate_json(item["summary"]) for item in items), key=lambda key: key.created_at)

    def revoke(self, id: str) -> None:
        try:
            self._table.delete(_pk(id), _SK, "attribute_exists(pk)")
        except ConditionFailedError:
            raise NotFoundError(f"There is no key with the id {id!r}.") from None

    def verify(self, key: str) -> Caller:
        """Never cached, so that a revoked key fails at once."""
        id = id_of(key)
        item = self._table.get(_pk(id), _SK) if id else None
        if item:
            require_format(item["format"], KEY_FORMAT, "The API key")
        if not item or not hmac.compare_digest(item["digest"], _digest(key)):
            raise UnauthorizedError("The API key is unknown or has been revoked.")
        record = ApiKey.model_validate_json(item["summary"])
        if record.expires_at is not None and record.expires_at <= time.time():
            raise UnauthorizedError("The API key has expired.")
        return record.caller()


def id_of(key: str) -> str | None:
    match = _KEY.fullmatch(key)
    return match["id"] if match else None


def _pk(id: str) -> str:
    return f"key#{id}"


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()

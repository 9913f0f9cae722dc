"""The catalog: the truth about what is searchable."""

import base64
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from rag_core.documents import document_id
from rag_core.errors import InvalidInputError
from rag_core.records import Document, DocumentSummary, IndexState
from rag_core.table import LISTING, ConditionFailedError, Item, Table, require_format
from rag_core.text import clip_bytes

CATALOG_FORMAT = 1
_SK = "document"
_LISTED = "documents"
_DELETED = "deleted-documents"
_MAX_SORT_KEY_BYTES = 1_024
_HELD = "lease_owner = :owner"


class Catalog:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, id: str) -> Document | None:
        item = self._table.get(_pk(id), _SK)
        return _document(item) if item else None

    def get_many(self, ids: Iterable[str]) -> Iterator[Document]:
        items = self._table.get_many((_pk(id), _SK) for id in ids)
        return (document for item in items if (document := _document(item)))

    def live_generations(self, ids: Iterable[str]) -> dict[str, str | None]:
        live: dict[str, str | None] = dict.fromkeys(ids)
        for item in self._table.get_many([(_pk(id), _SK) for id in live], "pk, live_generation"):
            live[item["pk"].removeprefix(_pk(""))] = item.get("live_generation")
        return live

    def libraries(self) -> list[str]:
        """Every library that holds a document, found by skipping from one to the next in the listing."""
        found: dict[str, None] = {}
        start = "\x00"
        while True:
            condition = "list_pk = :listed AND list_sk >= :start"
            items = self._table.query(condition, index=LISTING, page_size=50, listed=_LISTED, start=start)
            names = [item["list_sk"].partition("/")[0] for item in islice(items, 50)]
            found |= dict.fromkeys(names)
            if len(names) < 50:
                return sorted(found)
            start = names[-1] + chr(ord("/") + 1)

    def summaries(self, library: str | None = None) -> Iterator[DocumentSummary]:
        return (_summary(item) for item in self._listing(library))

    def page(
        self, libraries: Sequence[str], cursor: str | None = None, limit: int = 100
    ) -> tuple[list[DocumentSummary], str | None]:
        """Documents of these libraries in order of key, and the cursor for the rest."""
        after = _read_cursor(cursor) if cursor else None
        resumed = after["list_sk"].partition("/")[0] if after else ""
        items = (
            item
            for library in sorted(libraries)
            if library >= resumed
            for item in self._listing(library, after if library == resumed else None, limit + 1)
        )
        page = list(islice(items, limit + 1))
        return [_summary(item) for item in page[:limit]], _cursor(page[limit - 1]) if len(page) > limit else None

    def all_documents(self) -> Iterator[Document]:
        """Also the deleted ones whose chunks are still to be swept."""
        for listing in (_LISTED, _DELETED):
            items = self._table.query("list_pk = :listing", index=LISTING, listing=listing)
            yield from self.get_many(item["pk"].removeprefix(_pk("")) for item in items)

    def acquire(self, key: str, owner: str, now: float, until: float) -> Document | None:
        """Take the key's lease and read its record; None if another worker holds it."""
        try:
            item = self._table.update(
                _pk(document_id(key)),
                _SK,
                "SET lease_owner = :owner, lease_until = :until",
                f"attribute_not_exists(lease_owner) OR lease_until < :now OR {_HELD}",
                owner=owner,
                now=now,
                until=until,
            )
        except ConditionFailedError:
            return None
        return _document(item) or Document(key=key)

    def renew(self, id: str, owner: str, until: float) -> None:
        self._table.update(_pk(id), _SK, "SET lease_until = :until", _HELD, owner=owner, until=until)

    def save(self, document: Document, owner: str, hold_until: float | None) -> None:
        """Write the record and renew or release its lease. Raises ConditionFailedError if the lease was lost."""
        summary = document.summary()
        if not summary and not document.footprints() and hold_until is None:
            self._table.delete(_pk(document.id), _SK, _HELD, owner=owner)
            return
        path = document.key.removeprefix(f"{document.library_id}/")
        item: Item = {
            "pk": _pk(document.id),
            "sk": _SK,
            "format": CATALOG_FORMAT,
            "record": document.model_dump_json(),
            "list_pk": _LISTED if summary else _DELETED,
            "list_sk": clip_bytes(f"{document.library_id}/{path}", _MAX_SORT_KEY_BYTES),
        }
        item |= {"summary": summary.model_dump_json()} if summary else {}
        item |= {"live_generation": document.live.id} if document.live else {}
        item |= {"lease_owner": owner, "lease_until": hold_until} if hold_until is not None else {}
        self._table.put(item, _HELD, owner=owner)

    def index_state(self) -> IndexState | None:
        if not (item := self._table.get("index", "index")):
            return None
        require_format(item["format"], CATALOG_FORMAT, "The index")
        return IndexState.model_validate_json(item["record"])

    def save_index_state(self, state: IndexState) -> IndexState:
        """Raises ConditionFailedError if the record changed since `state` was read."""
        saved = state.model_copy(update={"revision": state.revision + 1})
        item = {"pk": "index", "sk": "index", "format": CATALOG_FORMAT, "revision": saved.revision}
        condition = "attribute_not_exists(pk) OR revision = :read"
        self._table.put(item | {"record": saved.model_dump_json()}, condition, read=state.revision)
        return saved

    def _listing(self, library: str | None, after: Item | None = None, page_size: int | None = None) -> Iterator[Item]:
        if library is None:
            return self._table.query("list_pk = :listed", index=LISTING, listed=_LISTED)
        condition = "list_pk = :listed AND begins_with(list_sk, :prefix)"
        return self._table.query(
            condition, index=LISTING, after=after, page_size=page_size, listed=_LISTED, prefix=f"{library}/"
        )


def _pk(id: str) -> str:
    return f"doc#{id}"


def _document(item: Item) -> Document | None:
    if "record" not in item:
        return None
    require_format(item["format"], CATALOG_FORMAT, "A document's record")
    return Document.model_validate_json(item["record"])


def _summary(item: Item) -> DocumentSummary:
    return DocumentSummary.model_validate_json(item["summary"])


def _cursor(item: Item) -> str:
    return base64.urlsafe_b64encode(json.dumps([item["pk"], item["list_sk"]], ensure_ascii=False).encode()).decode()


def _read_cursor(cursor: str) -> Item:
    try:
        pk, position = json.loads(base64.urlsafe_b64decode(cursor))
        if not pk.startswith(_pk("")) or "/" not in position or len((pk + position).encode()) > 2_000:
            raise ValueError
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InvalidInputError("cursor: not one that this API returned") from None
    return {"pk": pk, "sk": _SK, "list_pk": _LISTED, "list_sk": position}

"""Finding where the bucket, the catalog, the index and the stored texts disagree."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rag_cli.folder import bucket_etags
from rag_core.documents import SIDECAR_SUFFIX, document_key
from rag_core.index.client import IndexMissingError
from rag_core.records import Document, Footprint, IndexState
from rag_core.services import Services
from rag_ingest.bucket import PIPELINE_VERSION

# Of an object and its sidecar.
ETags = tuple[str, str | None]


@dataclass
class Damage:
    # Documents whose chunks or text are partly missing.
    incomplete: list[Document] = field(default_factory=list)
    # (document id, generation) that no record knows of.
    orphans: list[tuple[str, Footprint]] = field(default_factory=list)


def stored_documents(objects: dict[str, str]) -> dict[str, ETags]:
    return {key: (etag, objects.get(key + SIDECAR_SUFFIX)) for key, etag in objects.items() if document_key(key) == key}


def is_settled(document: Document | None, etags: ETags | None, state: IndexState | None) -> bool:
    """Whether the record says all there is to say about the object."""
    if document is None or document.status is None or etags is None:
        return etags is None and (document is None or document.status is None)
    is_ready = document.status == "ready" and document.live and state and document.live.fills(state)
    source = document.live.source if is_ready and document.live else document.rejected
    return bool(source and (source.etag, source.sidecar_etag, source.pipeline) == (*etags, PIPELINE_VERSION))


def unsettled_keys(services: Services) -> list[str]:
    """Keys that are new, changed, gone, unfinished or not swept, as the catalog sees them."""
    stored = stored_documents(bucket_etags(services))
    documents = {document.key: document for document in services.catalog.all_documents()}
    state = services.catalog.index_state()
    unswept = {key for key, document in documents.items() if document.retired}
    keys = sorted(stored.keys() | documents.keys())
    return [key for key in keys if key in unswept or not is_settled(documents.get(key), stored.get(key), state)]


def find_damage(services: Services, state: IndexState) -> Damage:
    """The catalog is read last: a generation is recorded before it is written, so one it lacks is an orphan."""
    counts: dict[tuple[str, str], int] = {}
    found: dict[tuple[str, str], Footprint] = {}
    for name in state.names:
        for document_id, generation, count, size in _generations_in(services, name):
            counts[name, generation] = count
            footprint = found.setdefault((document_id, generation), Footprint(id=generation, chunks=0, indexes=[]))
            footprint.chunks = max(footprint.chunks, size)
            footprint.indexes.append(name)
    texts = set()
    for path in services.artifacts.paths(""):
        if path.count("/") >= 2:
            document_id, generation, rest = path.split("/", 2)
            found.setdefault((document_id, generation), Footprint(id=generation, chunks=0, indexes=[]))
            texts |= {generation} if "/" not in rest else set()

    documents = {document.id: document for document in services.catalog.all_documents()}
    # The listing lags, so whatever it lacks is asked for by id.
    documents |= {d.id: d for d in services.catalog.get_many({id for id, _ in found} - documents.keys())}
    recorded = {footprint.id for document in documents.values() for footprint in document.footprints()}
    damage = Damage(orphans=[(id, footprint) for (id, _), footprint in found.items() if footprint.id not in recorded])
    for document in documents.values():
        if live := document.live:
            names = set(live.indexes) & set(state.names)
            if live.id not in texts or any(counts.get((name, live.id), 0) < live.chunks for name in names):
                damage.incomplete.append(document)
    return damage


def _generations_in(services: Services, name: str) -> Iterator[tuple[str, str, int, int]]:
    """(document id, generation, chunks present, highest chunk number + 1)."""
    sources = [{key: {"terms": {"field": key}}} for key in ("document_id", "generation")]
    composite: dict[str, Any] = {"size": 1_000, "sources": sources}
    query = {"size": 0, "aggs": {"all": {"composite": composite, "aggs": {"last": {"max": {"field": "n"}}}}}}
    while True:
        try:
            page = services.index.search(name, [query])[0]["aggregations"]["all"]
        except IndexMissingError:
            return
        for row in page["buckets"]:
            yield row["key"]["document_id"], row["key"]["generation"], row["doc_count"], int(row["last"]["value"]) + 1
        if len(page["buckets"]) < composite["size"]:
            return
        composite["after"] = page["after_key"]

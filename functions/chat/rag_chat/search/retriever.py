"""Hybrid search: keywords and vectors, only live generations, then optional rerank and neighbours."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from rag_chat.search.cache import Cache
from rag_chat.search.fusion import fuse
from rag_chat.search.passage import Passage
from rag_chat.search.rerank import rerank
from rag_core.embeddings import Vector
from rag_core.errors import NotFoundError, UnavailableError
from rag_core.filters import Clause, Filters, filter_clauses
from rag_core.index import queries
from rag_core.index.client import IndexMissingError
from rag_core.observability import logger
from rag_core.records import IndexSpec
from rag_core.services import Services
from rag_core.settings import Settings
from rag_core.text import clip_bytes, searchable

# Searches again to make up for hits that are not live; each round rules out what the last one found.
MAX_ROUNDS = 5
QUERY_EMBEDDING_TIMEOUT_SECONDS = 8
MAX_EMBEDDED_QUERY_BYTES = 6_000


@dataclass(frozen=True)
class SearchRequest:
    query: str
    libraries: Sequence[str]
    filters: Filters = field(default_factory=dict)
    top_n: int | None = None


@dataclass
class Found:
    passages: list[Passage] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Retriever:
    """Blocking and thread-safe."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._active: Cache[None, IndexSpec] = Cache(services.environment.settings_ttl_seconds)

    def search(self, requests: Sequence[SearchRequest], settings: Settings) -> list[Found]:
        """All the requests share one embeddings request and one multi-search."""
        try:
            return self._search(requests, settings)
        except IndexMissingError:
            # A move to a new index may have finished since we looked.
            self._active.clear()
            return self._search(requests, settings)

    def around(self, passage: Passage, before: int, after: int) -> list[Passage]:
        """The chunks on each side of a passage, in the document's order."""
        spec = self.active_index()
        chunks = self._spans(spec, [passage], before, after)[0] if spec else []
        live = self._services.catalog.live_generations([passage.document_id])
        if live[passage.document_id] != passage.generation:
            raise NotFoundError("That document has changed since it was found. Search again.")
        return [chunk for chunk in chunks if chunk.position != passage.position]

    def wake(self) -> None:
        """Returns once a collection that had scaled to zero is answering."""
        if spec := self.active_index():
            self._services.index.exists(spec.name)

    def active_index(self) -> IndexSpec | None:
        """None until the first document has been ingested."""
        if (spec := self._active.get(None)) is None and (state := self._services.catalog.index_state()):
            spec = self._active.put(None, state.active)
        return spec

    def _search(self, requests: Sequence[SearchRequest], settings: Settings) -> list[Found]:
        scopes = [_scope(request) for request in requests]
        spec = self.active_index()
        if spec is None or not any(request.libraries for request in requests):
            return [Found() for _ in requests]
        vectors, warnings = self._embed(spec, requests, settings)
        limits = [request.top_n or settings.top_n for request in requests]
        pools = [max(settings.top_k, limit) for limit in limits]
        candidates, is_whole = self._live_candidates(spec, requests, scopes, vectors, pools, settings.keyword_weight)
        warnings += [] if is_whole else ["Many documents are being indexed, so some matches may be missing."]
        results = [Found(passages, list(warnings)) for passages in candidates]
        if settings.rerank:
            with ThreadPoolExecutor(len(requests)) as pool:
                list(pool.map(lambda request, found: self._rerank(request, found, settings), requests, results))
        for found, limit in zip(results, limits, strict=True):
            found.passages = found.passages[:limit]
        if settings.neighbour_chunks:
            self._add_neighbours(spec, results, settings.neighbour_chunks)
        return results

    def _embed(
        self, spec: IndexSpec, requests: Sequence[SearchRequest], settings: Settings
    ) -> tuple[list[Vector], list[str]]:
        if settings.keyword_weight == 1:
            return [], []
        texts = [clip_bytes(searchable(request.query), MAX_EMBEDDED_QUERY_BYTES) or "?" for request in requests]
        try:
            vectors = self._services.embedder.embed(
                texts, spec.model, dimensions=spec.dimensions, timeout=QUERY_EMBEDDING_TIMEOUT_SECONDS, retries=0
            )
        except UnavailableError as error:
            logger.warning("Searching by keywords only", code=error.code)
            return [], [f"Searched by keywords only. {error.message}"]
        return vectors, []

    def _live_candidates(
        self,
        spec: IndexSpec,
        requests: Sequence[SearchRequest],
        scopes: list[list[Clause]],
        vectors: list[Vector],
        pools: list[int],
        keyword_weight: float,
    ) -> tuple[list[list[Passage]], bool]:
        """The candidates of each request, and whether none had to be dropped."""
        # What is live, for each document seen with another generation. Read anew each round, since a
        # document published between two rounds would otherwise be found in neither version.
        pinned: dict[str, str | None] = {}
        for _ in range(MAX_ROUNDS):
            plan: list[tuple[int, float, queries.Query]] = []
            for at, request in enumerate(requests):
                scope = scopes[at] + ([queries.only_live(pinned)] if pinned else [])
                if keyword_weight or not vectors:
                    plan.append((at, keyword_weight or 1, queries.keyword_query(request.query, scope, 2 * pools[at])))
                if vectors:
                    plan.append((at, 1 - keyword_weight, queries.vector_query(spec, vectors[at], scope, 2 * pools[at])))
            replies = self._services.index.search(spec.name, [query for _, _, query in plan])
            rankings = [_passages(reply) for reply in replies]
            hits = [passage for ranking in rankings for passage in ranking]
            live = self._services.catalog.live_generations([*pinned, *(hit.document_id for hit in hits)])
            stale = {hit.document_id for hit in hits if hit.generation != live[hit.document_id]}
            if not stale and all(live[id] == generation for id, generation in pinned.items()):
                break
            pinned = {id: live[id] for id in (*pinned, *stale)}
        sides: list[list[tuple[float, list[Passage]]]] = [[] for _ in requests]
        for (at, weight, _), ranking in zip(plan, rankings, strict=True):
            sides[at].append((weight, [hit for hit in ranking if hit.generation == live[hit.document_id]]))
        return [fuse(side)[:pool] for side, pool in zip(sides, pools, strict=True)], not stale

    def _rerank(self, request: SearchRequest, found: Found, settings: Settings) -> None:
        if len(found.passages) < 2:
            return
        try:
            found.passages = rerank(self._services, settings, request.query, found.passages)
        except UnavailableError as error:
            logger.warning("Searching without rerank", code=error.code)
            found.warnings.append(f"Not reranked. {error.message}")

    def _add_neighbours(self, spec: IndexSpec, results: list[Found], reach: int) -> None:
        """Neighbours follow the hits, as passages of their own, so that a citation stays exact."""
        spans = iter(self._spans(spec, [hit for found in results for hit in found.passages], reach, reach))
        for found in results:
            neighbours = [chunk for _ in found.passages for chunk in next(spans)]
            unique: dict[object, Passage] = {}
            for passage in found.passages + neighbours:
                unique.setdefault(passage.identity, passage)
            found.passages = list(unique.values())

    def _spans(self, spec: IndexSpec, centres: list[Passage], before: int, after: int) -> list[list[Passage]]:
        spans = [queries.span_query(p.generation, p.position - before, p.position + after) for p in centres]
        return [_passages(reply) for reply in self._services.index.search(spec.name, spans)] if spans else []


def _scope(request: SearchRequest) -> list[Clause]:
    return [queries.in_libraries(request.libraries), *filter_clauses(request.filters)]


def _passages(reply: dict[str, Any]) -> list[Passage]:
    return [
        Passage(**hit["_source"], position=hit["_source"]["n"], score=hit["_score"] or 0)
        for hit in reply["hits"]["hits"]
    ]

"""Writing a generation's chunks to the index, a slice at a time."""

from collections.abc import Sequence
from typing import Any

from rag_core import metadata
from rag_core.documents import file_name
from rag_core.embeddings import EmbeddingError, Vector
from rag_core.index.schema import chunk_id, chunk_json
from rag_core.records import Document, Generation, IndexSpec, IndexState
from rag_core.services import Services
from rag_core.text import keywords, searchable
from rag_ingest.chunking.chunker import Chunk
from rag_ingest.embedding_queue import EmbeddingQueue
from rag_ingest.vectors import MAX_PACK_VECTORS, DocumentVectors, Order


class ChunkWriter:
    """Writes what is left of the pending generation. The next slice is embedded while one is being written."""

    def __init__(
        self, services: Services, queue: EmbeddingQueue, state: IndexState, document: Document, text: str
    ) -> None:
        assert document.pending
        self._services = services
        self._state = state
        self._document = document
        self._generation = document.pending
        self._text = text
        self._sources = {spec: DocumentVectors(services, queue, spec, document.id) for spec in state.targets}
        self._shared = _shared_fields(document, document.pending)
        self._chunks: Sequence[Chunk] = ()
        self._ordered: dict[tuple[int, IndexSpec], Order] = {}

    def start(self, chunks: Sequence[Chunk], *, recall: bool) -> None:
        self._chunks = chunks
        for source in self._sources.values() if recall else ():
            source.recall()
        self._order(self._generation.written)

    def write_slice(self) -> None:
        """Advances the generation's `written`."""
        generation = self._generation
        numbers = self._slice(generation.written)
        self._order(numbers.stop)
        rows = [self._shared | _own_fields(generation, n, self._chunks[n], self._text) for n in numbers]
        for spec in self._sources:
            entries = [
                (chunk_id(self._document.id, generation.id, n), chunk_json(spec, row, vector))
                for n, row, vector in zip(numbers, rows, self._vectors(spec, numbers), strict=True)
            ]
            self._services.index.write(spec.name, entries, refresh=numbers.stop == len(self._chunks))
        generation.written = numbers.stop

    def close(self) -> None:
        """Stores the vectors that were paid for ahead and not used, for whoever carries on."""
        for order in self._ordered.values():
            order.cancel()
        for (_, spec), order in self._ordered.items():
            self._sources[spec].keep(order, self._generation.id)

    def _slice(self, first: int) -> range:
        return range(first, min(first + MAX_PACK_VECTORS, len(self._chunks)))

    def _order(self, first: int) -> None:
        if texts := [embedded_text(self._generation.title, self._chunks[n], self._text) for n in self._slice(first)]:
            self._ordered |= {(first, spec): source.order(texts) for spec, source in self._sources.items()}

    def _vectors(self, spec: IndexSpec, numbers: range) -> Sequence[Vector | None]:
        try:
            return self._sources[spec].collect(self._ordered.pop((numbers.start, spec)), self._generation.id)
        except EmbeddingError as error:
            # A move to another provider leaves the old model behind; the old index then serves keywords.
            if not (error.lasting and self._state.next and spec == self._state.active):
                raise
            self._generation.keyword_only = [spec.name]
            return [None] * len(numbers)


def embedded_text(title: str, chunk: Chunk, text: str) -> str:
    """A chunk seldom names its own subject, so the title and headings go before it."""
    body = text[chunk.start : chunk.end]
    above = [title, *(heading for heading in chunk.section.split(" > ") if heading != title)]
    return searchable("\n".join(filter(None, (" > ".join(filter(None, above)), chunk.context, body)))) or body


def _shared_fields(document: Document, generation: Generation) -> dict[str, Any]:
    return {
        "document_id": document.id,
        "generation": generation.id,
        "version": generation.version,
        "key": document.key,
        "library_id": document.library_id,
        "title": generation.title,
        "terms": metadata.filter_terms(generation.metadata),
        "title_words": _names(document.key, generation.title),
        "about": metadata.in_brief(generation.metadata),
    }


def _names(key: str, title: str) -> list[str]:
    """People search for a file by its name as well as by its title."""
    return list(dict.fromkeys(map(keywords, (title, file_name(key).rsplit(".", 1)[0]))))


def _own_fields(generation: Generation, n: int, chunk: Chunk, text: str) -> dict[str, Any]:
    body = text[chunk.start : chunk.end]
    # The title has a field of its own. In every chunk too, it would lift a whole document above better passages.
    title = generation.title if n == 0 and not chunk.section.startswith(generation.title) else ""
    words = keywords("\n".join((title, chunk.section, chunk.context, body)))
    fields = chunk._asdict() | {"n": n, "text": body, "body_words": words}
    if n == 0:
        # On one chunk only, so that counting values counts documents.
        fields |= {"fields": list(generation.metadata), "facets": metadata.facet_terms(generation.metadata)}
    return fields

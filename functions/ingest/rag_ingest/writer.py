"""Writing a generation's chunks to the index, a slice at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

from rag_core import metadata
from rag_core.documents import file_name
from rag_core.embeddings import EmbeddingError, Vector
from rag_core.index.schema import chunk_id, chunk_json
from rag_core.records import Document, Generation, IndexState
from rag_core.services import Services
from rag_core.text import keywords, searchable
from rag_ingest.chunking.chunker import Chunk
from rag_ingest.embedding_queue import EmbeddingQueue
from rag_ingest.vectors import MAX_PACK_VECTORS, DocumentVectors


class ChunkWriter:
    def __init__(self, services: Services, queue: EmbeddingQueue, state: IndexState) -> None:
        self._services = services
        self._queue = queue
        self._state = state

    def slices(self, document: Document, text: str, chunks: Sequence[Chunk], *, recall: bool) -> Iterator[None]:
        """Write what is left of the pending generation, advancing `written` and yielding after each slice."""
        generation = document.pending
        assert generation
        sources = {
            spec: DocumentVectors(self._services, self._queue, spec, document.id) for spec in self._state.targets
        }
        if recall:
            for source in sources.values():
                source.recall()
        shared = _shared_fields(document, generation)
        while generation.written < len(chunks):
            numbers = range(generation.written, min(generation.written + MAX_PACK_VECTORS, len(chunks)))
            rows = [shared | _own_fields(generation, n, chunks[n], text) for n in numbers]
            texts = [embedded_text(generation.title, chunks[n], text) for n in numbers]
            for spec, source in sources.items():
                vectors: Sequence[Vector | None]
                try:
                    vectors = source.of(texts, generation.id)
                except EmbeddingError as error:
                    # A move to another provider leaves the old model behind; the old index then serves keywords.
                    if not (error.lasting and self._state.next and spec == self._state.active):
                        raise
                    generation.keyword_only = [spec.name]
                    vectors = [None] * len(texts)
                entries = [
                    (chunk_id(document.id, generation.id, n), chunk_json(spec, row, vector))
                    for n, row, vector in zip(numbers, rows, vectors, strict=True)
                ]
                self._services.index.write(spec.name, entries, refresh=numbers.stop == len(chunks))
            generation.written = numbers.stop
            yield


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

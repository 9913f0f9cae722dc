"""The mapping, and a chunk as the index stores it."""

import base64
import hashlib
import json
from array import array
from typing import Any

from rag_core.embeddings import Vector
from rag_core.environment import VectorEngine
from rag_core.records import EmbeddingModel, IndexSpec

# Part of every index's name: a change to the mapping is a move to a new index, as a change of model is.
INDEX_FORMAT = 1


def _analyzer(bigrams: str) -> dict[str, Any]:
    filters = ["lowercase", bigrams, "asciifolding", "possessives", "stems"]
    return {"type": "custom", "char_filter": ["identifiers"], "tokenizer": "standard", "filter": filters}


_ANALYSIS = {
    "char_filter": {
        # So that `max_tool_calls` and `java.util.concurrent` are found by their words.
        "identifiers": {"type": "pattern_replace", "pattern": r"_|(?<=\p{L})[.:](?=\p{L})", "replacement": " "}
    },
    "filter": {
        # Bigrams need no dictionary, so new names and jargon are found; unigrams serve one-character words.
        "bigrams": {"type": "cjk_bigram", "output_unigrams": True},
        "possessives": {"type": "stemmer", "language": "possessive_english"},
        "stems": {"type": "stemmer", "language": "english"},
    },
    # A query's characters are asked for apart from its bigrams, so that they can count for less.
    "analyzer": {"documents": _analyzer("bigrams"), "queries": _analyzer("cjk_bigram")},
}
_WORDS = {"type": "text", "analyzer": "documents", "search_analyzer": "queries"}
_KEYWORD = {"type": "keyword"}


def index_spec(stack: str, model: EmbeddingModel, dimensions: int, engine: VectorEngine, revision: int) -> IndexSpec:
    """The same arguments give the same name, so workers that race to create an index create one."""
    identity = json.dumps([stack, model.name, model.requested_dimensions, dimensions, engine])
    name = f"chunks-v{INDEX_FORMAT}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}-{revision}"
    return IndexSpec(name=name, model=model, dimensions=dimensions, exact=engine == "exact")


def index_body(spec: IndexSpec, engine: VectorEngine) -> dict[str, Any]:
    properties: dict[str, Any] = {
        "document_id": _KEYWORD,
        "generation": _KEYWORD,
        "library_id": _KEYWORD,
        "n": {"type": "integer"},
        "body_words": _WORDS,
        "title_words": _WORDS,
        "about": _WORDS,
        "terms": _KEYWORD,
        "fields": _KEYWORD,
        "facets": _KEYWORD,
    }
    # Whatever else a chunk holds is stored and not indexed.
    mappings: dict[str, Any] = {"dynamic": False, "properties": properties}
    settings: dict[str, Any] = {"analysis": _ANALYSIS}
    if engine != "default":
        # Keyword scores are comparable only within a shard.
        settings |= {"number_of_shards": 1, "auto_expand_replicas": "0-1"}
    if spec.exact:
        properties |= {"vector": {"type": "binary", "doc_values": True}, "scale": {"type": "float", "index": False}}
        mappings["_source"] = {"excludes": ["vector"]}
    else:
        settings["knn"] = True
        properties["vector"] = {"type": "knn_vector", "dimension": spec.dimensions, "space_type": "cosinesimil"}
        if engine != "default":
            properties["vector"]["method"] = {"name": "hnsw", "engine": engine}
    return {"settings": {"index": settings}, "mappings": mappings}


def chunk_id(document_id: str, generation: str, n: int) -> str:
    return f"{document_id}:{generation}:{n}"


def chunk_json(spec: IndexSpec, fields: dict[str, Any], vector: Vector | None) -> str:
    stored = json.dumps(fields, ensure_ascii=False)
    if vector is None:
        return stored
    if spec.exact:
        scale = max(map(abs, vector)) / 127
        packed = base64.b64encode(array("b", [round(value / scale) for value in vector])).decode()
        return f'{stored[:-1]},"scale":{scale:.6g},"vector":"{packed}"}}'
    # Six digits: a third of the bytes of Python's own form, and as many as a float32 holds.
    return f'{stored[:-1]},"vector":[{("%.6g," * len(vector) % tuple(vector))[:-1]}]}}'

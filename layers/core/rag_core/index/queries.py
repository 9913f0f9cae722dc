"""Search requests. Users' words only ever appear as values in `match` and `term` clauses."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from rag_core.embeddings import Vector
from rag_core.filters import Clause
from rag_core.records import IndexSpec
from rag_core.text import keywords

Query = dict[str, Any]

TITLE_BOOST = 0.3
CHARACTER_BOOST = 0.3
# A term makes up to four clauses, and OpenSearch allows 1,024.
_MAX_KEYWORD_TERMS = 200
_TERM = re.compile(r"[a-zA-Z0-9]+|[^\x00-\x7f]")
_CHARACTER = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]")
# Part numbers, error codes and versions: letters and digits in one word, or joined by punctuation.
_CODE = re.compile(r"[a-z0-9]+(?:[-_./:][a-z0-9]+)*", re.IGNORECASE)
# Documents seldom ask questions, so BM25 would take "which" for a rare and telling word.
_FILLER = re.compile(
    r"(?<![\w'./-])(?:an?|and|are|as|at|be|but|by|did|do|does|for|had|has|have|how|if|in|into|is|it|of|on|or|such|that"
    r"|the|their|then|there|these|they|this|to|was|were|what|when|where|which|who|whom|whose|why|will|with)(?![\w'/-])",
    re.IGNORECASE,
)
_RETURNED = {"excludes": ["vector", "scale", "body_words", "title_words", "terms", "fields", "facets"]}
# Below this, HNSW's beam is too narrow to find the true neighbours reliably.
_MIN_BEAM = 100

# The query travels as a string, one character a dimension, since Painless reads that far faster than a list.
_ZERO, _RANGE = 0x4000, 0x2000
_DOT_PRODUCT = f"""
if (doc['scale'].size() == 0) return 0;
BytesRef stored = doc['vector'].value; byte[] bytes = stored.bytes; int at = stored.offset;
String query = params.query; long sum = 0;
for (int i = 0; i < query.length(); i++) sum += bytes[at + i] * ((int) query.charAt(i) - {_ZERO});
return Math.max(0, (1 + sum * doc['scale'].value * params.scale) / 2);
"""


def in_libraries(libraries: Sequence[str]) -> Clause:
    return {"terms": {"library_id": list(libraries)}}


def only_live(live: Mapping[str, str | None]) -> Clause:
    """Of these documents, admit only the given generation (or none); others are not affected."""
    stale = {
        "filter": [{"terms": {"document_id": list(live)}}],
        "must_not": [{"terms": {"generation": [generation for generation in live.values() if generation]}}],
    }
    return {"bool": {"must_not": [{"bool": stale}]}}


def keyword_query(text: str, scope: list[Clause], size: int) -> Query:
    words = _shortened(keywords(text))
    codes = [c for c in _CODE.findall(words) if len(c) <= 64 and not c.isdigit() and re.search(r"\d|_", c)]
    words = _without_filler(words)
    characters = " ".join(dict.fromkeys(_CHARACTER.findall(words)))
    should: list[Clause] = [
        {"match": {"body_words": words}},
        {"match": {"body_words": {"query": characters, "boost": CHARACTER_BOOST}}},
        {"match": {"title_words": {"query": words, "boost": TITLE_BOOST}}},
        {"match": {"about": {"query": words, "boost": TITLE_BOOST}}},
    ]
    should += [{"match_phrase": {"body_words": code}} for code in list(dict.fromkeys(codes))[:8]]
    return _request({"bool": {"should": should, "minimum_should_match": 1, "filter": scope}}, size)


def vector_query(spec: IndexSpec, vector: Vector, scope: list[Clause], size: int) -> Query:
    within = {"bool": {"filter": scope}}
    if not spec.exact:
        near = {"vector": [round(value, 6) for value in vector], "k": max(size, _MIN_BEAM), "filter": within}
        return _request({"knn": {"vector": near}}, size)
    scale = max(map(abs, vector)) / _RANGE
    params = {"query": "".join([chr(_ZERO + round(value / scale)) for value in vector]), "scale": scale}
    return _request({"script_score": {"query": within, "script": {"source": _DOT_PRODUCT, "params": params}}}, size)


def span_query(generation: str, first: int, last: int) -> Query:
    """A generation's chunks from `first` to `last`, in order."""
    scope = [{"term": {"generation": generation}}, {"range": {"n": {"gte": first, "lte": last}}}]
    return _request({"bool": {"filter": scope}}, last - first + 1) | {"sort": ["n"]}


def count_query(generation: str) -> Query:
    return {"size": 0, "track_total_hits": True, "query": {"term": {"generation": generation}}}


def _request(query: Clause, size: int) -> Query:
    return {"size": size, "track_total_hits": False, "_source": _RETURNED, "query": query}


def _shortened(text: str) -> str:
    """Keep both ends of a very long query: a question comes before or after what was pasted with it."""
    terms = list(_TERM.finditer(text))
    if len(terms) <= _MAX_KEYWORD_TERMS:
        return text
    keep = _MAX_KEYWORD_TERMS // 2
    return f"{text[: terms[keep - 1].end()]} {text[terms[-keep].start() :]}"


def _without_filler(text: str) -> str:
    """Words in capitals stay (IT, WHO), and so does a query of nothing else."""
    kept = _FILLER.sub(lambda word: word[0] if word[0].isupper() else " ", text)
    return kept if re.search(r"\w", kept) else text

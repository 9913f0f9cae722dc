"""Hybrid search at 100,000 chunks beside 10,000, on the k-NN plugin, with synthetic text and vectors."""

import itertools
import math
import random
import time
from array import array
from statistics import fmean, median

from benchmarks.figure import Figure, percentile
from benchmarks.scripted_model import DIMENSIONS
from rag_chat.search.retriever import SearchRequest
from rag_core.index import queries
from rag_core.index.schema import chunk_id, chunk_json
from rag_core.records import Generation, Source

SIZES = (10_000, 100_000)
CHUNKS_A_DOCUMENT = 200
TOPICS = 500
QUERIES = 100
WORDS = [f"w{chr(97 + n % 26)}{chr(97 + n // 26 % 26)}{chr(97 + n // 676 % 26)}x" for n in range(15_000)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


class Corpus:
    """Vectors gather round topics, as real ones do; words follow Zipf's law."""

    def __init__(self):
        self._rng = random.Random(0)
        self._directions = [[self._rng.gauss(0, 1) for _ in range(DIMENSIONS)] for _ in range(TOPICS + 2_000)]

    def vector(self):
        topic, noise = self._rng.choice(self._directions[:TOPICS]), self._rng.sample(self._directions, 3)
        values = [t + 0.7 * a + 0.5 * b + 0.3 * c for t, a, b, c in zip(topic, *noise, strict=True)]
        length = math.hypot(*values)
        return array("f", [value / length for value in values])

    def text(self, words):
        return " ".join(self._rng.choices(WORDS, cum_weights=ZIPF, k=words))


def measure(rig):
    corpus, model = Corpus(), rig.model()
    questions = {corpus.text(8): corpus.vector() for _ in range(QUERIES)}
    stacks = {size: rig.stack(model, VECTOR_ENGINE="lucene") for size in SIZES}
    for size, stack in stacks.items():
        stack.ingest({"first.md": "This makes the index."})
        load(stack, corpus, size)
        # The embedder takes the same time at any size, and would only flatter the ratio.
        stack.services.embedder.embed = lambda texts, *_, **__: [questions[text] for text in texts]
    times = {size: [] for size in SIZES}
    for is_warm in (False, False, True, True):
        for question, (size, stack) in itertools.product(questions, stacks.items()):
            settings, began = stack.services.settings.current(), time.perf_counter()
            (found,) = stack.retriever.search([SearchRequest(question, ["docs"])], settings)
            times[size] += [(time.perf_counter() - began) * 1_000] if is_warm else []
            assert len(found.passages) == settings.top_n
    small, large = (times[size] for size in SIZES)
    yield Figure("search at 100,000, p50", median(large), "ms", median(small), "10,000", at_most=3)
    yield Figure("search at 100,000, p95", percentile(large, 0.95), "ms", percentile(small, 0.95), "10,000")
    alone = {size: [nearest(stack, vector) for vector in questions.values()] for size, stack in stacks.items()}
    small, large = (median(milliseconds for milliseconds, _ in alone[size]) for size in SIZES)
    yield Figure("the k-NN query alone at 100,000, p50", large, "ms", small, "10,000")
    for size in SIZES:
        yield Figure(f"k-NN recall@10 against exact scoring at {size:,}", fmean(recall for _, recall in alone[size]))


def load(stack, corpus, size):
    catalog, index = stack.services.catalog, stack.services.index
    spec = catalog.index_state().active
    source = Source(etag="", sidecar_etag=None, digest="", pipeline=1)
    for number in range(size // CHUNKS_A_DOCUMENT):
        document = catalog.acquire(f"docs/{number}.md", "benchmark", 0, 1)
        shared = {"version": "1", "title": corpus.text(4)}
        document.status = "ready"
        document.live = Generation(
            id=f"g{number}",
            chunks=CHUNKS_A_DOCUMENT,
            indexes=[spec.name],
            source=source,
            metadata={},
            warnings=[],
            **shared,
        )
        shared |= {
            "document_id": document.id,
            "generation": document.live.id,
            "key": document.key,
            "library_id": "docs",
        }
        shared |= {"section": "", "page": None, "context": "", "title_words": shared["title"]}
        chunks = []
        for n in range(CHUNKS_A_DOCUMENT):
            text = corpus.text(100)
            fields = shared | {"n": n, "start": n, "end": n + len(text), "text": text, "body_words": text}
            chunks.append((chunk_id(document.id, document.live.id, n), chunk_json(spec, fields, corpus.vector())))
        index.write(spec.name, chunks, refresh=number == size // CHUNKS_A_DOCUMENT - 1)
        catalog.save(document, "benchmark", None)


def nearest(stack, vector):
    """The time of the product's k-NN query, and its share of the true ten nearest."""
    index, spec, scope = stack.services.index, stack.retriever.active_index(), [queries.in_libraries(["docs"])]
    began = time.perf_counter()
    approximate = index.search(spec.name, [queries.vector_query(spec, vector, scope, 10)])[0]
    milliseconds = (time.perf_counter() - began) * 1_000
    params = {"field": "vector", "query_value": list(vector), "space_type": "cosinesimil"}
    script = {"query": scope[0], "script": {"lang": "knn", "source": "knn_score", "params": params}}
    exact = index.search(spec.name, [{"size": 10, "_source": False, "query": {"script_score": script}}])[0]
    found, true = ({hit["_id"] for hit in reply["hits"]["hits"]} for reply in (approximate, exact))
    return milliseconds, len(found & true) / len(true)

"""The ingest worker beside only embedding and bulk-writing the same chunks (scripted embedder, 100 ms a request)."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from statistics import median

import openai
import psutil

from benchmarks.figure import Figure
from rag_cli.local.resources import declared_resources
from rag_core.artifacts import Extracted
from rag_ingest.chunking.chunker import chunk
from rag_ingest.parsing.read import parse
from rag_ingest.writer import embedded_text
from tests.support.prose import document_of

ROUNDS = 5


def measure(rig):
    model = rig.model(embedding_ms=100)
    paths = sorted((rig.data("zh-tech") / "docs").iterdir())
    texts = [text for path in paths for text in chunk_texts(path)]
    stack = rig.stack(model, VECTOR_ENGINE="lucene")
    # Warm, as a Lambda is for all but its first batch.
    stack.ingest({f"warm/{path.name}": path.read_bytes() for path in paths[:10]})
    ours, bare = [], []
    for n in range(ROUNDS):
        bare.append(embed_and_write(stack, model, texts))
        ours.append(time_ingestion(stack, {f"round{n}/{path.name}": path.read_bytes() for path in paths}))
    rate, bare_rate = len(texts) / median(ours), len(texts) / median(bare)
    yield Figure(f"zh-tech, {len(texts):,} chunks", rate, "chunks/s", bare_rate, "embed and write alone", at_least=0.7)

    rng = random.Random(0)
    small, large = ("\n\n".join(document_of(rng, count, headings=True)) for count in (3_000, 30_000))
    small_seconds = time_ingestion(stack, {"small.md": small})
    with peak_memory() as peak:
        large_seconds = time_ingestion(stack, {"large.md": large})
    name = f"a {len(large.encode()) / 1e6:.0f} MB document"
    yield Figure(name, large_seconds, "s", small_seconds, "a tenth of it", at_most=12)
    allowed = declared_resources()["IngestFunction"]["MemorySize"]
    yield Figure("its peak memory, parsers included", max(peak), "MB", allowed, "the function's", at_most=1)


def chunk_texts(path):
    parsed = parse(path, path.name)
    chunks = chunk(Extracted(parsed.text, parsed.is_markdown, parsed.page_starts))
    return [embedded_text(parsed.title or path.stem, each, parsed.text) for each in chunks]


def time_ingestion(stack, files):
    """From the events being in the queue to the last document being searchable."""
    for key, content in files.items():
        stack.put(key, content)
    began = time.perf_counter()
    stack.drain()
    seconds = time.perf_counter() - began
    assert all(stack.document(key).status == "ready" for key in files)
    return seconds


def embed_and_write(stack, model, texts):
    """Same batch size, requests at once and mapping. Writing overlaps embedding, and nothing else is done."""
    settings, index = stack.services.settings.current(), stack.services.index
    spec = stack.services.catalog.index_state().active
    spec = spec.model_copy(update={"name": f"{spec.name}-bare"})
    client = openai.OpenAI(base_url=model.url, api_key="scripted")
    size = settings.embedding_batch_size

    def embed(start):
        batch = texts[start : start + size]
        reply = client.embeddings.create(model=spec.model.name, input=batch, encoding_format="float")
        return [json.dumps({"body_words": batch[row.index], "vector": row.embedding}) for row in reply.data]

    index.create(spec)
    began, waiting, written = time.perf_counter(), [], 0
    with ThreadPoolExecutor(settings.embedding_concurrency) as pool:
        for rows in pool.map(embed, range(0, len(texts), size)):
            waiting += rows
            if len(waiting) >= 100 or written + len(waiting) == len(texts):
                chunks = [(str(written + n), row) for n, row in enumerate(waiting)]
                written, waiting = written + len(waiting), []
                index.write(spec.name, chunks, refresh=written == len(texts))
    seconds = time.perf_counter() - began
    index.drop(spec.name)
    return seconds


@contextmanager
def peak_memory():
    """Samples, in MB, of this process and its parser processes together."""
    samples, ended, own = [], threading.Event(), psutil.Process()

    def watch():
        while not ended.wait(0.2):
            with suppress(psutil.NoSuchProcess):
                parsers = [child for child in own.children() if "parsing.worker" in " ".join(child.cmdline())]
                samples.append(sum(process.memory_info().rss for process in (own, *parsers)) / 2**20)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        ended.set()

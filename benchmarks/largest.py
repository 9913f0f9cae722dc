"""A 100 MB file and a 2,000-page PDF through the whole pipeline (scripted embedder, no delay)."""

import random

from benchmarks.figure import Figure
from benchmarks.ingestion import peak_memory, time_ingestion
from rag_cli.local.resources import declared_resources
from tests.parsing.samples import lines, pdf
from tests.support.prose import document_of

PAGES = 2_000
LAST_WORDS = "The quokka closes this file."


def measure(rig):
    stack, rng = rig.stack(rig.model(), VECTOR_ENGINE="lucene"), random.Random(0)
    allowed = declared_resources()["IngestFunction"]["MemorySize"]
    for key, make, last_page in (("pdf/book.pdf", book, PAGES), ("text/long.md", long_text, None)):
        stack.put(key, make(rng))
        with peak_memory() as peak:
            seconds = time_ingestion(stack, {})
        document = stack.document(key)
        assert document.status == "ready", document.error
        yield Figure(f"{key}, {document.size / 1e6:.0f} MB in {document.live.chunks:,} chunks", seconds, "s")
        yield Figure("  its peak memory, parsers included", max(peak), "MB", allowed, "the function's", at_most=1)
        found = [
            passage.page for passage in stack.search("quokka", [document.library_id]) if LAST_WORDS in passage.text
        ]
        yield Figure("  its last sentence is found, at its page", found == [last_page], at_least=1)


def book(rng):
    words = [f"{a}{b}{c}" for a in ("re", "con", "de", "in") for b in ("duc", "struc", "tec") for c in ("t", "tion")]
    pages = [lines(*(" ".join(rng.choices(words, k=8)) + "." for _ in range(50)), y=780) for _ in range(PAGES - 1)]
    return pdf(*pages, lines(LAST_WORDS))


def long_text(rng):
    parts, size = [], 0
    while size < 100e6:
        parts.append("\n\n".join(document_of(rng, 3_000, headings=True)).encode())
        size += len(parts[-1])
    return b"\n\n".join([*parts, LAST_WORDS.encode()])

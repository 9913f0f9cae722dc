"""Chunks embedded again after editing one paragraph of a document of 200 chunks or more."""

from benchmarks.figure import Figure
from tests.ingest.test_chunking import new_chunks_after_edits


def measure(_):
    for headings in (True, False):
        counts = new_chunks_after_edits(headings, edits=1_000)
        kind = "with headings" if headings else "without headings"
        yield Figure(f"share of edits that embed at most 5, {kind}", sum(n <= 5 for n in counts) / 1_000, at_least=0.95)
        yield Figure(f"most chunks for one edit, {kind}", max(counts))

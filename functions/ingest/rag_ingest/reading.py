"""From a stored file to a new generation: its text, chunks, title and metadata."""

import hashlib
import uuid
from dataclasses import dataclass

from rag_core import metadata
from rag_core.artifacts import Extracted
from rag_core.documents import file_name
from rag_core.records import Generation
from rag_ingest.bucket import StoredFile
from rag_ingest.chunking.chunker import Chunk, chunk
from rag_ingest.parsing.pool import ParserPool
from rag_ingest.parsing.result import UnreadableError
from rag_ingest.parsing.sidecar import read_sidecar

PARSE_TIMEOUT_SECONDS = 240
MAX_CHUNKS = 500_000
# These keep a record, with two generations, far below DynamoDB's item size.
MAX_WARNINGS = 20
MAX_WARNING_CHARACTERS = 500


@dataclass(frozen=True)
class Reading:
    generation: Generation
    extracted: Extracted
    chunks: list[Chunk]


def read(parsers: ParserPool, key: str, stored: StoredFile) -> Reading:
    """Raises UnreadableError if the file is at fault."""
    name = file_name(key)
    parsed = parsers.parse(stored.download(), name, PARSE_TIMEOUT_SECONDS)
    extracted = Extracted(parsed.text, parsed.is_markdown, parsed.page_starts)
    chunks = chunk(extracted)
    if not 0 < len(chunks) <= MAX_CHUNKS:
        raise UnreadableError(f"The file gives {len(chunks):,} chunks; it must give 1 to {MAX_CHUNKS:,}.")

    sidecar, sidecar_warnings = read_sidecar(stored.sidecar) if stored.sidecar is not None else ({}, [])
    stem, _, extension = name.rpartition(".")
    fields, metadata_warnings = metadata.normalise(
        {"file_type": extension.lower() if stem else None}, parsed.metadata, sidecar
    )
    given_title = next((value for field, value in sidecar.items() if field.lower() == "title"), None)
    title = metadata.as_text(given_title)[:300] if isinstance(given_title, str) else ""
    warnings = [*parsed.warnings, *sidecar_warnings, *metadata_warnings]
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS - 1 :] = [f"And {len(warnings) - MAX_WARNINGS + 1} more warnings."]

    generation = Generation(
        id=uuid.uuid4().hex,
        chunks=len(chunks),
        indexes=[],
        source=stored.source(),
        version=hashlib.sha256(parsed.text.encode()).hexdigest()[:16],
        title=title or parsed.title or stem or name,
        metadata=fields,
        warnings=[warning[:MAX_WARNING_CHARACTERS] for warning in warnings],
    )
    return Reading(generation, extracted, chunks)

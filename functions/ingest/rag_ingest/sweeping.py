"""Deleting retired generations, which are the only ones ever deleted."""

from rag_core.index.schema import chunk_id
from rag_core.records import Document, Footprint
from rag_core.services import Services


def erase(services: Services, document_id: str, footprint: Footprint) -> None:
    for name in footprint.indexes:
        services.index.delete(name, (chunk_id(document_id, footprint.id, n) for n in range(footprint.chunks)))
    services.artifacts.delete_generation(document_id, footprint.id)


def sweep(services: Services, document: Document, now: float) -> None:
    """A generation that a lost worker may still write to is erased but remembered, to be erased again."""
    for footprint in list(document.retired):
        erase(services, document.id, footprint)
        if footprint.busy_until <= now:
            document.retired.remove(footprint)

"""What the catalog holds about each document and about the index."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from rag_core.documents import document_id, file_name, library_of
from rag_core.metadata import Metadata

Status = Literal["processing", "ready", "failed"]


class EmbeddingModel(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    requested_dimensions: int | None = None


class IndexSpec(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    model: EmbeddingModel
    dimensions: int
    exact: bool

    def is_like(self, other: "IndexSpec") -> bool:
        """Same format, model, size and engine: a name is a hash of those, then a revision."""
        return self.name.rpartition("-")[0] == other.name.rpartition("-")[0]


class IndexState(BaseModel):
    """Queries use `active`. While `next` is being filled, every change is written to both."""

    active: IndexSpec
    next: IndexSpec | None = None
    # Replaced, and not yet deleted.
    former: list[str] = []
    revision: int = 0

    @property
    def targets(self) -> list[IndexSpec]:
        return [self.active, self.next] if self.next else [self.active]

    @property
    def names(self) -> list[str]:
        return [spec.name for spec in self.targets]


class Source(BaseModel):
    """What a document was read from. ETags spare a download; the digest sees through a re-upload."""

    etag: str
    sidecar_etag: str | None
    digest: str
    pipeline: int


class Footprint(BaseModel):
    """All that is needed to delete a generation's chunks."""

    id: str
    chunks: int
    indexes: list[str]
    # Until then, a worker that never reported back could still be writing.
    busy_until: float = 0


class Generation(Footprint):
    """One reading of a document. Its chunks are `<document>:<generation>:<n>`."""

    source: Source
    # A hash of the extracted text, which is what offsets refer to.
    version: str
    title: str
    metadata: Metadata
    warnings: list[str]
    written: int = 0
    written_at: float | None = None
    # Indexes written without vectors, because their model went away during a move.
    keyword_only: list[str] = []

    def fills(self, state: IndexState) -> bool:
        """Whether it is in every index that it should be in."""
        has_vectors = state.targets[-1].name not in self.keyword_only
        return has_vectors and set(state.names) <= set(self.indexes)

    def footprint(self) -> Footprint:
        return Footprint(id=self.id, chunks=self.chunks, indexes=self.indexes, busy_until=self.busy_until)


class DocumentSummary(BaseModel):
    id: str
    key: str
    library_id: str
    title: str
    status: Status
    error: str | None
    warnings: list[str]
    # Of the searchable version, which outlives a passing fault; 0 if there is none.
    chunks: int
    version: str | None
    size: int
    updated_at: float


class Document(BaseModel):
    key: str
    # None once the object is gone: the record then lasts only until its chunks are swept.
    status: Status | None = None
    error: str | None = None
    size: int = 0
    updated_at: float = 0
    live: Generation | None = None
    pending: Generation | None = None
    retired: list[Footprint] = []
    # The source that could not be read, so that a repeated event does not try it again.
    rejected: Source | None = None

    @property
    def id(self) -> str:
        return document_id(self.key)

    @property
    def library_id(self) -> str:
        return library_of(self.key)

    def footprints(self) -> list[Footprint]:
        return [*self.retired, *(generation for generation in (self.live, self.pending) if generation)]

    def summary(self) -> DocumentSummary | None:
        if self.status is None:
            return None
        shown = self.live or self.pending
        return DocumentSummary(
            id=self.id,
            key=self.key,
            library_id=self.library_id,
            title=shown.title if shown else file_name(self.key),
            status=self.status,
            error=self.error,
            warnings=shown.warnings if shown else [],
            chunks=self.live.chunks if self.live else 0,
            version=self.live.version if self.live else None,
            size=self.size,
            updated_at=self.updated_at,
        )

"""Libraries and their documents."""

from collections.abc import Callable
from itertools import chain
from urllib.parse import quote

from pydantic import Field

from rag_chat.access.caller import ALL
from rag_chat.api.backend import Call
from rag_chat.api.endpoints import Endpoints
from rag_chat.api.inputs import Input
from rag_chat.api.routes.conversations import Deleted
from rag_chat.conversations.turn import Record
from rag_core.artifacts import Extracted
from rag_core.documents import MAX_KEY_BYTES, SIDECAR_SUFFIX, file_name
from rag_core.errors import InvalidInputError, NotFoundError
from rag_core.metadata import Metadata
from rag_core.records import Document, DocumentSummary
from rag_core.work_queue import Visit

LINK_SECONDS = 300

endpoints = Endpoints()


class Library(Record):
    id: str
    documents: int = Field(default=0, description="Those that can be searched.")
    processing: int = 0
    failed: int = 0
    writable: bool


class LibraryList(Record):
    libraries: list[Library]


class DocumentsQuery(Input):
    library_id: str | None = None
    cursor: str | None = None
    limit: int = Field(100, ge=1, le=1_000)


class DocumentList(Record):
    documents: list[DocumentSummary]
    next_cursor: str | None


class DocumentDetail(DocumentSummary, defer_build=True):
    metadata: Metadata


class TextQuery(Input):
    start: int = Field(0, ge=0, description="In code points.")
    end: int | None = Field(None, ge=0)


class DocumentText(Record):
    text: str
    version: str
    start: int
    length: int = Field(description="Of the whole text.")


class Link(Record):
    url: str


class Queued(Record):
    queued: bool = True


@endpoints.add("GET /api/libraries")
def list_libraries(call: Call) -> LibraryList:
    """The libraries that you may read."""
    catalog, grant = call.services.catalog, call.caller.read
    libraries: dict[str, Library] = {}
    for document in catalog.summaries() if grant == ALL else chain.from_iterable(map(catalog.summaries, grant)):
        if not call.caller.may_read(id := document.library_id):
            continue
        if id not in libraries:
            libraries[id] = Library(id=id, writable=call.caller.may_write(id))
        libraries[id].documents += document.version is not None
        libraries[id].processing += document.status == "processing"
        libraries[id].failed += document.status == "failed"
    return LibraryList(libraries=[libraries[id] for id in sorted(libraries)])


@endpoints.add("GET /api/documents")
def list_documents(call: Call, query: DocumentsQuery) -> DocumentList:
    """Documents in order of key, with their status."""
    libraries = call.backend.libraries.resolve([query.library_id] if query.library_id else None, call.caller.may_read)
    documents, cursor = call.services.catalog.page(libraries, query.cursor, query.limit)
    return DocumentList(documents=documents, next_cursor=cursor)


@endpoints.add("GET /api/documents/{document_id}")
def describe_document(call: Call, document_id: str) -> DocumentDetail:
    """A document's status and metadata."""
    document = _readable(call, document_id)
    shown = document.live or document.pending
    return DocumentDetail(**dict(document.summary() or {}), metadata=shown.metadata if shown else {})


@endpoints.add("GET /api/documents/{document_id}/text")
def document_text(call: Call, document_id: str, query: TextQuery) -> DocumentText:
    """The extracted text, to which the offsets of passages refer, or a window of it."""
    if query.end is not None and query.end < query.start:
        raise InvalidInputError("end: must not be less than start")
    try:
        version, extracted = _live_text(call, document_id)
    except NotFoundError:
        # A newer version may have swept that one away between our two reads.
        version, extracted = _live_text(call, document_id)
    text = extracted.text
    start = min(query.start, len(text))
    return DocumentText(text=text[start : query.end], version=version, start=start, length=len(text))


@endpoints.add("GET /api/documents/{document_id}/original")
def original_link(call: Call, document_id: str) -> Link:
    """A link to the file itself, good for five minutes."""
    key = _readable(call, document_id).key
    # Whatever type the uploader gave, a browser is to show nothing but a PDF.
    is_pdf = key.lower().endswith(".pdf")
    name = quote(file_name(key), safe="")
    request = {
        "Bucket": call.services.environment.documents_bucket,
        "Key": key,
        "ResponseContentType": "application/pdf" if is_pdf else "application/octet-stream",
        "ResponseContentDisposition": f"{'inline' if is_pdf else 'attachment'}; filename*=UTF-8''{name}",
    }
    return Link(url=call.services.presigner.generate_presigned_url("get_object", request, LINK_SECONDS))


@endpoints.add("POST /api/documents/{document_id}/retry")
def retry_document(call: Call, document_id: str) -> Queued:
    """Read the file again."""
    document = _writable(call, document_id)
    call.spend("ingestion")
    call.services.queue.send(Visit(key=document.key, force=True))
    return Queued()


@endpoints.add("DELETE /api/documents/{document_id}")
def delete_document(call: Call, document_id: str) -> Deleted:
    """Delete the file and its sidecar. The listing follows within seconds."""
    key = _writable(call, document_id).key
    for doomed in (key, key + SIDECAR_SUFFIX):
        if len(doomed.encode()) <= MAX_KEY_BYTES:
            call.services.s3.delete_object(Bucket=call.services.environment.documents_bucket, Key=doomed)
    # If the file had gone already and its event was lost, S3 sends no other.
    call.services.queue.send(Visit(key=key))
    return Deleted()


def _live_text(call: Call, id: str) -> tuple[str, Extracted]:
    if not (live := _readable(call, id).live):
        raise NotFoundError("No text has been extracted from this document.", code="no_text")
    return live.version, call.services.artifacts.text(id, live.id)


def _readable(call: Call, id: str) -> Document:
    return _find(call, id, call.caller.may_read, "There is no such document.")


def _writable(call: Call, id: str) -> Document:
    return _find(call, id, call.caller.may_write, "There is no such document that you may change.")


def _find(call: Call, id: str, is_allowed: Callable[[str], bool], refusal: str) -> Document:
    document = call.services.catalog.get(id)
    if not document or document.status is None or not is_allowed(document.library_id):
        raise NotFoundError(refusal)
    return document

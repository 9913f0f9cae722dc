"""Files go straight to S3, each by a form that is good for one key and one size."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from rag_chat.api.backend import Call
from rag_chat.api.endpoints import Endpoints
from rag_chat.api.inputs import Input
from rag_chat.conversations.turn import Failure, Record
from rag_core.documents import MAX_KEY_BYTES, MAX_LIBRARY_CHARACTERS, check_library_name, document_id, document_key
from rag_core.errors import InvalidInputError, NotFoundError

# What ingest reads; a test holds the two together.
MAX_FILE_BYTES = 128 * 1024 * 1024
MAX_FILES = 100
FORM_SECONDS = 3_600
# S3 would put the browser's own file name in place of ${filename}.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\\]|\$\{filename\}")

endpoints = Endpoints()


def _library_name(name: str) -> str:
    if _UNSAFE.search(name):
        raise ValueError("must hold no backslash, control character or ${filename}")
    try:
        check_library_name(name)
    except InvalidInputError as error:
        # So that the message starts with the field's name.
        raise ValueError(error.message) from None
    return name


class FileToUpload(Input):
    path: str = Field(description="Within the library, with / between folders.")
    size: int = Field(ge=0, description="In bytes.")


class UploadsBody(Input):
    library_id: Annotated[str, Field(min_length=1, max_length=MAX_LIBRARY_CHARACTERS), AfterValidator(_library_name)]
    files: list[FileToUpload] = Field(min_length=1, max_length=MAX_FILES)


class UploadForm(Record):
    path: str
    key: str
    document_id: str
    url: str
    fields: dict[str, str]


class RefusedUpload(Record):
    path: str
    error: Failure


class Uploads(Record):
    uploads: list[UploadForm | RefusedUpload]


@endpoints.add("POST /api/uploads")
def prepare_uploads(call: Call, body: UploadsBody) -> Uploads:
    """For each file, a form to POST to its `url`: the `fields`, then the file as `file`."""
    if not call.caller.may_write(body.library_id):
        raise NotFoundError(f"library_id: there is no library named {body.library_id!r} that you may write to")
    call.spend("ingestion")
    return Uploads(uploads=[_prepare(call, body.library_id, file) for file in body.files])


def _prepare(call: Call, library: str, file: FileToUpload) -> UploadForm | RefusedUpload:
    def refused(code: str, message: str) -> RefusedUpload:
        return RefusedUpload(path=file.path, error=Failure(code=code, message=message))

    key = f"{library}/{file.path}"
    if _UNSAFE.search(key) or {"", ".", ".."} & set(file.path.split("/")):
        return refused("invalid_path", "A path is relative, with no empty, . or .. part, and no \\ or control code.")
    if len(key.encode()) > MAX_KEY_BYTES:
        return refused("invalid_path", f"Library and path together have at most {MAX_KEY_BYTES:,} bytes.")
    if not (document := document_key(key)):
        return refused("ignored", "Hidden, temporary and system files are not indexed.")
    if file.size > MAX_FILE_BYTES:
        return refused("too_large", f"A file has at most {MAX_FILE_BYTES // 2**20} MiB.")
    form = call.services.presigner.generate_presigned_post(
        call.services.environment.documents_bucket,
        key,
        Conditions=[["content-length-range", file.size, file.size]],
        ExpiresIn=FORM_SECONDS,
    )
    return UploadForm(path=file.path, key=key, document_id=document_id(document), **form)

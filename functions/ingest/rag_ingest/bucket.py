"""A key's present state in the documents bucket."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from botocore.exceptions import ClientError

from rag_core.documents import MAX_KEY_BYTES, SIDECAR_SUFFIX
from rag_core.records import Source
from rag_core.services import Services
from rag_ingest.parsing.limits import MAX_SIDECAR_BYTES
from rag_ingest.parsing.result import UnreadableError

if TYPE_CHECKING:
    from types_boto3_s3.type_defs import GetObjectOutputTypeDef

# Raise it when parsing or chunking changes what a file gives: `reindex` then reads every file again.
PIPELINE_VERSION = 1
# In the metadata of a note that `dev` puts in place of a file too large to copy.
STANDS_FOR_BYTES = "stands-for-bytes"


class StoredFile:
    """An object and its sidecar. The object's body is fetched only when it is needed."""

    def __init__(self, reply: "GetObjectOutputTypeDef", sidecar: "GetObjectOutputTypeDef | None", copy: IO[bytes]):
        claimed = reply["Metadata"].get(STANDS_FOR_BYTES, "")[:18]
        self.size = max(reply["ContentLength"], int(claimed) if claimed.isdecimal() else 0)
        self.modified_at = reply["LastModified"].timestamp()
        self.sidecar = sidecar["Body"].read(MAX_SIDECAR_BYTES + 1) if sidecar else None
        self._etags = reply["ETag"], sidecar["ETag"] if sidecar else None
        self._body = reply["Body"]
        self._copy = copy
        self._digest = ""

    def identify(self, known: Iterable[Source]) -> Source:
        for source in known:
            if (source.etag, source.sidecar_etag) == self._etags and source.pipeline == PIPELINE_VERSION:
                return source
        self.download()
        return self.source()

    def source(self) -> Source:
        """Before a download, its digest is empty."""
        return Source(etag=self._etags[0], sidecar_etag=self._etags[1], digest=self._digest, pipeline=PIPELINE_VERSION)

    def download(self) -> Path:
        if not self._digest:
            digest = hashlib.sha256(hashlib.sha256(self.sidecar).digest() if self.sidecar is not None else b"")
            for part in self._body.iter_chunks(1 << 20):
                digest.update(part)
                self._copy.write(part)
            self._copy.flush()
            self._digest = digest.hexdigest()
        return Path(self._copy.name)


@contextmanager
def open_file(services: Services, key: str) -> Iterator[StoredFile | None]:
    """None if there is no such object now, whatever the event said."""
    if (reply := _get(services, key)) is None:
        yield None
        return
    sidecar = None
    try:
        sidecar = _get(services, key + SIDECAR_SUFFIX)
        with tempfile.NamedTemporaryFile(prefix="rag-ingest-") as copy:
            yield StoredFile(reply, sidecar, copy)
    finally:
        for opened in filter(None, (reply, sidecar)):
            opened["Body"].close()


def has_changed(services: Services, key: str, source: Source) -> bool:
    try:
        return services.s3.head_object(Bucket=services.environment.documents_bucket, Key=key)["ETag"] != source.etag
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] != 404:
            raise
        return True


def _get(services: Services, key: str) -> "GetObjectOutputTypeDef | None":
    if len(key.encode()) > MAX_KEY_BYTES:
        return None
    try:
        return services.s3.get_object(Bucket=services.environment.documents_bucket, Key=key)
    except services.s3.exceptions.NoSuchKey:
        return None
    except services.s3.exceptions.InvalidObjectState:
        raise UnreadableError("The object is archived in Glacier. Restore it, then retry.") from None

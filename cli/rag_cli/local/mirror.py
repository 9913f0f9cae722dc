"""Keeps the bucket in step with the watched folder.

It polls. Unlike file events, that also works on network drives, and for a folder that is replaced as a whole.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from botocore.exceptions import ClientError

from rag_cli.folder import bucket_etags, etag_of, list_folder
from rag_cli.local.process import ending
from rag_cli.local.report import say
from rag_core.documents import SIDECAR_SUFFIX
from rag_core.errors import InvalidInputError
from rag_core.services import Services
from rag_ingest.bucket import STANDS_FOR_BYTES
from rag_ingest.parsing.limits import MAX_FILE_BYTES

if TYPE_CHECKING:
    from types_boto3_s3.type_defs import HeadObjectOutputTypeDef

# Stored with each object, so that what the mirror may delete is known after any crash.
_OURS = {"mirrored": "true"}
_POLL_SECONDS = 0.4


class File(NamedTuple):
    path: Path
    size: int
    modified: int
    # Also moves when a copy keeps the size and the modification time, and when permissions are mended.
    changed: int


@dataclass
class Scan:
    files: dict[str, File] = field(default_factory=dict)
    # A message for each key that could not be looked at, nor anything below it; "" is the whole folder.
    problems: dict[str, str] = field(default_factory=dict)

    def rules_out(self, key: str) -> bool:
        if key in self.files:
            return False
        return not any(not place or f"{key}/".startswith(f"{place}/") for place in self.problems)


class Mirror:
    def __init__(self, services: Services, folder: Path) -> None:
        self._services, self._folder = services, folder
        self._s3, self._bucket = services.s3, services.environment.documents_bucket
        self._previous = Scan()
        # None for what was in the bucket at the start and has not been compared yet.
        self._mirrored: dict[str, File | None] = {}

    def watch(self) -> None:
        self.start()
        pause = _POLL_SECONDS
        while not ending.wait(pause):
            pause = self.step()

    def start(self) -> None:
        self._mirrored = dict.fromkeys(bucket_etags(self._services))
        self._previous = self._scan()

    def step(self) -> float:
        """Act on what two scans in a row agree on, so not on a file in mid-save. Returns the seconds to the next."""
        started = time.thread_time()
        previous, scan = self._previous, self._scan()
        cost = time.thread_time() - started
        self._previous = scan
        changed = [
            key for key, file in scan.files.items() if previous.files.get(key) == file != self._mirrored.get(key)
        ]
        # Sidecars first, so that a document is read once, with its metadata.
        for key in sorted(changed, key=lambda key: not key.endswith(SIDECAR_SUFFIX)):
            self._upload(key, scan.files[key])
        for key in [key for key in self._mirrored if scan.rules_out(key) and previous.rules_out(key)]:
            if (stored := self._head(key)) and stored["Metadata"].items() >= _OURS.items():
                self._s3.delete_object(Bucket=self._bucket, Key=key)
            del self._mirrored[key]
        # A large folder at rest is scanned less often, so that watching takes a tenth of a core at most.
        return max(_POLL_SECONDS, 9 * cost) if scan == previous else _POLL_SECONDS

    def _upload(self, key: str, file: File) -> None:
        try:
            body, metadata = _copy_of(file)
        except OSError as error:
            say(f"Skipped {key}: {error.strerror}")
        else:
            stored = self._head(key) if key in self._mirrored else None
            # The same bytes from `sync` or the page are put again, to mark them as ours to delete.
            if not stored or (stored["ETag"], stored["Metadata"]) != (etag_of(body), metadata):
                self._s3.put_object(Bucket=self._bucket, Key=key, Body=body, Metadata=metadata)
        self._mirrored[key] = file

    def _head(self, key: str) -> "HeadObjectOutputTypeDef | None":
        try:
            return self._s3.head_object(Bucket=self._bucket, Key=key)
        except ClientError as error:
            if error.response["Error"]["Code"] != "404":
                raise
            return None

    def _scan(self) -> Scan:
        scan = Scan()
        try:
            listing = list_folder(self._folder)
        except InvalidInputError as error:
            scan.problems[""] = error.message
        else:
            scan.problems = {key: f"Skipped {key}: {reason}" for key, reason in listing.problems.items()}
            for key, path in listing.files.items():
                with suppress(OSError):
                    facts = path.stat()
                    scan.files[key] = File(path, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
        for _, message in sorted(scan.problems.items() - self._previous.problems.items()):
            say(message)
        return scan


def _copy_of(file: File) -> tuple[bytes, dict[str, str]]:
    """Too large a file is too large for moto's memory, so a note stands for it: it then fails as it would on AWS."""
    if file.size <= MAX_FILE_BYTES:
        return file.path.read_bytes(), _OURS
    note = f"This file of {file.size:,} bytes was too large to copy from the watched folder."
    return note.encode(), _OURS | {STANDS_FOR_BYTES: str(file.size)}

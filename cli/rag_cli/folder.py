"""Copying a folder to the documents bucket."""

import hashlib
import os
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rag_core.documents import MAX_KEY_BYTES, SIDECAR_SUFFIX, is_litter
from rag_core.errors import InvalidInputError
from rag_ingest.parsing.limits import MAX_FILE_BYTES, MIB

if TYPE_CHECKING:
    from rag_core.services import Services

_UPLOADS_AT_ONCE = 8


@dataclass
class Listing:
    files: dict[str, Path] = field(default_factory=dict)
    # Why a file or folder could not be taken. What the bucket holds at or under it is never deleted.
    problems: dict[str, str] = field(default_factory=dict)


@dataclass
class Synced:
    uploaded: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    unchanged: int = 0
    problems: dict[str, str] = field(default_factory=dict)
    # In the bucket only, and left there.
    extra: list[str] = field(default_factory=list)


def bucket_etags(services: "Services", prefix: str = "") -> dict[str, str]:
    paginator = services.s3.get_paginator("list_objects_v2")
    pages = paginator.paginate(Bucket=services.environment.documents_bucket, Prefix=prefix)
    return {item["Key"]: item["ETag"] for page in pages for item in page.get("Contents", [])}


def list_folder(folder: Path, prefix: str = "") -> Listing:
    """Raises InvalidInputError if any part cannot be listed, since its files would look deleted."""

    def refuse(error: OSError) -> None:
        raise InvalidInputError(f"Cannot list {error.filename}: {error.strerror}. Nothing was changed.")

    listing = Listing()
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not is_litter(f"{name}/file"))
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for name in [*links, *sorted(name for name in names if not is_litter(name))]:
            path = Path(parent, name)
            # macOS spells "é" as two characters; the same file should have one key from any machine.
            key = prefix + unicodedata.normalize("NFC", path.relative_to(folder).as_posix())
            problem = "another file's name differs only in its Unicode form" if key in listing.files else None
            if problem := problem or _problem(path, key):
                listing.problems[key] = problem
            else:
                listing.files[key] = path
    return listing


def sync(
    services: "Services",
    folder: Path,
    *,
    prefix: str = "",
    delete: bool = False,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Synced:
    listing, remote = list_folder(folder, prefix), bucket_etags(services, prefix)
    result = Synced(problems=listing.problems)
    guarded = tuple(f"{key}/" for key in listing.problems)
    result.extra = [
        k for k in remote if k not in listing.files and not is_litter(k) and not f"{k}/".startswith(guarded)
    ]
    if delete and result.extra and not listing.files:
        raise InvalidInputError(
            f"{folder} holds no files, so --delete would remove every document. Nothing was changed."
        )

    def upload(key: str) -> bool | str:
        """Whether it had changed, or why it was skipped."""
        try:
            if listing.files[key].stat().st_size > MAX_FILE_BYTES:
                return f"it is larger than {MAX_FILE_BYTES // MIB} MiB"
            # Read once, so that a file being written cannot change between its checksum and its upload.
            content = listing.files[key].read_bytes()
        except OSError as error:
            return error.strerror or "it cannot be read"
        if (changed := remote.get(key) != etag_of(content)) and not dry_run:
            services.s3.put_object(Bucket=services.environment.documents_bucket, Key=key, Body=content)
        return changed

    # Sidecars first, so that a document is read once, with its metadata.
    keys = sorted(listing.files, key=lambda key: not key.endswith(SIDECAR_SUFFIX))
    with ThreadPoolExecutor(_UPLOADS_AT_ONCE) as pool:
        for done, (key, outcome) in enumerate(zip(keys, pool.map(upload, keys), strict=True), 1):
            if isinstance(outcome, str):
                result.problems[key] = outcome
            elif outcome:
                result.uploaded.append(key)
            else:
                result.unchanged += 1
            progress(done, len(keys))
    if delete:
        result.deleted, result.extra = result.extra, []
        for key in [] if dry_run else result.deleted:
            services.s3.delete_object(Bucket=services.environment.documents_bucket, Key=key)
    return result


def etag_of(content: bytes) -> str:
    """Holds for an object that was put in one request, so no upload here is split."""
    return f'"{hashlib.md5(content, usedforsecurity=False).hexdigest()}"'


def _problem(path: Path, key: str) -> str | None:
    try:
        if len(key.encode()) > MAX_KEY_BYTES:
            return f"its path is longer than {MAX_KEY_BYTES:,} bytes"
        if path.is_dir():
            return "links to folders are not followed"
        if not path.is_file():
            return "it is not a regular file"
    except UnicodeEncodeError:
        return "its name is not UTF-8"
    except OSError as error:
        return error.strerror
    return None

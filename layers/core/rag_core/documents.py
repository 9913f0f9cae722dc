"""What an S3 key means: a document of some library, a document's sidecar, or litter."""

import hashlib
import re

DEFAULT_LIBRARY = "default"
SIDECAR_SUFFIX = ".metadata.json"

_LITTER_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "$recycle.bin", "@eadir"}
_LITTER_ENDINGS = ("~", ".tmp", ".swp", ".part", ".partial", ".crdownload", "_$folder$")
_EDITOR_LOCK = re.compile(r"~\$.*|#.*#", re.DOTALL)


def document_id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def library_of(key: str) -> str:
    library, slash, _ = key.partition("/")
    return library if slash and library else DEFAULT_LIBRARY


def file_name(key: str) -> str:
    return key.rpartition("/")[2]


def is_litter(key: str) -> bool:
    """Folder markers, hidden files and folders, and what editors and file managers leave behind."""
    *folders, name = key.lower().split("/")
    if not name or name.endswith(_LITTER_ENDINGS) or _EDITOR_LOCK.fullmatch(name):
        return True
    # `aws s3 cp file s3://bucket/./file` really stores "./file".
    return any(part in _LITTER_NAMES or (part.startswith(".") and part.strip(".")) for part in (*folders, name))


def document_key(key: str) -> str | None:
    """The document that a change to this key concerns, if any."""
    key = key.removesuffix(SIDECAR_SUFFIX)
    return None if is_litter(key) or key.endswith(SIDECAR_SUFFIX) else key

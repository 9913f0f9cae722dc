"""What an S3 key means: a document of some library, a document's sidecar, or litter."""

import hashlib
import re

from rag_core.errors import InvalidInputError

DEFAULT_LIBRARY = "default"
SIDECAR_SUFFIX = ".metadata.json"
MAX_KEY_BYTES = 1_024
MAX_LIBRARY_CHARACTERS = 100

_LITTER_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "$recycle.bin", "@eadir"}
_LITTER_ENDINGS = ("~", ".tmp", ".swp", ".part", ".partial", ".crdownload", "_$folder$")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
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


def check_library_name(name: str) -> None:
    """For a library that someone is about to make."""
    if not 0 < len(name) <= MAX_LIBRARY_CHARACTERS or name != name.strip() or _CONTROL.search(name):
        raise InvalidInputError(
            f"a library's name has 1 to {MAX_LIBRARY_CHARACTERS} printable characters, with no space at either end"
        )
    if re.search(r"[/\\]", name) or not name.strip(".") or is_litter(f"{name}/file"):
        raise InvalidInputError("a library's name is one folder name that is not hidden")

"""The download cache, file locks and atomic writes."""

import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from rag_cli.local.process import ending
from rag_core.errors import UnavailableError


def cache_dir() -> Path:
    return Path(os.environ.get("AGENTIC_RAG_CACHE") or platformdirs.user_cache_dir("agentic-rag")).resolve()


def others_can_reach(path: Path) -> bool:
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in (path, *path.parents) if folder.exists())


@contextmanager
def locked(path: Path, *, wait_seconds: float = 3600, busy: str = "") -> Iterator[int]:
    """Hold an exclusive lock, which the system releases however the process ends. Yields its descriptor."""
    path.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + wait_seconds
    with path.open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline or ending.wait(0.1):
                    raise UnavailableError(busy or f"Another process holds {path}.") from None
        yield file.fileno()


def write_atomically(path: Path, text: str) -> None:
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)

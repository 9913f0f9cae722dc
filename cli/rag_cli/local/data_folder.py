"""The folder in which `dev` keeps everything, and through which other commands find it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rag_cli.local.files import locked, write_atomically
from rag_core.errors import ConfigurationError

FORMAT_VERSION = 1
_MARKER = "format.json"


@dataclass(frozen=True)
class DataFolder:
    path: Path

    def log(self, part: str) -> Path:
        return self.path / "logs" / f"{part}.log"

    def publish(self, endpoints: Mapping[str, object]) -> None:
        write_atomically(self.path / "endpoints.json", json.dumps({"format": FORMAT_VERSION, **endpoints}, indent=2))

    def withdraw(self) -> None:
        (self.path / "endpoints.json").unlink(missing_ok=True)


@contextmanager
def claim(path: Path) -> Iterator[DataFolder]:
    """Create or reopen the folder, and keep any other `dev` out of it."""
    if path.exists() and not path.is_dir():
        raise ConfigurationError(f"The data folder {path} is a file. Choose another with --data-dir.")
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    busy = f"Another `agentic-rag dev` is using {path}. Stop it, or choose another folder with --data-dir."
    with locked(path / "dev.lock", wait_seconds=0, busy=busy):
        _check_format(path)
        folder = DataFolder(path)
        folder.withdraw()
        try:
            yield folder
        finally:
            folder.withdraw()


def _check_format(path: Path) -> None:
    marker = path / _MARKER
    if not marker.exists():
        write_atomically(marker, json.dumps({"format": FORMAT_VERSION}))
    try:
        is_newer = json.loads(marker.read_bytes())["format"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise ConfigurationError(f"{marker} is not ours or is damaged. Choose another --data-dir.") from None
    if is_newer:
        raise ConfigurationError(f"{path} was written by a newer agentic-rag. Upgrade, or choose another --data-dir.")

"""The Python environment that runs PyTorch, and model downloads through its Hugging Face client."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rag_cli.local import conda
from rag_cli.local.files import cache_dir, locked
from rag_cli.local.models import hub_download
from rag_cli.local.process import Child, ChildError, clean_environment
from rag_core.errors import UnavailableError

_SPECS = ["python 3.12.*", "sentence-transformers >=5,<7", "pytorch * cpu*"]


class RefusedError(UnavailableError):
    """The hub is reachable but will not serve this model."""


def models_python(progress: conda.Progress) -> list[str | Path]:
    return [conda.install("sentence-transformers", _SPECS, progress=progress) / "bin/python", "-I"]


def hub_environment() -> dict[str, str]:
    return clean_environment() | {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}


def download(repository: str, files: Sequence[str], progress: conda.Progress) -> Path:
    """The folder that holds these files of the model. An interrupted download is resumed."""
    name = repository.replace("/", "--")
    folder = cache_dir() / "models" / name
    with locked(folder.with_name(f"{name}.lock")) as lock:
        if not all((folder / file).exists() for file in files):
            command = [*models_python(progress), hub_download.__file__, repository, folder, *files]
            log = folder.with_name(f"{name}.log")
            child = Child(f"Downloading {repository}", command, log, hub_environment(), locks=[lock])
            try:
                child.run(lambda _: progress(f"downloading {repository}, {_megabytes(folder)} MB so far"))
            except ChildError as error:
                if error.status == hub_download.REFUSED_STATUS:
                    raise RefusedError(error.message) from None
                raise
    return folder


def _megabytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(OSError):
            total += path.stat().st_size
    return total // 1_000_000

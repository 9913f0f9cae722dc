"""Programs from conda-forge, installed once into the user's cache."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from rag_cli.local.files import cache_dir, locked
from rag_cli.local.process import Child, python_module

Progress = Callable[[str], None]


def install(name: str, specs: Sequence[str], *, cache: Path | None = None, progress: Progress = lambda _: None) -> Path:
    """The prefix of an environment that holds `specs`: install("python", ["python 3.13.*"]) / "bin/python"."""
    cache = cache or cache_dir()
    digest = hashlib.sha256("\n".join(sorted(specs)).encode()).hexdigest()[:8]
    prefix = cache / "programs" / f"{name}-{digest}"
    # A prefix cannot be built elsewhere and renamed, since its path is written into its files.
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    with locked(prefix.with_name(f"{prefix.name}.lock")) as lock:
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            # In a process of its own, because the installer's native threads cannot be interrupted.
            command = python_module("rag_cli.local.conda_install", cache / "conda", prefix, *specs)
            log = prefix.with_name(f"{prefix.name}.log")
            installer = Child(f"Downloading {name} from conda-forge", command, log, locks=[lock])
            # Its other output is an error, which is raised instead.
            installer.run(lambda line: progress(line) if line.startswith(("reading ", "downloading ")) else None)
            complete.touch()
    return prefix

"""Builds one Lambda artifact, without Docker: our package, its locked dependencies as Linux wheels, and bytecode."""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from toolchain import LAMBDA_PYTHON, LOCK_FILE, ROOT, lambda_python, run, uv


class Part(NamedTuple):
    folder: Path
    contents: tuple[str, ...]
    # Where the files go inside the artifact, and where Lambda then puts them.
    subfolder: str
    mounted_at: str


PARTS = {
    "core": Part(ROOT / "layers/core", ("rag_core",), "python", "/opt/python"),
    "chat": Part(ROOT / "functions/chat", ("rag_chat", "run.sh"), "", "/var/task"),
    "ingest": Part(ROOT / "functions/ingest", ("rag_ingest",), "", "/var/task"),
}
# The runtime is Amazon Linux 2023, which has glibc 2.34.
PLATFORMS = {"x86_64": "x86_64-manylinux_2_34", "arm64": "aarch64-manylinux_2_34"}


def build(name: str, artifact: Path, architecture: str) -> None:
    part = PARTS[name]
    target = artifact / part.subfolder
    for_lambda = ["--python", str(lambda_python()), "--python-version", LAMBDA_PYTHON, "--only-binary", ":all:"]
    for_lambda += ["--python-platform", PLATFORMS[architecture]]
    pins = _pins(part, for_lambda)
    if name != "core":
        pins -= _pins(PARTS["core"], for_lambda)
    # Copied, since a link would let a later change to the artifact reach uv's cache.
    run(uv(), "pip", "install", *for_lambda, "--no-deps", "--link-mode", "copy", "--target", target, *sorted(pins))
    _drop_installer_files(target)
    # Some wheels hold files that they never import and that do not compile, such as ones for Python 2.
    subprocess.run(_compiler(target, part.mounted_at), capture_output=True)
    for item in part.contents:
        if (part.folder / item).is_dir():
            shutil.copytree(part.folder / item, target / item, ignore=shutil.ignore_patterns("__pycache__", ".*"))
            run(*_compiler(target / item, f"{part.mounted_at}/{item}"))
        else:
            shutil.copyfile(part.folder / item, target / item)
            (target / item).chmod(0o755)


def _pins(part: Part, for_lambda: list[str]) -> set[str]:
    """All that the part needs, at the versions of the lock file."""
    options = ["--constraint", str(LOCK_FILE), "--no-header", "--no-annotate"]
    pins = set(run(uv(), "pip", "compile", *for_lambda, *options, part.folder / "requirements.in").split())
    if unlocked := pins - set(LOCK_FILE.read_text().split()):
        sys.exit(f"Not in {LOCK_FILE.name}: {', '.join(sorted(unlocked))}. Run `make lock`.")
    return pins


def _drop_installer_files(target: Path) -> None:
    """Scripts name this machine's Python, and records hold the scripts' hashes: both would make builds differ."""
    shutil.rmtree(target / "bin", ignore_errors=True)
    for file in (target / ".lock", *target.glob("*.dist-info/RECORD")):
        file.unlink(missing_ok=True)


def _compiler(folder: Path, mounted_at: str) -> list[str | Path]:
    # SAM's zips date every file 1980, so bytecode that is checked by date would be ignored at each cold start.
    options = ["-q", "-j", "0", "--invalidation-mode", "unchecked-hash", "-d", mounted_at]
    return [lambda_python(), "-I", "-m", "compileall", *options, folder]


def _template_architecture() -> str:
    found = re.findall(r"^ +Architecture: *(\w+)", (ROOT / "template.yaml").read_text(), re.MULTILINE)
    if len(found) != 1 or found[0] not in PLATFORMS:
        sys.exit(f"template.yaml needs one `Architecture:` line, with {' or '.join(PLATFORMS)}.")
    return str(found[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("artifact", type=Path, help="an empty folder")
    parser.add_argument("--architecture", choices=PLATFORMS, help="default: the one in template.yaml")
    arguments = parser.parse_args()
    build(arguments.part, arguments.artifact, arguments.architecture or _template_architecture())

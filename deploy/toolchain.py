"""The programs that building needs, installed on first use under .tools/:  toolchain.py sam|python  prints the path.

It uses only the standard library, because a plain `sam build` runs it with whatever Python is at hand.
"""

from __future__ import annotations

import fcntl
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOCK_FILE = ROOT / "requirements.lock"
TOOLS = ROOT / ".tools"
LAMBDA_PYTHON = "3.13"
SAM_CLI = "aws-sam-cli==1.170.0"

# It leaves by os._exit because rattler's threads can crash an interpreter that is shutting down.
_CONDA_INSTALL = """
import asyncio, os, sys, rattler
async def install(prefix, spec):
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
asyncio.run(install(*sys.argv[1:]))
os._exit(0)
"""


def run(*command: str | Path) -> str:
    """Return the command's output, or exit with its complaint."""
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"Failed: {' '.join(map(str, command))}\n{result.stdout}{result.stderr}")
    return result.stdout


def installed(name: str, version: str, install: Callable[[Path], object]) -> Path:
    """The folder that holds this version of a tool. Parallel builds wait for one installation."""
    folder = TOOLS / name
    stamp = folder / ".installed"
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / f"{name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Scripts name their interpreter by its full path, so a moved checkout installs again.
        wanted = f"{version} in {folder}"
        if not stamp.exists() or stamp.read_text() != wanted:
            print(f"Installing {wanted}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            stamp.write_text(wanted)
    return folder


def uv() -> Path:
    def install(folder: Path) -> None:
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin/python", "-m", "pip", "install", _pin("uv"))

    for_development = ROOT / ".venv/bin/uv"
    return for_development if for_development.exists() else installed("uv", _pin("uv"), install) / "bin/uv"


def sam() -> Path:
    """In an environment of its own, because its pins conflict with ours."""
    return _environment("sam", SAM_CLI) / "bin/sam"


def lambda_python() -> Path:
    """Lambda's version of Python, the only one that can write bytecode for it."""
    if on_path := shutil.which(f"python{LAMBDA_PYTHON}"):
        # A version manager's shim may be on the path without working.
        found = subprocess.run([on_path, "-c", "import sys; print(sys.executable)"], capture_output=True, text=True)
        if found.returncode == 0:
            return Path(found.stdout.strip())

    def install(folder: Path) -> None:
        installer = _environment("rattler", _pin("py-rattler")) / "bin/python"
        run(installer, "-c", _CONDA_INSTALL, folder, f"python {LAMBDA_PYTHON}.*")

    return installed("python", f"Python {LAMBDA_PYTHON}", install) / f"bin/python{LAMBDA_PYTHON}"


def _environment(name: str, requirement: str) -> Path:
    def install(folder: Path) -> None:
        run(uv(), "venv", "--python", sys.executable, folder)
        run(uv(), "pip", "install", "--python", folder / "bin/python", requirement)

    return installed(name, requirement, install)


def _pin(package: str) -> str:
    (pin,) = re.findall(rf"^{package}==\S+", LOCK_FILE.read_text(), re.MULTILINE)
    return str(pin)


if __name__ == "__main__":
    print({"sam": sam, "python": lambda_python}[sys.argv[1]]())

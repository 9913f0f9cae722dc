"""Child processes that log to a file and never outlive us."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from rag_core.errors import UnavailableError

LIFELINE = Path(__file__).with_name("lifeline.py")
MAX_LOG_BYTES = 20_000_000
_PRIVATE_PREFIXES = ("AWS_", "MOTO_", "OPENAI_")

_running: set["Child"] = set()
# Set once this process is on its way out.
ending = threading.Event()


class ChildError(UnavailableError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def clean_environment() -> dict[str, str]:
    """Our own, without the user's AWS account or provider keys."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_PRIVATE_PREFIXES) and not name.endswith("_API_KEY")
    }


def stop_everything() -> None:
    """Stop every child and start no more, which also ends any thread that is waiting for one."""
    ending.set()
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(Child.stop, list(_running)))


def python_module(name: str, *arguments: str | Path) -> list[str | Path]:
    # -P keeps files in the user's working folder from shadowing our imports.
    return [sys.executable, "-P", "-m", name, *arguments]


@dataclass(eq=False)
class Child:
    name: str
    command: Sequence[str | Path]
    log: Path
    environment: Mapping[str, str] | None = field(default=None, repr=False)
    is_ready: Callable[[], bool] = lambda: True
    cwd: Path | None = None
    account: tuple[int, int] | None = None
    grace_seconds: float = 3
    # Descriptors of file locks that must stay held until the child has really gone.
    locks: Sequence[int] = ()

    def __post_init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._guard = threading.Lock()
        self._stopped = False
        self._log_start = 0

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int | None:
        """Also the id of the process group that holds the child and its children."""
        return self._process.pid if self._process else None

    @property
    def has_exited(self) -> bool:
        return self._process is not None and self._process.poll() is not None

    def start(self, timeout_seconds: float = 300) -> None:
        """Start, or start again after a crash, and wait until the child is ready."""
        self._spawn()
        deadline = time.monotonic() + timeout_seconds
        while not self.is_ready():
            if self.has_exited:
                raise self._failure("could not start")
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {timeout_seconds:.0f} s")
            time.sleep(0.05)

    def run(self, on_output: Callable[[str], None] = lambda _: None) -> None:
        """Run to the end, reporting the latest line of output as it goes."""
        try:
            process = self._spawn()
            while process.poll() is None:
                time.sleep(0.2)
                on_output(self._last_line())
        finally:
            self.stop()
        if process.returncode:
            raise self._failure("failed")

    def stop(self) -> None:
        with self._guard:
            self._stopped = True
            self._end()
            _running.discard(self)

    def _spawn(self) -> subprocess.Popen[bytes]:
        with self._guard:
            _running.add(self)
            if self._stopped or ending.is_set():
                raise ChildError(f"{self.name} was stopped.")
            self._end()
            self.log.parent.mkdir(parents=True, exist_ok=True)
            if self.log.exists() and self.log.stat().st_size > MAX_LOG_BYTES:
                self.log.replace(self.log.with_suffix(".old.log"))
            account = "{}:{}".format(*self.account) if self.account else "-"
            with self.log.open("ab") as log:
                self._log_start = log.tell()
                self._process = subprocess.Popen(
                    [sys.executable, "-I", "-S", LIFELINE, str(self.grace_seconds), account, *self.command],
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    env=self.environment,
                    cwd=self.cwd,
                    pass_fds=self.locks,
                    start_new_session=True,
                )
            return self._process

    def _end(self) -> None:
        process = self._process
        if process is None or process.stdin is None or process.stdin.closed:
            return
        process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(self.grace_seconds + 2)
        # A child that crashed may have left children of its own.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def _last_line(self) -> str:
        with self.log.open("rb") as log:
            log.seek(max(self._log_start, self.log.stat().st_size - 4000))
            lines = log.read().decode(errors="replace").splitlines()
        last = next((line.strip() for line in reversed(lines) if line.strip()), "")
        return "".join(filter(str.isprintable, last))[:400]

    def _failure(self, what: str) -> ChildError:
        message = f"{self.name} {what}: {self._last_line() or 'no output'} (see {self.log})"
        return ChildError(message, self._process.returncode if self._process else None)

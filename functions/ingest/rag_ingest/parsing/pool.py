"""Runs the readers in child processes, so that a hang, a crash or a memory blow-up fails one file only.

Plain pipes, because Lambda has no /dev/shm and so none of multiprocessing's queues.
"""

import json
import os
import selectors
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rag_ingest.parsing import limits
from rag_ingest.parsing.result import Parsed, UnreadableError

_START = "import sys; sys.path[:] = sys.argv[1:]; from rag_ingest.parsing.worker import serve; serve()"
# Parsers meet untrusted bytes, so they are given no credentials.
_INHERITED = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX")
_START_SECONDS = 60
_WATCH_SECONDS = 0.05
# Memory that a large file left behind is given back by replacing the process.
_IDLE_MEMORY_BYTES = 200 * limits.MIB


class ParserUnavailableError(RuntimeError):
    """No parser could look at the file. The file is not at fault, so trying again may help."""


class _CrowdedOutError(Exception):
    """The pool as a whole ran short of memory, and this file is the one to try again alone."""


class _Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-S", "-P", "-c", _START, *(str(Path(entry).absolute()) for entry in sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={name: os.environ[name] for name in _INHERITED if name in os.environ},
        )
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._replies, selectors.EVENT_READ)
        self._started = False

    def ask(self, path: Path, name: str, timeout: float, watch: Callable[[], None]) -> tuple[dict[str, Any], str]:
        """Raises TimeoutError, EOFError if the process dies, and whatever `watch` raises meanwhile."""
        try:
            if not self._started:
                self._receive(time.monotonic() + _START_SECONDS, lambda: None)
                self._started = True
            request = {"path": str(path.absolute()), "name": name, "timeout": timeout}
            self._requests.write(json.dumps(request).encode() + b"\n")
            self._requests.flush()
        except (EOFError, OSError) as error:
            raise ParserUnavailableError("The parser process did not start.") from error
        return self._receive(time.monotonic() + timeout, watch)

    def _receive(self, deadline: float, watch: Callable[[], None]) -> tuple[dict[str, Any], str]:
        received = bytearray()
        while (end := received.find(b"\n")) < 0:
            received += self._read(deadline, watch)
        header = json.loads(received[:end])
        del received[: end + 1]
        while len(received) < header.get("size", 0):
            received += self._read(deadline, watch)
        return header, received.decode()

    def _read(self, deadline: float, watch: Callable[[], None]) -> bytes:
        while not self._selector.select(_WATCH_SECONDS):
            watch()
            if time.monotonic() > deadline:
                raise TimeoutError
        if data := os.read(self._replies.fileno(), 1 << 16):
            return data
        raise EOFError

    def memory(self) -> int:
        """Resident bytes; 0 where there is no /proc to tell."""
        try:
            return int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        except (OSError, IndexError):
            return 0

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def discard(self) -> None:
        self.kill()
        self._selector.close()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()


class ParserPool:
    """Up to `size` reusable parser processes, started as they are needed. Safe to share between threads."""

    def __init__(self, size: int) -> None:
        if size < 1:
            raise ValueError("A parser pool needs at least one process.")
        self._size = size
        self._changed = threading.Condition()
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._wanting_solitude = 0
        self._closed = False

    def parse(self, path: Path, name: str, timeout: float) -> Parsed:
        """As `read.parse`. `timeout` is in seconds of reading; waiting for a free process does not count."""
        try:
            return self._parse(path, name, timeout, alone=False)
        except _CrowdedOutError:
            with self._changed:
                self._wanting_solitude += 1
            try:
                return self._parse(path, name, timeout, alone=True)
            finally:
                with self._changed:
                    self._wanting_solitude -= 1
                    self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            while self._idle:
                self._idle.pop().discard()
            for child in self._busy:
                child.kill()
            self._changed.notify_all()

    def _parse(self, path: Path, name: str, timeout: float, *, alone: bool) -> Parsed:
        child = self._take(alone)
        reusable = False
        try:
            header, text = child.ask(path, name, timeout, lambda: self._watch_memory(child))
            reusable = child.memory() < _IDLE_MEMORY_BYTES
        except TimeoutError:
            raise UnreadableError(
                f"Reading the file took longer than {timeout:g} seconds. It is damaged or too complex to read."
            ) from None
        except EOFError:
            if self._closed:
                raise ParserUnavailableError("The parser pool was closed.") from None
            raise UnreadableError("The reader crashed on this file, which is probably damaged or too large.") from None
        finally:
            self._give_back(child, reusable)
        if "unreadable" in header:
            raise UnreadableError(header["unreadable"])
        if "fault" in header:
            raise ParserUnavailableError(header["fault"])
        fields = header["parsed"]
        return Parsed(**{**fields, "text": text, "page_starts": [tuple(start) for start in fields["page_starts"]]})

    def _take(self, alone: bool) -> _Child:
        def has_room() -> bool:
            return not self._busy if alone else len(self._busy) < self._size and not self._wanting_solitude

        with self._changed:
            self._changed.wait_for(lambda: self._closed or has_room())
            if self._closed:
                raise ParserUnavailableError("The parser pool was closed.")
            while self._idle and not self._idle[-1].is_alive():
                self._idle.pop().discard()
            child = self._idle.pop() if self._idle else _Child()
            self._busy.add(child)
            return child

    def _give_back(self, child: _Child, reusable: bool) -> None:
        with self._changed:
            self._busy.remove(child)
            if reusable and not self._closed:
                self._idle.append(child)
            else:
                child.discard()
            self._changed.notify_all()

    def _watch_memory(self, child: _Child) -> None:
        with self._changed:
            held = {other: other.memory() for other in self._busy}
        if held[child] > limits.MAX_PARSER_MEMORY_BYTES:
            raise UnreadableError(
                f"The file is too large: reading it needs over {limits.MAX_PARSER_MEMORY_BYTES // limits.MIB:,} MiB "
                "of memory. Split it."
            )
        if len(held) > 1 and sum(held.values()) > limits.MAX_POOL_MEMORY_BYTES and held[child] == max(held.values()):
            raise _CrowdedOutError

"""Keeps children running."""

import threading
import time
from collections.abc import Callable

from rag_cli.local.process import Child, ending
from rag_cli.local.report import say
from rag_core.errors import RagError
from rag_core.observability import log_failure

_LONGEST_PAUSE_SECONDS = 60


def in_background(job: Callable[[], object], what: str) -> None:
    """Run a job once, in a thread, trying again until it succeeds."""
    threading.Thread(target=until_done, args=(job, what), daemon=True).start()


def until_done(job: Callable[[], object], what: str) -> None:
    pause, said = 1, ""
    while not ending.is_set():
        try:
            job()
            return
        except Exception as error:
            if ending.is_set():
                return
            log_failure(what, error)
            cause = error.message if isinstance(error, RagError) else type(error).__name__
            if cause != said:
                say(f"{what} failed, and will be tried again: {cause}")
                said = cause
        ending.wait(pause)
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


def keep_running(child: Child, after_restart: Callable[[], object] = lambda: None) -> None:
    def watch() -> None:
        pause, started = 0, time.monotonic()
        while not ending.wait(0.2):
            if not child.has_exited:
                continue
            # One that dies again and again is given ever longer to recover.
            pause = min(pause * 2 or 1, _LONGEST_PAUSE_SECONDS) if time.monotonic() - started < 60 + pause else 1
            if ending.wait(pause - 1):
                return
            say(f"{child.name} stopped and is being restarted (see {child.log}).")
            until_done(child.start, f"Restarting {child.name}")
            until_done(after_restart, f"Recovering from the restart of {child.name}")
            started = time.monotonic()
            if not ending.is_set():
                say(f"{child.name} is back.")

    threading.Thread(target=watch, daemon=True).start()

"""What `dev` prints: few lines, and only when something has changed."""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from rag_core.records import DocumentSummary

_REPEAT_SECONDS = 10
_MAX_PROBLEMS_AT_ONCE = 10
_printing = threading.Lock()


def say(line: str) -> None:
    # File names can hold control characters; and the terminal may have gone, which must not stop a clean exit.
    with _printing, suppress(OSError):
        print("".join(c if c.isprintable() or c == "\u3000" else "?" for c in line), flush=True)


def progress_of(part: str) -> Callable[[str], None]:
    """Prints each new stage at once, and a stage's changing numbers now and then."""
    stage, said, said_at = "", "", 0.0

    def report(line: str) -> None:
        nonlocal stage, said, said_at
        without_numbers = re.sub(r"\d+", "", line)
        if line and line != said and (without_numbers != stage or time.monotonic() - said_at > _REPEAT_SECONDS):
            stage, said, said_at = without_numbers, line, time.monotonic()
            say(f"{part}: {line}")

    return report


class IndexingReport:
    def __init__(self) -> None:
        self._problems: set[str] = set()
        self._said, self._quiet_until = "0 ready", 0.0

    def update(self, documents: Iterable[DocumentSummary], queued: int) -> None:
        documents = list(documents)
        self._name_problems(documents)
        counts = Counter(document.status for document in documents)
        line = f"{counts['ready']} ready" + (f", {counts['failed']} failed" if counts["failed"] else "")
        is_busy = bool(counts["processing"] or queued)
        again = sum(document.status == "processing" and document.chunks > 0 for document in documents)
        line += f", {again} searchable while they are read again" if again else ""
        line += ", indexing more" if is_busy else ""
        if line != self._said and (not is_busy or time.monotonic() > self._quiet_until):
            say(f"Documents: {line}")
            self._said, self._quiet_until = line, time.monotonic() + _REPEAT_SECONDS

    def _name_problems(self, documents: list[DocumentSummary]) -> None:
        problems = {
            f"{'Failed' if document.status == 'failed' else 'Retrying'}: {document.key}: {document.error}"
            for document in documents
            if document.error
        }
        new = sorted(problems - self._problems)
        self._problems = problems
        for problem in new[:_MAX_PROBLEMS_AT_ONCE]:
            say(problem)
        if len(new) > _MAX_PROBLEMS_AT_ONCE:
            say(f"... and {len(new) - _MAX_PROBLEMS_AT_ONCE} more: `agentic-rag status` lists them.")

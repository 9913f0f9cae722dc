"""The parser process: one JSON line in for each file; one JSON line and then the text out."""

import json
import os
import queue
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from rag_ingest.parsing.read import parse
from rag_ingest.parsing.result import UnreadableError


def serve() -> None:
    # Ctrl-C reaches the whole process group, and it is for the parent to decide what stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a library prints may quote the document, and must reach neither the replies nor the logs.
    replies = os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    # Should memory run out, the kernel is to kill this process rather than its parent.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    replies.write(b"{}\n")
    replies.flush()
    while True:
        request = json.loads(requests.get())
        # An alarm ends the process even when the parent is gone and a library holds the interpreter's lock.
        signal.alarm(int(request["timeout"]) + 5)
        header, text = _answer(Path(request["path"]), request["name"])
        signal.alarm(0)
        replies.write(json.dumps({**header, "size": len(text)}).encode() + b"\n")
        replies.write(text)
        replies.flush()
        del text


def _listen(requests: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes when the parent dies, however it dies."""
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)


def _answer(path: Path, name: str) -> tuple[dict[str, Any], bytes]:
    try:
        parsed = parse(path, name)
    except UnreadableError as error:
        return {"unreadable": str(error)}, b""
    except (OSError, ImportError) as error:
        return {"fault": f"{type(error).__name__}: {error}"}, b""
    return {"parsed": {**vars(parsed), "text": ""}}, parsed.text.encode()

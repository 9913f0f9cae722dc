"""Runs a command and ends it, with all that it started, when our standard input closes.

The parent holds the other end of that pipe, so the command cannot outlive it, even after kill -9.
Run by path, as the leader of a new session:  lifeline.py GRACE_SECONDS UID:GID|- COMMAND...
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress


def main(grace_seconds: str, account: str, *command: str) -> int:
    # A handler, unlike SIG_IGN, is not inherited by the command.
    signal.signal(signal.SIGTERM, lambda *_: None)
    if account == "-":
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    else:
        user, group = map(int, account.split(":"))
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, user=user, group=group, extra_groups=[])
    parent_gone = threading.Event()

    def end_with_parent() -> None:
        os.read(0, 1)
        parent_gone.set()
        os.killpg(0, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            child.wait(float(grace_seconds))
        child.kill()

    threading.Thread(target=end_with_parent, daemon=True).start()
    status = child.wait()
    if parent_gone.is_set():
        os.killpg(0, signal.SIGKILL)
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))

import subprocess
import sys

import psutil
import pytest

from rag_cli.local import conda
from rag_cli.local.process import Child, ChildError
from tests.support.dev_process import is_alive
from tests.support.stack import wait_until

STUBBORN = "trap '' TERM; sleep 600 & sleep 600 & wait"


def test_a_stubborn_child_and_its_children_end_when_the_parent_is_killed(tmp_path):
    script = f"""
import pathlib, time
from rag_cli.local.process import Child
Child("x", ["sh", "-c", {STUBBORN!r}], pathlib.Path({str(tmp_path / "log")!r}), grace_seconds=0.2).start()
time.sleep(600)
"""
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        try:
            family = psutil.Process(parent.pid)
            wait_until(lambda: len(family.children(recursive=True)) == 4)
            children = family.children(recursive=True)
        finally:
            parent.kill()
    wait_until(lambda: not any(map(is_alive, children)), 10)


def test_a_child_that_cannot_start_is_quoted_and_leaves_nothing(tmp_path):
    command = ["sh", "-c", f"sleep 600 & echo $! > '{tmp_path}/pid'; echo no room left; exit 3"]
    child = Child("Server", command, tmp_path / "log", is_ready=lambda: False)
    with pytest.raises(ChildError, match=r"Server could not start: no room left \(see .*log\)") as failure, child:
        pass
    assert failure.value.status == 3
    pid = int((tmp_path / "pid").read_text())
    wait_until(lambda: not psutil.pid_exists(pid) or not is_alive(psutil.Process(pid)), 10)


def test_a_failed_install_says_why_and_is_not_taken_for_a_finished_one(tmp_path):
    for _ in range(2):
        with pytest.raises(ChildError, match=r"Downloading tool from conda-forge failed: .* try again") as failure:
            conda.install("tool", ["not a [valid spec"], cache=tmp_path)
        assert "Traceback" not in failure.value.message

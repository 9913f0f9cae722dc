import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from rag_ingest.parsing import limits, pool
from rag_ingest.parsing.pool import ParserPool, ParserUnavailableError
from rag_ingest.parsing.read import parse
from rag_ingest.parsing.result import UnreadableError
from tests.parsing.samples import lines, pdf
from tests.support.stack import wait_until

# Runs in the child: a reader that misbehaves as the file's name says.
MISBEHAVING = """
import os, sys, time
sys.path[:] = sys.argv[1:]
from rag_ingest.parsing import worker
from rag_ingest.parsing.result import Parsed

def parse(path, name):
    print("noise from a library", flush=True)
    action, _, amount = name.partition(" ")
    if action == "crash":
        os.kill(os.getpid(), 9)
    if action == "hang":
        path.touch()
        time.sleep(60)
    if action == "hold":
        held = b"x" * (int(amount) << 20)
        time.sleep(1)
    return Parsed(str(os.getpid()), metadata=dict(os.environ))

worker.parse = parse
worker.serve()
"""
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="memory is watched through /proc")


@pytest.fixture
def parsers():
    parsers = ParserPool(2)
    yield parsers
    parsers.close()


@pytest.fixture
def misbehaving(parsers, monkeypatch, tmp_path):
    monkeypatch.setattr(pool, "_START", MISBEHAVING)
    return lambda name, timeout=30: parsers.parse(tmp_path / "started", name, timeout)


def test_gives_what_reading_in_process_gives(parsers, tmp_path):
    files = {f"{n}.md": f"---\nn: {n}\n---\n# 年假 {n}\n".encode() + b"words\n" * 5_000 * n for n in range(12)}
    files["a.pdf"] = pdf(lines("One"), lines("Two"))
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    with ThreadPoolExecutor(5) as threads:
        results = list(threads.map(lambda name: parsers.parse(tmp_path / name, name, 60), files))
    assert results == [parse(tmp_path / name, name) for name in files]


def test_a_refusal_keeps_its_cause(parsers, tmp_path):
    (tmp_path / "a").write_text(" ")
    with pytest.raises(UnreadableError, match="no text"):
        parsers.parse(tmp_path / "a", "a.txt", 30)


def test_a_missing_download_is_not_the_files_fault(parsers, tmp_path):
    with pytest.raises(ParserUnavailableError, match="FileNotFoundError"):
        parsers.parse(tmp_path / "gone", "a.txt", 30)


def test_a_process_that_cannot_start_is_not_the_files_fault(parsers, monkeypatch, tmp_path):
    monkeypatch.setattr(pool, "_START", "raise SystemExit(1)")
    with pytest.raises(ParserUnavailableError, match="did not start"):
        parsers.parse(tmp_path, "a.txt", 30)


def test_processes_are_reused_up_to_the_size(misbehaving):
    with ThreadPoolExecutor(6) as threads:
        assert len({parsed.text for parsed in threads.map(misbehaving, ["fine"] * 30)}) <= 2


def test_children_get_no_secrets(misbehaving, monkeypatch):
    for name in ("AWS_SESSION_TOKEN", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "not-for-parsers")
    environment = misbehaving("fine").metadata
    assert environment["PATH"] == os.environ["PATH"]
    assert "not-for-parsers" not in environment.values()


@pytest.mark.parametrize(
    ("name", "timeout", "cause"), [("hang", 0.2, "longer than 0.2 seconds"), ("crash", 30, "crashed")]
)
def test_a_hang_or_crash_fails_that_file_only(misbehaving, name, timeout, cause):
    before = int(misbehaving("fine").text)
    with pytest.raises(UnreadableError, match=cause):
        misbehaving(name, timeout)
    assert not psutil.pid_exists(before)
    assert int(misbehaving("fine").text) != before


def test_a_process_that_died_while_idle_is_replaced(misbehaving):
    child = psutil.Process(int(misbehaving("fine").text))
    child.kill()
    wait_until(lambda: child.status() == psutil.STATUS_ZOMBIE and child.num_threads() == 1)
    assert int(misbehaving("fine").text) != child.pid


@needs_proc
def test_a_memory_blow_up_fails_that_file_only(misbehaving, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARSER_MEMORY_BYTES", 80 * limits.MIB)
    with pytest.raises(UnreadableError, match="80 MiB of memory"):
        misbehaving("hold 120")
    assert misbehaving("fine").text


@needs_proc
def test_files_that_only_fit_one_at_a_time_both_succeed(misbehaving, monkeypatch):
    monkeypatch.setattr(limits, "MAX_POOL_MEMORY_BYTES", 150 * limits.MIB)
    with ThreadPoolExecutor(2) as threads:
        processes = {int(parsed.text) for parsed in threads.map(misbehaving, ["hold 90", "hold 100"])}
    # The one that was crowded out ran again in the other's process.
    assert len(processes) == 1


def test_closing_interrupts_work_without_blaming_the_file(parsers, misbehaving, tmp_path):
    with ThreadPoolExecutor(1) as threads:
        result = threads.submit(misbehaving, "hang")
        wait_until((tmp_path / "started").exists)
        parsers.close()
        with pytest.raises(ParserUnavailableError, match="closed"):
            result.result()


def test_a_busy_child_dies_with_its_parent(tmp_path):
    code = (
        "import pathlib, sys; from rag_ingest.parsing import pool; pool._START = sys.argv[1];"
        "pool.ParserPool(1).parse(pathlib.Path(sys.argv[2]), 'hang', 60)"
    )
    with subprocess.Popen([sys.executable, "-c", code, MISBEHAVING, tmp_path / "started"]) as parent:
        wait_until((tmp_path / "started").exists)
        (child,) = psutil.Process(parent.pid).children()
        parent.kill()

    def has_ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)

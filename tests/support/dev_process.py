"""Runs the real `agentic-rag dev`, for tests and benchmarks.

with DevProcess(data_dir, docs=folder, model_url=server.url) as dev:
    dev.request("POST", "/api/search", {"query": "locks"})
"""

import json
import signal
import subprocess
import sys
import tempfile
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil

from rag_cli.local import loopback
from rag_cli.local.process import clean_environment
from rag_core.environment import Environment
from tests.support.stack import wait_until

COMMAND = Path(sys.executable).with_name("agentic-rag")
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class DevProcess:
    """`model_url` is a provider's base URL, ending in /v1. Without it, `dev` starts the real local models."""

    def __init__(self, data_dir, *, docs=None, model_url=None, arguments=(), env=None, port=None, command=COMMAND):
        self.data_dir = Path(data_dir)
        self.port = port or loopback.free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._program = command
        self._arguments = ["--port", str(self.port), *(["--docs", docs] if docs else []), *arguments]
        self._env = {k: v for k, v in clean_environment().items() if k.lower() not in Environment.model_fields}
        if model_url:
            self._env |= {"OPENAI_BASE_URL": model_url, "CHAT_MODEL": "scripted", "EMBEDDING_MODEL": "scripted"}
        self._env |= env or {}
        self.process = None

    def __enter__(self):
        self._scratch = tempfile.TemporaryDirectory()
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        self._scratch.cleanup()

    def start(self, seconds=240):
        """Also for starting again after `stop`."""
        self._log = Path(self._scratch.name) / "output"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [self._program, "dev", "--data-dir", self.data_dir, *self._arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._env,
                cwd=self._scratch.name,
            )
        wait_until(lambda: self.url in self.output or self.process.poll() is not None, seconds)
        assert self.process.poll() is None, self.output
        self.endpoints = json.loads((self.data_dir / "endpoints.json").read_text())

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            try:
                self.process.wait(30)
            except subprocess.TimeoutExpired:
                self.process.kill()
                raise
        return self.process and self.process.returncode

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def part(self, word):
        """The process whose command line holds `word`, such as org.opensearch or rag_chat."""
        for child in self.descendants():
            with suppress(psutil.NoSuchProcess):
                line = " ".join(child.cmdline())
                if word in line and "lifeline.py" not in line:
                    return child
        raise LookupError(word)

    def request(self, method, path, body=None, headers=None):
        """The JSON reply; raises HTTPError for a 4xx or 5xx."""
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **(headers or {})}
        with _direct.open(urllib.request.Request(self.url + path, data, headers, method=method), timeout=120) as reply:
            return json.load(reply)

    def run(self, *arguments):
        """Run another command of the CLI against this stack, and return what it printed."""
        command = [self._program, *arguments, "--data-dir", self.data_dir]
        result = subprocess.run(command, env=clean_environment(), capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

"""Runs built artifacts as Lambda does: a bare Python, the function and its layer on the path, and nothing else."""

import json
import os
import platform
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from rag_cli.local.loopback import free_port
from tests.deploy.sam import ROOT

(ARCHITECTURE,) = re.findall(r"^ +Architecture: *(\w+)", (ROOT / "template.yaml").read_text(), re.MULTILINE)
needs_lambdas_platform = pytest.mark.skipif(
    (sys.platform, platform.machine().replace("aarch64", "arm64")) != ("linux", ARCHITECTURE),
    reason=f"the artifacts run only on {ARCHITECTURE} Linux",
)

# Like the managed runtime's bootstrap, it changes only its own sys.path: a child process inherits none of it.
_BOOTSTRAP = """
import os, sys
sys.path[:1] = [os.environ["LAMBDA_TASK_ROOT"], sys.argv[1]]
from awslambdaric.__main__ import main
main(["bootstrap", os.environ["_HANDLER"]])
"""


@contextmanager
def serving(command, port, log, **options):
    """Run a server until the block ends. Its log is printed, for pytest to show with a failure."""
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        deadline = time.monotonic() + 120
        while not _listening(port):
            assert process.poll() is None, f"{command[0]} ended"
            assert time.monotonic() < deadline, f"{command[0]} did not start"
            time.sleep(0.05)
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print(f"--- {log.name}\n{log.read_text()[-6000:]}")


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Runtime:
    built: Path
    python: Path
    interface_client: Path
    emulator: Path

    @contextmanager
    def web_server(self, function, handler, variables, log):
        """Start the handler file as Lambda Web Adapter's wrapper does. Yields the URL that the adapter would call."""
        port = free_port()
        environment = self._environment(function, handler, variables)
        environment |= {"AWS_LWA_PORT": str(port), "LAYERS_ROOT": str(self.built / "CoreLayer")}
        with serving([self.built / function / handler], port, log, env=environment, cwd=self.built / function):
            yield f"http://127.0.0.1:{port}"

    @contextmanager
    def emulated(self, function, handler, variables, log):
        """Start the handler under awslambdaric and SAM's runtime emulator. Yields the URL that invokes it."""
        port = free_port()
        command = [
            self.emulator,
            *("--runtime-interface-emulator-address", f"127.0.0.1:{port}"),
            *("--runtime-api-address", f"127.0.0.1:{free_port()}"),
            *(self.python, "-c", _BOOTSTRAP, self.built / "CoreLayer/python", handler),
        ]
        environment = self._environment(function, handler, variables) | {"PYTHONPATH": str(self.interface_client)}
        with serving(command, port, log, env=environment, cwd=self.built / function):
            yield f"http://127.0.0.1:{port}/2015-03-31/functions/function/invocations"

    def _environment(self, function, handler, variables):
        return {
            "PATH": f"{self.python.parent}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "LAMBDA_TASK_ROOT": str(self.built / function),
            "_HANDLER": handler,
            "AWS_LAMBDA_FUNCTION_NAME": function,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            # Lambda's code folders are read-only.
            "PYTHONDONTWRITEBYTECODE": "1",
            **variables,
        }


def invoke(url, event):
    with urllib.request.urlopen(url, json.dumps(event).encode(), timeout=120) as reply:
        return json.load(reply)

"""Runs `sam local start-api` or `sam local invoke` against the services of a running `agentic-rag dev`."""

from __future__ import annotations

import argparse
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from relay import relay

DOCKER_HOST_NAME = "host.docker.internal"
_LOOPBACK_URL = re.compile(r"^(https?://)(?:127\.0\.0\.1|localhost):(\d+)")


def dev_environment(data_dir: Path) -> dict[str, str]:
    try:
        environment: dict[str, str] = json.loads((data_dir / "endpoints.json").read_text())["environment"]
        socket.create_connection(("127.0.0.1", _loopback_port(environment["LOCAL_AWS_URL"])), timeout=3).close()
    except OSError:
        sys.exit(f"No `agentic-rag dev` is running on {data_dir}. Start `make dev` first, or set DATA_DIR.")
    return environment


def for_container(environment: dict[str, str], api_port: int) -> dict[str, str]:
    moved = {name: _LOOPBACK_URL.sub(rf"\g<1>{DOCKER_HOST_NAME}:\2", value) for name, value in environment.items()}
    return moved | {
        "LOCAL_AWS_PUBLIC_URL": environment["LOCAL_AWS_URL"],
        "ALLOWED_HOSTS": f"127.0.0.1:{api_port},localhost:{api_port}",
    }


def bridge() -> dict[str, str] | None:
    """The `Gateway` and `Subnet` of Docker's own network, or None where containers can reach our loopback as it is."""
    engine = _docker("info", "--format", "{{json .}}")
    if sys.platform != "linux" or "Docker Desktop" in engine["OperatingSystem"]:
        return None
    ranges = _docker("network", "inspect", "bridge")[0]["IPAM"]["Config"]
    found: dict[str, str] = next(each for each in ranges if ":" not in each["Subnet"])
    # Docker leaves the gateway out when it is the subnet's first address.
    return {"Gateway": str(ip_network(found["Subnet"])[1])} | found


def _docker(*arguments: str) -> Any:
    try:
        result = subprocess.run(["docker", *arguments], capture_output=True, text=True)
    except FileNotFoundError:
        sys.exit("`sam local` needs Docker, which is not installed. `make dev` runs the same code without it.")
    reply = None if result.returncode else json.loads(result.stdout)
    if not reply or "ServerErrors" in reply:
        sys.exit(f"`sam local` needs Docker, which does not answer. {result.stderr.strip()}")
    return reply


def _loopback_port(value: str) -> int:
    found = _LOOPBACK_URL.match(value)
    return int(found[2]) if found else 0


def _run(command: list[str]) -> int:
    # SAM hands its credentials to the container, and without any it would search for some.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    environment |= {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}
    environment |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    # SAM removes its containers on one SIGINT. In a session of its own, it does not get the terminal's as a second.
    with subprocess.Popen(command, env=environment, start_new_session=True) as sam:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: sam.send_signal(signal.SIGINT))
    return sam.returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sam", default="sam")
    parser.add_argument("--data-dir", type=Path, default=Path(".agentic-rag"))
    parser.add_argument("--port", type=int, default=3000)
    parser.add_argument("command", choices=["start-api", "invoke"])
    parser.add_argument("more", nargs=argparse.REMAINDER, help="passed on to SAM")
    arguments = parser.parse_args()

    environment = dev_environment(arguments.data_dir)
    command = [arguments.sam, "local", arguments.command, *arguments.more]
    if arguments.command == "start-api":
        # LAZY starts only the function that is called. ChatFunction's adapter layer would need an AWS account.
        command += ["--port", str(arguments.port), "--warm-containers", "LAZY"]
    with ExitStack() as stack:
        if network := bridge():
            command += ["--add-host", f"{DOCKER_HOST_NAME}:{network['Gateway']}"]
            for port in set(map(_loopback_port, environment.values())) - {0}:
                try:
                    stack.enter_context(relay(network["Gateway"], port, network["Subnet"]))
                except OSError as error:
                    sys.exit(
                        f"Cannot listen on {network['Gateway']}:{port} for Docker's containers: {error.strerror}. "
                        "Is another `make local-api` running, or is Docker rootless or remote?"
                    )
        variables = stack.enter_context(tempfile.NamedTemporaryFile("w", suffix=".json"))
        json.dump({"Parameters": for_container(environment, arguments.port)}, variables)
        variables.flush()
        return _run([*command, "--env-vars", variables.name])


if __name__ == "__main__":
    sys.exit(main())

"""How `make local-api` and `make local-invoke` connect a container to `dev`, with stand-ins for docker and sam."""

import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.deploy.sam import ROOT

# On Linux the whole of 127/8 is loopback, so a corner of it can play Docker's network.
GATEWAY, SUBNET, CONTAINER, OUTSIDER = "127.0.9.1", "127.0.9.0/24", "127.0.9.2", "127.0.8.2"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Docker Engine on Linux needs the relay")

DOCKER = """
print(json.dumps({"OperatingSystem": os.environ["ENGINE"]} if sys.argv[1] == "info" else [{"IPAM": {"Config": [
    {"Subnet": "fd00::/64"}, {"Subnet": os.environ["SUBNET"]}]}}]))
"""
SAM = """
import http.client, time
variables = json.load(open(sys.argv[sys.argv.index("--env-vars") + 1]))["Parameters"]
replies = {}
for source in os.environ.get("CALL_FROM", "").split():
    gateway = sys.argv[sys.argv.index("--add-host") + 1].partition(":")[2]
    port = int(variables["LOCAL_AWS_URL"].rpartition(":")[2])
    connection = http.client.HTTPConnection(gateway, port, timeout=10, source_address=(source, 0))
    try:
        connection.request("GET", "/")
        replies[source] = connection.getresponse().read().decode()
    except ConnectionError:
        replies[source] = "refused"
aws = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
try:
    print(json.dumps({"arguments": sys.argv[1:], "variables": variables, "replies": replies, "aws": aws}), flush=True)
    time.sleep(float(os.environ.get("LINGER", 0)))
except KeyboardInterrupt:
    print("containers removed")
"""


class Greeter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(b"hello from dev")


@pytest.fixture
def dev_port(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Greeter) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        environment = {
            "LOCAL_AWS_URL": f"http://127.0.0.1:{server.server_port}",
            "EMBEDDING_BASE_URL": f"http://localhost:{server.server_port}/v1",
            "OPENAI_BASE_URL": "https://models.example.com/v1",
            "ALLOWED_HOSTS": "127.0.0.1:8000",
        }
        (tmp_path / "endpoints.json").write_text(json.dumps({"environment": environment}))
        yield server.server_port
        server.shutdown()


@pytest.fixture
def start(tmp_path):
    for name, program in (("docker", DOCKER), ("sam", SAM)):
        (tmp_path / name).write_text(f"#!{sys.executable}\nimport json, os, sys\n{program}")
        (tmp_path / name).chmod(0o755)

    def start(*arguments, **variables):
        return subprocess.Popen(
            [sys.executable, ROOT / "deploy/sam_local.py", "--data-dir", tmp_path, *arguments],
            env={"PATH": os.fspath(tmp_path), "ENGINE": "Docker Desktop", "SUBNET": SUBNET, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


def seen_by_sam(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return json.loads(output)


def test_docker_desktop_needs_only_the_hosts_name(start, dev_port):
    seen = seen_by_sam(start("--port", "3100", "start-api"))
    assert seen["arguments"][:-2] == ["local", "start-api", "--port", "3100", "--warm-containers", "LAZY"]
    assert seen["variables"] == {
        "LOCAL_AWS_URL": f"http://host.docker.internal:{dev_port}",
        "LOCAL_AWS_PUBLIC_URL": f"http://127.0.0.1:{dev_port}",
        "EMBEDDING_BASE_URL": f"http://host.docker.internal:{dev_port}/v1",
        "OPENAI_BASE_URL": "https://models.example.com/v1",
        "ALLOWED_HOSTS": "127.0.0.1:3100,localhost:3100",
    }


@on_linux
def test_on_linux_containers_and_nobody_else_reach_dev(start, dev_port):
    seen = seen_by_sam(start("invoke", "IngestFunction", ENGINE="Debian", CALL_FROM=f"{CONTAINER} {OUTSIDER}"))
    assert seen["arguments"][:-2] == [
        "local",
        "invoke",
        "IngestFunction",
        "--add-host",
        f"host.docker.internal:{GATEWAY}",
    ]
    assert seen["replies"] == {CONTAINER: "hello from dev", OUTSIDER: "refused"}


def test_the_users_aws_account_stays_out_of_the_container(start, dev_port):
    seen = seen_by_sam(start("start-api", AWS_PROFILE="work", AWS_ACCESS_KEY_ID="mine", AWS_SESSION_TOKEN="mine"))
    assert set(seen["aws"].values()) == {"testing", "us-east-1", "true"}


def test_ctrl_c_lets_sam_remove_its_containers(start, dev_port):
    process = start("start-api", LINGER="60")
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert process.communicate() == ("containers removed\n", "")


def test_without_dev_it_says_to_start_it(start):
    assert "Start `make dev` first" in start("start-api").communicate()[1]


def test_without_docker_it_says_so(start, dev_port, tmp_path):
    (tmp_path / "docker").unlink()
    assert "needs Docker, which is not installed" in start("start-api").communicate()[1]

"""The real `agentic-rag dev`, with a scripted model. A start is slow, so the tests share one stack, in order."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import urllib.error
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from rag_cli.local import data_folder
from rag_cli.local.loopback import free_port
from rag_cli.local.process import clean_environment
from rag_cli.local.resources import local_client
from rag_core.errors import ConfigurationError
from tests.support.dev_process import COMMAND, DevProcess, is_alive
from tests.support.model_server import ModelServer
from tests.support.stack import wait_until

KEY = "sk-kept-off-the-disk"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    root = tmp_path_factory.mktemp("dev") / "my 文档"
    docs = root / "docs"
    write(docs / "locks/redis.md", "# Redis\n\nA lock is set with SETNX.")
    write(docs / "locks/broken.pdf", "not a PDF")
    write(docs / "locks/.DS_Store", "litter")
    # A profile that does not exist would stop any client that looked at it.
    env = {"OPENAI_API_KEY": KEY, "AWS_PROFILE": "no-such-profile"}
    with ModelServer() as model, DevProcess(root / "data", docs=docs, model_url=model.url, env=env) as dev:
        yield SimpleNamespace(dev=dev, docs=docs, model=model)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def keys_with(dev, word):
    passages = dev.request("POST", "/api/search", {"query": word, "top_n": 20})["passages"]
    return {passage["key"] for passage in passages if word in passage["text"]}


def expect(dev, word, *keys, seconds=30):
    wait_until(lambda: keys_with(dev, word) == set(keys), seconds)


def test_the_folder_is_indexed_and_a_failure_is_named(running):
    dev = running.dev
    expect(dev, "SETNX", "locks/redis.md")
    wait_until(lambda: "Documents: 1 ready, 1 failed\n" in dev.output)
    assert "Failed: locks/broken.pdf: " in dev.output
    assert dev.endpoints["api"] == dev.url
    assert {"aws", "bucket", "opensearch", "environment"} <= set(dev.endpoints)
    assert set(running.model.authorizations) == {f"Bearer {KEY}"}


def test_changes_in_the_folder_show_in_search(running):
    dev, docs = running.dev, running.docs
    write(docs / "手册/a b.txt", "walrus")
    expect(dev, "walrus", "手册/a b.txt")
    write(docs / "手册/a b.txt", "narwhal")
    expect(dev, "narwhal", "手册/a b.txt")
    expect(dev, "walrus")
    (docs / "手册").rename(docs / "manual")
    expect(dev, "narwhal", "manual/a b.txt")
    shutil.rmtree(docs / "manual")
    expect(dev, "narwhal")


def test_a_file_that_outgrows_the_limit_is_listed_as_failed_and_stops_answering(running):
    dev, path = running.dev, running.docs / "locks/growing.txt"

    def listed():
        return {each["key"]: each for each in dev.request("GET", "/api/documents")["documents"]}

    write(path, "pangolin")
    expect(dev, "pangolin", "locks/growing.txt")
    os.truncate(path, 3 * 2**30)
    expect(dev, "pangolin")
    failed = wait_until(lambda: (each := listed()["locks/growing.txt"])["status"] == "failed" and each)
    assert (failed["size"], "too large: 3,072.0 MiB" in failed["error"]) == (3 * 2**30, True)
    write(path, "pangolin again")
    expect(dev, "pangolin", "locks/growing.txt")
    os.truncate(path, 2**30)
    expect(dev, "pangolin")
    path.unlink()
    wait_until(lambda: "locks/growing.txt" not in listed())


def test_a_second_dev_is_kept_out_of_the_data_folder(running):
    assert "Another `agentic-rag dev` is using" in refusal("--data-dir", running.dev.data_dir)
    assert (running.dev.data_dir / "endpoints.json").exists()


def test_parts_that_die_come_back_on_their_ports(running):
    dev = running.dev
    for word in ("org.opensearch", "aws.server", "ingest_worker", "rag_chat"):
        dev.part(word).kill()
    write(running.docs / "locks/meanwhile.txt", "ptarmigan")
    wait_until(lambda: all(f"{part} is back." in dev.output for part in ("OpenSearch", "AWS", "Ingest", "Chat")), 120)
    expect(dev, "SETNX", "locks/redis.md")
    expect(dev, "ptarmigan", "locks/meanwhile.txt", seconds=60)
    assert set(running.model.authorizations) == {f"Bearer {KEY}"}


def test_kill_9_leaves_no_process_and_loses_nothing(running):
    dev, docs, model = running.dev, running.docs, running.model
    s3 = local_client("s3", dev.endpoints["aws"])
    s3.put_object(Bucket=dev.endpoints["bucket"], Key="locks/uploaded.txt", Body=b"axolotl")
    expect(dev, "axolotl", "locks/uploaded.txt")
    dev.run("config", "set", "max-tool-calls", "3")
    answer = dev.request("POST", "/api/chat", {"query": "How is a Redis lock set?", "stream": False})

    children = dev.descendants()
    dev.stop(signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, children)), 15)
    (docs / "locks/meanwhile.txt").unlink()
    write(docs / "locks/new.txt", "capybara")
    model.embedding_requests.clear()
    dev.start()

    expect(dev, "capybara", "locks/new.txt")
    expect(dev, "ptarmigan")
    expect(dev, "SETNX", "locks/redis.md")
    expect(dev, "axolotl", "locks/uploaded.txt")
    queries = {"capybara", "ptarmigan", "SETNX", "axolotl"}
    assert all("capybara" in text for text in set(model.embedded_texts) - queries)
    assert "3" in dev.run("config", "get", "max-tool-calls")
    conversation = dev.request("GET", f"/api/conversations/{answer['conversation_id']}")
    assert answer["answer"] in json.dumps(conversation)


def test_ctrl_c_leaves_no_process_address_or_key_behind(running):
    dev = running.dev
    children = dev.descendants()
    assert dev.stop(signal.SIGINT) == 0
    assert not any(map(is_alive, children))
    assert not (dev.data_dir / "endpoints.json").exists()
    assert "Traceback" not in dev.output
    assert KEY not in dev.output + json.dumps(dev.endpoints)
    assert not [path for path in dev.data_dir.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_a_signal_during_the_start_leaves_no_process(tmp_path, model):
    command = [COMMAND, "dev", "--data-dir", tmp_path, "--port", str(free_port())]
    environment = clean_environment() | model.environment()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as dev:
        try:
            family = psutil.Process(dev.pid)
            wait_until(lambda: any(child.name() == "java" for child in family.children(recursive=True)), 240)
            children = family.children(recursive=True)
        finally:
            dev.terminate()
        output = dev.communicate(timeout=30)[0]
    assert (dev.returncode, output.splitlines()[-1]) == (0, "Stopped.")
    assert not any(map(is_alive, children))


def refusal(*arguments):
    # The address is never called: each of these runs ends before anything starts.
    provider = {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1", "CHAT_MODEL": "c", "EMBEDDING_MODEL": "e"}
    environment = clean_environment() | provider | {"COLUMNS": "500"}
    result = subprocess.run([COMMAND, "dev", *arguments], env=environment, capture_output=True, text=True, timeout=60)
    assert result.returncode != 0
    (line,) = (result.stdout + result.stderr).splitlines()
    return line


def test_a_busy_port_is_one_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"Port {port} is in use" in refusal("--port", port, "--data-dir", tmp_path)


def test_a_missing_folder_is_one_message(tmp_path):
    assert "does not exist" in refusal("--docs", tmp_path / "absent", "--data-dir", tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_a_data_folder_of_a_newer_release_is_refused(tmp_path):
    (tmp_path / "format.json").write_text('{"format": 99}')
    with pytest.raises(ConfigurationError, match="newer agentic-rag"), data_folder.claim(tmp_path):
        pass


@pytest.mark.packaging
def test_a_wheel_installed_elsewhere_runs_dev(tmp_path, model):
    checkout, venv = Path(__file__).parents[2], tmp_path / "venv"

    def uv(*arguments):
        # `make install` has filled uv's cache.
        subprocess.run([COMMAND.with_name("uv"), "--quiet", "--offline", *arguments], check=True, cwd=tmp_path)

    uv("build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, checkout)
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "-c", checkout / "requirements.lock", *tmp_path.glob("*.whl"))

    arguments, command = ["--examples", "--auth"], venv / "bin/agentic-rag"
    with DevProcess(tmp_path / "data", model_url=model.url, arguments=arguments, command=command) as dev:
        assert f"watching {venv}" in dev.output
        assert "agentic-rag keys create NAME" in dev.output
        examples = sum(path.is_file() for path in (checkout / "examples/documents").rglob("*"))
        wait_until(lambda: f"Documents: {examples} ready\n" in dev.output, 90)
        question = {"query": "ZooKeeper 分布式锁", "stream": False}
        with pytest.raises(urllib.error.HTTPError, match="401"):
            dev.request("POST", "/api/chat", question)
        key = max(dev.run("keys", "create", "test").split(), key=len)
        answer = dev.request("POST", "/api/chat", question, {"Authorization": f"Bearer {key}"})
        assert answer["sources"][0]["key"] == "engineering/zookeeper-distributed-lock.md"

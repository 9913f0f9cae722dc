"""From starting the chat process to the first words of an answer, beside only importing its libraries."""

import os
import socket
import subprocess
import sys
import time
from statistics import median

from benchmarks.answering import fill
from benchmarks.figure import Figure
from rag_cli.local.loopback import free_port
from tests.support.chat_server import ChatClient, ChatServer

ROUNDS = 15
BARE = """
import os
import boto3, openai, opensearchpy, pydantic, starlette.applications, uvicorn
from aws_lambda_powertools import Logger, Metrics
Logger(), Metrics(), starlette.applications.Starlette()
boto3.client("ssm"), boto3.client("dynamodb")
openai.OpenAI(api_key="key"), opensearchpy.OpenSearch("http://127.0.0.1")
os._exit(0)
"""
PARSERS = ("rag_ingest", "liteparse", "anydoc", "pypdfium2", "selectolax", "olefile", "chardetng")


def measure(rig):
    stack = rig.stack(rig.model(), VECTOR_ENGINE="lucene")
    fill(stack, documents=3)
    # Both sides have their bytecode, as they do on Lambda.
    environment = (
        os.environ | stack.variables | {"PYTHONPYCACHEPREFIX": str(rig.folder()), "PYTHONDONTWRITEBYTECODE": ""}
    )
    key = ChatServer(stack).new_key()
    trace = rig.folder() / "imports"
    with trace.open("w") as imports:
        start_and_ask(environment | {"PYTHONPROFILEIMPORTTIME": "1"}, key, imports)
    ours, bare = [], []
    for _ in range(ROUNDS + 1):
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", BARE], env=environment, check=True)
        bare.append(time.perf_counter() - began)
        ours.append(start_and_ask(environment, key))
    times = median(ours[1:]) * 1_000, "ms", median(bare[1:]) * 1_000
    yield Figure("first content event (auto, API key)", *times, "the imports and clients", at_most=1.2)
    loaded = trace.read_text()
    assert "rag_chat.agent.loop" in loaded
    yield Figure("parser packages loaded", sum(name in loaded for name in PARSERS), at_most=0)


def start_and_ask(environment, key, stderr=subprocess.DEVNULL):
    port = free_port()
    with ChatClient(f"http://127.0.0.1:{port}", key) as client:
        began = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "rag_chat"], env=environment | {"PORT": str(port)}, stderr=stderr
        )
        try:
            while not is_listening(port):
                assert process.poll() is None
                time.sleep(0.005)
            with client.asking("q steps= deltas=5", mode="auto") as events:
                next(event for event in events if event["type"] == "content")
                seconds = time.perf_counter() - began
                assert list(events)[-1]["type"] == "done"
            return seconds
        finally:
            process.kill()
            process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

"""The plumbing around the local models. The models themselves are too large to run here."""

import json
import threading
import urllib.error
import urllib.request
from array import array
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from rag_cli.local.models import chat, embeddings, hub
from rag_cli.local.models.embedding_server import Models, Scheduler, Server
from rag_cli.local.process import ChildError
from rag_core.settings import Settings
from rag_core.text import estimate_tokens
from tests.support.stack import wait_until


@pytest.fixture
def served():
    loaded = []

    def encode(texts, **_):
        return SimpleNamespace(tolist=lambda: [[len(text)] for text in texts])

    def load_reranker(name):
        loaded.append(name)
        return SimpleNamespace(predict=lambda pairs, **_: array("f", [text.count(query) for query, text in pairs]))

    def post(path, **body):
        request = urllib.request.Request(f"http://127.0.0.1:{server.server_port}{path}", json.dumps(body).encode())
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    with Server(0, Models("e", SimpleNamespace(encode=encode), "r", load_reranker)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield SimpleNamespace(post=post, loaded=loaded)
        server.shutdown()


def test_vectors_come_in_order_and_only_for_the_served_model(served):
    rows = served.post("/v1/embeddings", model="e", input=["x" * n for n in range(20)])["data"]
    assert [(row["index"], row["embedding"]) for row in rows] == [(n, [n]) for n in range(20)]
    with pytest.raises(urllib.error.HTTPError, match="404"):
        served.post("/v1/embeddings", model="another", input=["x"])
    with pytest.raises(urllib.error.HTTPError, match="400"):
        served.post("/v1/embeddings", model="e", input=[1])


def test_the_reranker_is_loaded_once_on_first_use(served):
    assert served.loaded == []
    for _ in range(2):
        reply = served.post("/v1/rerank", model="r", query="a", documents=["b", "aa", "a"], top_n=2)
        assert reply["results"] == [{"index": 1, "relevance_score": 2}, {"index": 2, "relevance_score": 1}]
    assert served.loaded == ["r"]


def test_a_question_goes_ahead_of_waiting_documents():
    scheduler, order, busy, release = Scheduler(), [], threading.Event(), threading.Event()
    with ThreadPoolExecutor(4) as pool:
        pool.submit(scheduler.run, lambda: (busy.set(), release.wait(10)), urgent=False)
        busy.wait(10)
        for waiting, name in enumerate(["first", "second", "question"], 1):
            pool.submit(scheduler.run, lambda name=name: order.append(name), urgent=name == "question")
            wait_until(lambda waiting=waiting: scheduler._jobs.qsize() == waiting)
        release.set()
    assert order == ["question", "first", "second"]


@pytest.mark.parametrize("model", [chat.QWEN, chat.SMOLLM], ids=lambda model: model.name)
def test_the_longest_prompt_and_reply_fit_the_window(model):
    settings = Settings.from_values({**embeddings.SETTINGS, **model.settings})
    # At worst a token is one byte, as digits are; the chat template comes on top.
    worst = 3_000 / estimate_tokens("1" * 3_000) * settings.context_tokens + len(chat._TEMPLATE.read_bytes())
    assert worst + settings.max_output_tokens < model.parameters["num_ctx"]


@pytest.fixture
def choose(tmp_path, monkeypatch):
    """Chooses a chat model with a hub that fails as told; returns the choice and what was asked for."""
    monkeypatch.setenv("AGENTIC_RAG_CACHE", str(tmp_path))
    home, ollama = tmp_path / "ollama", tmp_path / "fake-ollama"
    home.mkdir()
    manifests = home / "models/manifests/registry.ollama.ai/library"
    ollama.write_text(f'#!/bin/sh\nmkdir -p "{manifests}/$2" && cp "$4" "{manifests}/$2/latest"\n')
    ollama.chmod(0o755)

    def choose(failures):
        asked = []

        def download(repository, files, progress):
            asked.append(repository)
            if repository in failures:
                raise failures[repository]
            (tmp_path / "weights").mkdir()
            return tmp_path / "weights"

        monkeypatch.setattr(hub, "download", download)
        return chat._choose(home, ollama, {"PATH": "/usr/bin:/bin"}, lambda _: None), asked

    return choose


def test_qwen_is_downloaded_once(choose):
    assert choose({}) == (chat.QWEN, [chat.QWEN.repository])
    assert choose({}) == (chat.QWEN, [])


def test_a_refusal_falls_back_and_is_remembered(choose):
    refused = {chat.QWEN.repository: hub.RefusedError("403")}
    assert choose(refused) == (chat.SMOLLM, [chat.QWEN.repository, chat.SMOLLM.repository])
    assert choose(refused) == (chat.SMOLLM, [])


def test_an_outage_does_not_settle_for_the_weaker_model(choose):
    with pytest.raises(ChildError):
        choose({chat.QWEN.repository: ChildError("offline")})
    with pytest.raises(hub.RefusedError):
        choose({model.repository: hub.RefusedError("a proxy") for model in (chat.QWEN, chat.SMOLLM)})
    assert choose({})[0] == chat.QWEN

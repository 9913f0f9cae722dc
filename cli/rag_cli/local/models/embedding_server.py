"""Serves /v1/embeddings and /v1/rerank on loopback:  embedding_server.py PORT EMBEDDING_MODEL ITS_FOLDER RERANK_MODEL

Run by path with the models' own Python, which has none of our packages.
"""

import itertools
import json
import queue
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

MAX_BODY_BYTES = 20_000_000
# Requests this short are taken for a question, and go ahead of documents.
_QUESTION_CHARACTERS = 600
_SLICE = 8


class RequestError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Scheduler:
    """Runs one job at a time, since each uses every core; urgent ones first."""

    def __init__(self) -> None:
        self._jobs: queue.PriorityQueue[tuple[bool, int, Callable[[], Any], Future[Any]]] = queue.PriorityQueue()
        self._order = itertools.count()
        threading.Thread(target=self._work, daemon=True).start()

    def run(self, job: Callable[[], Any], *, urgent: bool) -> Any:
        result: Future[Any] = Future()
        self._jobs.put((not urgent, next(self._order), job, result))
        return result.result()

    def _work(self) -> None:
        while True:
            _, _, job, result = self._jobs.get()
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error)


class Models:
    def __init__(
        self, embedding_model: str, embedder: Any, rerank_model: str, load_reranker: Callable[[str], Any]
    ) -> None:
        self._embedding_model, self._rerank_model = embedding_model, rerank_model
        self._embedder = embedder
        self._load_reranker = load_reranker
        self._reranker: Any = None
        self._loading = threading.Lock()
        self._scheduler = Scheduler()

    def embed(self, request: dict[str, Any]) -> dict[str, Any]:
        _require_model(request, self._embedding_model)
        texts = _texts(request, "input")
        urgent = sum(map(len, texts)) <= _QUESTION_CHARACTERS
        vectors = []
        for start in range(0, len(texts), _SLICE):
            job = partial(self._embedder.encode, texts[start : start + _SLICE], show_progress_bar=False)
            vectors += self._scheduler.run(job, urgent=urgent).tolist()
        data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        return {"object": "list", "model": self._embedding_model, "data": data}

    def rerank(self, request: dict[str, Any]) -> dict[str, Any]:
        _require_model(request, self._rerank_model)
        query = _texts(request, "query")[0]
        pairs = [(query, document) for document in _texts(request, "documents")]
        with self._loading:
            if self._reranker is None:
                self._reranker = self._load_reranker(self._rerank_model)
        job = partial(self._reranker.predict, pairs, batch_size=_SLICE, show_progress_bar=False)
        scores = self._scheduler.run(job, urgent=True).tolist()
        best = sorted(range(len(scores)), key=lambda n: -scores[n])[: request.get("top_n")]
        return {"results": [{"index": n, "relevance_score": scores[n]} for n in best]}


def _require_model(request: dict[str, Any], served: str) -> None:
    # Answering for another model would put unrelated vectors into its index.
    if request.get("model") != served:
        raise RequestError(404, f"This server has only the model {served}.")


def _texts(request: dict[str, Any], field: str) -> list[str]:
    value = request.get(field)
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list) or not texts or not all(isinstance(text, str) for text in texts):
        raise RequestError(400, f"{field}: expected a text or a list of texts.")
    return texts


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, port: int, models: Models) -> None:
        self.routes = {"/v1/embeddings": models.embed, "/v1/rerank": models.rerank}
        super().__init__(("127.0.0.1", port), Handler)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        self._send(200 if self.path == "/healthz" else 404, {})

    def do_POST(self) -> None:
        try:
            status, reply = 200, self._answer()
        except RequestError as error:
            status, reply = error.status, {"error": {"message": str(error)}}
        except Exception as error:
            traceback.print_exc()
            status, reply = 500, {"error": {"message": f"The local model failed ({type(error).__name__})."}}
        self._send(status, reply)

    def _answer(self) -> dict[str, Any]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            raise RequestError(413, f"Send a Content-Length of at most {MAX_BODY_BYTES}.")
        body = self.rfile.read(int(length))
        if "Origin" in self.headers:
            raise RequestError(403, "Web pages may not use this server.")
        if self.path not in self.server.routes:
            raise RequestError(404, "No such route.")
        try:
            request = dict(json.loads(body))
        except (ValueError, TypeError):
            raise RequestError(400, "The body must be a JSON object.") from None
        return self.server.routes[self.path](request)

    def _send(self, status: int, reply: dict[str, Any]) -> None:
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if status != 200:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)


def main(port: str, embedding_model: str, folder: str, rerank_model: str) -> None:
    from sentence_transformers import CrossEncoder, SentenceTransformer  # type: ignore[import-not-found, unused-ignore]

    def load_reranker(name: str) -> Any:
        try:
            # Once it is cached, it needs no network.
            return CrossEncoder(name, local_files_only=True)
        except OSError:
            return CrossEncoder(name)

    models = Models(embedding_model, SentenceTransformer(folder), rerank_model, load_reranker)
    Server(int(port), models).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])

"""A scripted OpenAI-compatible server, for the real SDK to talk to: chat, embeddings and rerank.

    with ModelServer() as model:
        model.script(Reply(calls=[search("Redis")]), Reply("It expires [1]."))

With no script it plays `sensible`. Set `model.play` to a function of the request for anything else, and
`model.provider` to have it stream like, and enforce the rules of, one provider.
"""

import json
import random
import re
import threading
import time
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import provider_rules


@dataclass
class Call:
    name: str
    # A string is sent as it is, broken or not.
    arguments: object


@dataclass
class Reply:
    # A list gives the exact deltas.
    text: str | list[str] = ""
    calls: list[Call] = field(default_factory=list)
    reasoning: str = ""
    # None ends the stream with no finish reason; "auto" is what the provider would say.
    finish: str | None = "auto"
    # Seconds before the first delta, and between deltas.
    delay: float = 0
    gap: float = 0
    status: int = 200
    error: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    usage: bool = True
    # SSE comments sent before anything else.
    comments: int = 0
    # Whole `delta` objects, sent after the text.
    deltas: list[dict] = field(default_factory=list)
    # Raw bytes sent after the deltas.
    tail: bytes = b""
    # Close the connection without ending the body.
    drop: bool = False
    # Cut the body into writes of 1 to this many bytes.
    write_size: int | None = None


def search(query, **arguments):
    return Call("knowledge_search", {"query": query, **arguments})


def read(n, **arguments):
    return Call("knowledge_read", {"passage": n, **arguments})


def passage_numbers(request):
    shown = "\n".join(message.get("content") or "" for message in request["messages"][1:])
    return [int(n) for n in re.findall(r'<passage n="(\d+)"', shown)]


def sensible(request):
    """Searches for the question once if it has no passages yet, then cites the first."""
    numbers = passage_numbers(request)
    last = request["messages"][-1]
    if request.get("tools") and not numbers and last["role"] == "user" and "<search" not in last["content"]:
        return Reply(calls=[search(last["content"])])
    return Reply(f"The documents say so [{numbers[0]}]." if numbers else "The documents hold no answer.")


def embed(text, dimensions=64, model=""):
    """Hashed words and Chinese bigrams: texts that share words lie close together."""
    vector = [0.0] * dimensions
    for word in re.findall(r"[a-z0-9]+", text.lower()) + re.findall(r"(?=([一-鿿]{2}))", text):
        digest = zlib.crc32((model + word).encode())
        vector[digest % dimensions] += 1.0 if digest >> 20 & 1 else -1.0
    return vector


def provider_variables(url):
    return {
        "OPENAI_BASE_URL": url,
        "OPENAI_API_KEY": "scripted-key",
        "CHAT_MODEL": "scripted-chat",
        "EMBEDDING_MODEL": "scripted-embedder",
        "RERANK_URL": f"{url}/rerank",
    }


class ModelServer:
    def __init__(self, port=0, dimensions=64):
        self.dimensions = dimensions
        self.provider = "generic"
        self.play = sensible
        self.chat_requests = []
        self.embedding_requests = []
        self.rerank_requests = []
        self.authorizations = []
        # Requests refused for breaking a rule, and calls past the end of the script.
        self.violations = []
        self.abandoned_streams = 0
        self.embedding_delay = 0
        # A status, or a function from the request to a status.
        self.embedding_status = 200
        self.dimensions_of = {}
        self.rerank_status = 200
        self.rerank_score = lambda query, document: sum(
            a * b for a, b in zip(embed(query), embed(document), strict=True)
        )
        self.unused = deque()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.model = self
        self.port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *replies):
        """Each is a Reply, or a function from the request to one."""
        self.unused = deque(replies)
        self.play = self._next_reply

    @property
    def embedded_texts(self):
        return [text for request in self.embedding_requests for text in request["input"]]

    def environment(self):
        return provider_variables(self.url)

    def _next_reply(self, request):
        if not self.unused:
            self.violations.append("a model call past the end of the script")
            return Reply(status=400, error="the script has ended")
        reply = self.unused.popleft()
        return reply(request) if callable(reply) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.stopped = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        model = self.server.model
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.server.stopped.is_set():
            self.close_connection = True
            return
        model.authorizations.append(self.headers.get("authorization"))
        routes = {"/v1/chat/completions": self._chat, "/v1/embeddings": self._embeddings, "/v1/rerank": self._rerank}
        routes.get(self.path, lambda *_: self._refuse(404, "no such route"))(model, request)

    def _embeddings(self, model, request):
        status = model.embedding_status(request) if callable(model.embedding_status) else model.embedding_status
        if status != 200:
            return self._refuse(status, "scripted failure", {"retry-after-ms": "1"})
        if request.get("encoding_format") != "float" or not all(request["input"]):
            model.violations.append("embeddings: not floats, or an empty input")
            return self._refuse(400, model.violations[-1])
        model.embedding_requests.append(request)
        time.sleep(model.embedding_delay)
        size = request.get("dimensions") or model.dimensions_of.get(request["model"], model.dimensions)
        rows = [
            {"index": n, "embedding": embed(text, size, request["model"])} for n, text in enumerate(request["input"])
        ]
        return self._json(200, {"object": "list", "model": request["model"], "data": rows})

    def _rerank(self, model, request):
        model.rerank_requests.append(request)
        if model.rerank_status != 200:
            return self._refuse(model.rerank_status, "scripted failure")
        scores = [model.rerank_score(request["query"], document) for document in request["documents"]]
        return self._json(200, {"results": [{"index": n, "relevance_score": s} for n, s in enumerate(scores)]})

    def _chat(self, model, request):
        model.chat_requests.append(request)
        if problem := provider_rules.objection(model.provider, request):
            model.violations.append(problem)
            return self._refuse(400, problem)
        reply = model.play(request)
        if reply.status != 200:
            self.server.stopped.wait(reply.delay)
            return self._refuse(reply.status, reply.error, {"retry-after-ms": "1"} | reply.headers)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        try:
            self._stream(provider_rules.frames(model.provider, request, reply), reply)
        except ConnectionError:
            model.abandoned_streams += 1
            self.close_connection = True
        return None

    def _stream(self, frames, reply):
        sizes = random.Random(reply.write_size)
        for n, frame in enumerate(frames):
            if (pause := reply.gap if n else reply.delay) and self.server.stopped.wait(pause):
                raise ConnectionError
            while frame:
                size = sizes.randint(1, reply.write_size) if reply.write_size else len(frame)
                self.wfile.write(b"%x\r\n%b\r\n" % (len(frame[:size]), frame[:size]))
                frame = frame[size:]
        if reply.drop:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def _refuse(self, status, message, headers=None):
        self._json(status, {"error": {"message": message}}, headers)

    def _json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

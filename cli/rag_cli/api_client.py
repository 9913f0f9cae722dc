"""Calling a stack's HTTP API, as any other client would."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import httpx2
import typer

from rag_cli.target import open_target
from rag_core.errors import InvalidInputError, RagError, UnavailableError

UrlOption = Annotated[
    str | None, typer.Option("--url", envvar="AGENTIC_RAG_URL", help="The app's address; needs no AWS credentials.")
]
KeyOption = Annotated[
    str | None, typer.Option("--api-key", envvar="AGENTIC_RAG_API_KEY", help="From `agentic-rag keys create`.")
]
# The server sends a comment at least every 15 s, but a plain search may wait for a collection to wake.
_SILENCE_SECONDS = 120


class ApiError(RagError):
    def __init__(self, response: httpx2.Response) -> None:
        try:
            error = json.loads(response.read())["error"]
            message, code = error["message"], error["code"]
        except (ValueError, KeyError, TypeError):
            message, code = f"{response.url.host} answered {response.status_code}.", "http_error"
        hint = " Pass --api-key or set AGENTIC_RAG_API_KEY." if response.status_code == 401 else ""
        super().__init__(message + hint, code=code)
        self.status = response.status_code
        wait = response.headers.get("retry-after", "")
        self.retry_after = int(wait) if wait.isdigit() else None


class Api:
    """Thread-safe."""

    def __init__(self, url: str, key: str | None = None) -> None:
        key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InvalidInputError("The API key holds characters that no key has.")
        if urlsplit(url).scheme not in ("http", "https"):
            raise InvalidInputError(f"--url: {url!r} does not start with https:// or http://.")
        self.url = url.rstrip("/")
        self._client = httpx2.Client(
            base_url=self.url,
            headers={"authorization": f"Bearer {key}"} if key else {},
            timeout=httpx2.Timeout(_SILENCE_SECONDS, connect=10),
            trust_env=urlsplit(url).hostname not in ("127.0.0.1", "localhost"),
        )

    @classmethod
    def of(cls, data_dir: Path | None, stack: str | None, url: str | None, key: str | None) -> "Api":
        return cls(url if url and not (data_dir or stack) else open_target(data_dir, stack).api_url, key)

    def call(self, method: str, path: str, body: object = None) -> Any:
        with self._open(method, path, body) as response:
            try:
                return json.loads(response.read())
            except ValueError:
                raise UnavailableError(f"{self.url} is not an Agentic RAG API: its reply is not JSON.") from None

    def chat(self, request: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The run's events as they arrive, up to and including `done` or `error`."""
        with self._open("POST", "/api/chat", request | {"stream": True}) as response:
            rest = b""
            for data in response.iter_bytes():
                *lines, rest = (rest + data).split(b"\n")
                for event in (json.loads(line[5:]) for line in lines if line.startswith(b"data:")):
                    yield event
                    if event["type"] in ("done", "error"):
                        return
        raise UnavailableError("The stream ended before the answer did.", code="stream_broken")

    @contextmanager
    def _open(self, method: str, path: str, body: object) -> Iterator[httpx2.Response]:
        content = None if body is None else json.dumps(body)
        try:
            with self._client.stream(method, path, content=content, headers={"content-type": "application/json"}) as r:
                if r.status_code != 200:
                    raise ApiError(r)
                yield r
        except httpx2.RequestError as error:
            raise UnavailableError(f"The connection to {self.url} failed ({type(error).__name__}).") from None

"""Streaming one reply from the chat model, with retries until its first token."""

import asyncio
import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2
import openai

from rag_chat.agent.dialect import Dialect
from rag_chat.agent.markup import TextEvent
from rag_chat.agent.reply import Message, Reply
from rag_core.errors import UnavailableError
from rag_core.providers import Endpoint, explain_failure
from rag_core.settings import Settings

MAX_ATTEMPTS = 3
MAX_RETRY_WAIT_SECONDS = 10
# Some providers ignore the limit on tokens. No real text has this many bytes a token.
_RUNAWAY_BYTES_PER_TOKEN = 10
_MAX_LINE_BYTES = 4_000_000
_OVERFLOW = re.compile(r"context.{0,12}(?:length|window|size)|(?:prompt|input).{0,20}too long|input (?:length|token)")


class ModelError(UnavailableError):
    code = "model_failed"

    def __init__(self, message: str, *, code: str | None = None, retry_in: float | None = None) -> None:
        super().__init__(message, code=code)
        # None if trying again cannot help.
        self.retry_in = retry_in


class ContextOverflowError(ModelError):
    code = "context_too_long"


class ChatModel:
    """Belongs to one event loop, endpoint and model name."""

    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self._key = endpoint.key
        self._client = openai.AsyncOpenAI(base_url=endpoint.url, api_key=endpoint.key, max_retries=0)
        self._dialect = Dialect(name)

    async def stream(
        self,
        settings: Settings,
        messages: list[Message],
        tools: list[dict[str, Any]],
        reply: Reply,
        emit: Callable[[TextEvent], None],
    ) -> None:
        """Fills `reply`. Raises ModelError, and `reply` then holds what was said."""
        attempt = 1
        adjusted: set[str] = set()
        while True:
            body = self._dialect.fields(settings) | settings.extra_body
            body |= {"model": settings.chat_model, "messages": messages, "stream": True}
            body |= {"tools": tools} if tools else {}
            try:
                return await self._attempt(settings, body, reply, emit)
            except openai.APIError as error:
                if getattr(error, "status_code", 0) in (400, 422) and self._dialect.learn(str(error), body, adjusted):
                    continue
                failure = _failure(error, self._key)
            except ModelError as error:
                failure = error
            if reply.size or failure.retry_in is None or attempt == MAX_ATTEMPTS:
                raise failure
            await asyncio.sleep(failure.retry_in or 0.25 * 3 ** (attempt - 1))
            attempt += 1

    async def _attempt(
        self, settings: Settings, body: dict[str, Any], reply: Reply, emit: Callable[[TextEvent], None]
    ) -> None:
        reply.finish_reason = None
        timeout = httpx2.Timeout(settings.model_timeout_seconds, connect=5)
        # The SDK sends and signs; we read the lines. Its own reader builds objects for every delta, and
        # passes over an error that Ollama sends without SSE framing.
        stream = await self._client.post(
            "/chat/completions",
            cast_to=object,
            body=body,
            options={"timeout": timeout},
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )
        lines = _Lines(reply, emit, self._key)
        try:
            async with stream:
                async for data in stream.response.aiter_bytes():
                    lines.feed(data)
                    # A busy provider may send nothing but comments, which keep the socket from timing out.
                    if time.monotonic() - lines.heard_at > settings.model_timeout_seconds:
                        raise httpx2.ReadTimeout("only comments")
                    if reply.size > settings.max_output_tokens * _RUNAWAY_BYTES_PER_TOKEN:
                        reply.finish_reason = "length"
                        return
                    if reply.printed_a_call and not body.get("tools"):
                        return
            lines.feed(b"\n")
        except httpx2.TimeoutException:
            if not reply.finish_reason:
                raise ModelError("The model stopped answering.", code="model_timeout") from None
        except (httpx2.RequestError, OSError):
            pass
        if reply.finish_reason == "error" or not (reply.finish_reason or (lines.saw_done and reply.calls)):
            raise ModelError("The model's reply was cut off.", code="model_cut_off", retry_in=0)


class _Lines:
    def __init__(self, reply: Reply, emit: Callable[[TextEvent], None], key: str) -> None:
        self.saw_done = False
        self.heard_at = time.monotonic()
        self._reply = reply
        self._emit = emit
        self._key = key
        self._rest = b""

    def feed(self, data: bytes) -> None:
        *lines, self._rest = (self._rest + data).split(b"\n")
        if len(self._rest) > _MAX_LINE_BYTES:
            raise ModelError("The model's reply is not an event stream.")
        for line in lines:
            payload = line.removeprefix(b"data:").strip()
            self.saw_done |= payload == b"[DONE]"
            if payload.startswith(b"{"):
                self.heard_at = time.monotonic()
                self._take(payload)

    def _take(self, payload: bytes) -> None:
        try:
            chunk = json.loads(payload.decode(errors="replace"))
            if problem := chunk.get("error"):
                detail = str(problem.get("message", "") if isinstance(problem, dict) else problem)
                raise ModelError(f"The model broke off: {detail.replace(self._key, '***')[:300]}", retry_in=0)
            for event in self._reply.add(chunk):
                self._emit(event)
        except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
            raise ModelError("The model's reply was cut off or garbled.", code="model_cut_off", retry_in=0) from None


def _failure(error: openai.APIError, key: str) -> ModelError:
    message = explain_failure(error, "model", key)
    if isinstance(error, openai.APITimeoutError):
        return ModelError(message, code="model_timeout")
    if not isinstance(error, openai.APIStatusError):
        return ModelError(message, code="model_unreachable", retry_in=0)
    if error.status_code in (400, 413) and _OVERFLOW.search(str(error).lower()):
        return ContextOverflowError(f"{message} Lower the context-tokens setting.")
    if error.status_code not in (408, 429) and error.status_code < 500:
        return ModelError(message)
    wait = 0.0
    with suppress(KeyError, ValueError):
        wait = float(error.response.headers["retry-after"])
    with suppress(KeyError, ValueError):
        wait = wait or float(error.response.headers["retry-after-ms"]) / 1_000
    code = "model_rate_limited" if error.status_code == 429 else None
    return ModelError(message, code=code, retry_in=wait if 0 <= wait <= MAX_RETRY_WAIT_SECONDS else None)

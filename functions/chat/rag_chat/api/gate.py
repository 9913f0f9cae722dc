"""What every request passes through: its id, the checks of Host and Origin, CORS, safe headers and error replies."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag_chat.api.backend import Backend
from rag_chat.api.errors import ForbiddenError, error_response
from rag_chat.api.invocation import Invocation
from rag_core.observability import emit_metrics, log_failure, request_scope

# Threads wait on the network, a few for each stream; asyncio's own pool has six on two cores.
MAX_THREADS = 200
_SAFE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Gate:
    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app = app
        self._backend = backend
        self._services = backend.services
        self._hosts = {
            host.strip().lower() for host in self._services.environment.allowed_hosts.split(",") if host.strip()
        }
        self._loop: asyncio.AbstractEventLoop | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        if (loop := asyncio.get_running_loop()) is not self._loop:
            self._loop = loop
            loop.set_default_executor(ThreadPoolExecutor(MAX_THREADS, "chat"))
        invocation = scope["invocation"] = Invocation.of(scope, self._services.environment)
        with request_scope(invocation.request_id):
            await self._serve(scope, receive, send, {**_SAFE_HEADERS, "X-Request-Id": invocation.request_id})

    async def _serve(self, scope: Scope, receive: Receive, send: Send, added: dict[str, str]) -> None:
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                headers = MutableHeaders(scope=message)
                for name, value in added.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            headers = Headers(scope=scope)
            added |= await self._cors_headers(headers)
            if scope["method"] == "OPTIONS" and "access-control-request-method" in headers:
                await _preflight(headers)(scope, receive, send_with_headers)
            else:
                await self._app(scope, receive, send_with_headers)
        except ClientDisconnect:
            return
        except Exception as error:
            if started:
                log_failure("The reply broke off", error)
            response = None if started else error_response(error)
            if response is None or response.status_code >= 500:
                emit_metrics(self._services.environment, "chat", counts={"ServerErrors": 1})
            if response:
                await response(scope, receive, send_with_headers)

    async def _cors_headers(self, headers: Headers) -> dict[str, str]:
        """Raises for a Host or Origin that a local stack must not serve: any site could reach it through a browser."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if self._services.environment.allowed_hosts and host not in self._hosts:
            raise ForbiddenError("This server does not answer to that Host.", code="forbidden_host")
        # A local stack speaks plain HTTP: beside one on port 80, https://localhost is another server.
        schemes = ("http",) if self._hosts else ("http", "https")
        own = {f"{scheme}://{name}" for scheme in schemes for name in (host, *self._hosts)}
        if origin is None or origin.lower() in own:
            return {}
        settings = await asyncio.to_thread(self._backend.settings)
        if origin.lower() in (allowed.lower() for allowed in settings.cors_origins):
            exposed = "Retry-After, X-Request-Id, Content-Disposition"
            return {"Access-Control-Allow-Origin": origin, "Access-Control-Expose-Headers": exposed, "Vary": "Origin"}
        if self._hosts:
            raise ForbiddenError("That Origin is not in the cors-origins setting.", code="forbidden_origin")
        return {"Vary": "Origin"}


def _preflight(headers: Headers) -> JSONResponse:
    """A browser heeds this only if the Origin was allowed."""
    allowed = {
        "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
        "Access-Control-Allow-Headers": headers.get("access-control-request-headers", "authorization, content-type"),
        "Access-Control-Max-Age": "600",
    }
    return JSONResponse({}, headers=allowed)

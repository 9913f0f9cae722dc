"""The ASGI app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, NoReturn

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from rag_chat.api.backend import Backend
from rag_chat.api.endpoints import Endpoints
from rag_chat.api.gate import Gate
from rag_chat.api.openapi import describe
from rag_chat.api.routes import chat, completions, conversations, documents, page, uploads
from rag_core.environment import Environment
from rag_core.services import Services

ENDPOINTS = Endpoints(
    endpoint for module in (chat, conversations, documents, uploads, completions, page) for endpoint in module.endpoints
)


@ENDPOINTS.add("GET /openapi.json", public=True, replies={"application/json": dict[str, Any]})
def openapi() -> Response:
    """This description."""
    return JSONResponse(_description())


@cache
def _description() -> dict[str, Any]:
    return describe(ENDPOINTS)


def create_app(services: Services | None = None) -> Starlette:
    backend = Backend(services or Services(Environment.load()))

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        await backend.runner.shut_down()

    app = Starlette(
        routes=[endpoint.route(backend) for endpoint in ENDPOINTS],
        middleware=[Middleware(Gate, backend)],
        exception_handlers={HTTPException: _leave_to_gate},
        lifespan=lifespan,
    )
    app.state.runner = backend.runner
    # A redirect has no body, and that can hang a streaming Lambda.
    app.router.redirect_slashes = False
    return app


async def _leave_to_gate(_: Request, error: Exception) -> NoReturn:
    raise error

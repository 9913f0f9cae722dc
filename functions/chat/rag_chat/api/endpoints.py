"""A route is a function. Its signature says what it takes and gives, to the server and to /openapi.json alike.

    call      who is asking: every route demands a credential unless it is declared public
    backend   for a public route
    body      the JSON body, as a model
    query     the query string, as a model
    others    parts of the path

A plain function may block: it runs in a thread.
"""

import asyncio
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rag_chat.api.backend import Backend, Call
from rag_chat.api.inputs import read_body, read_query
from rag_chat.conversations.turn import ID_PATTERN
from rag_core.errors import NotFoundError

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    handler: Callable[..., Any]
    public: bool
    # For a handler that makes its own Response: each media type, with the type of its body or events if known.
    replies: dict[str, Any] | None

    @property
    def takes(self) -> dict[str, Any]:
        return {name: kind for name, kind in self.handler.__annotations__.items() if name != "return"}

    def route(self, backend: Backend) -> Route:
        async def serve(request: Request) -> Response:
            arguments = await self._arguments(request, backend)
            if inspect.iscoroutinefunction(self.handler):
                reply = await self.handler(**arguments)
            else:
                reply = await asyncio.to_thread(self.handler, **arguments)
            return reply if isinstance(reply, Response) else json_response(reply)

        return Route(self.path, serve, methods=[self.method], name=self.handler.__name__)

    async def _arguments(self, request: Request, backend: Backend) -> dict[str, Any]:
        takes, known = self.takes, {"backend": backend, **request.path_params}
        if not self.public:
            authorization = request.headers.get("authorization", "")
            caller = await asyncio.to_thread(backend.authenticator.authenticate, authorization)
            known["call"] = Call(backend, caller, request.scope["invocation"])
        for name, value in request.path_params.items():
            if name.endswith("_id") and not re.fullmatch(ID_PATTERN, value):
                raise NotFoundError(f"{name}: not an id that this API gave out")
        if "query" in takes:
            known["query"] = read_query(request, takes["query"])
        if "body" in takes:
            known["body"] = await read_body(request, takes["body"])
        return {name: known[name] for name in takes}


class Endpoints(list[Endpoint]):
    def add(self, route: str, *, public: bool = False, replies: dict[str, Any] | None = None) -> Callable[[F], F]:
        method, path = route.split()

        def declare(handler: F) -> F:
            self.append(Endpoint(method, path, handler, public, replies))
            return handler

        return declare


def json_response(reply: BaseModel, status: int = 200) -> Response:
    return Response(reply.model_dump_json(by_alias=True), status, media_type="application/json")

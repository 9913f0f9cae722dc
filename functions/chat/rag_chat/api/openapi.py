"""The OpenAPI description, made from the routes' own signatures."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from rag_chat.api.endpoints import Endpoint
from rag_chat.conversations.turn import Failure, Record

Json = dict[str, Any]
API_VERSION = "1"
_PATH_PART = re.compile(r"\{(\w+)(?::\w+)?\}")


class ErrorReply(Record):
    error: Failure


def describe(endpoints: Sequence[Endpoint]) -> Json:
    wanted: list[tuple[Any, JsonSchemaMode]] = [(ErrorReply, "serialization")]
    for endpoint in endpoints:
        wanted += [(kind, "serialization") for kind in _replies(endpoint).values()]
        wanted += [(endpoint.takes["body"], "validation")] if "body" in endpoint.takes else []
    found, definitions = TypeAdapter.json_schemas(
        [(kind, mode, TypeAdapter(kind)) for kind, mode in wanted], ref_template="#/components/schemas/{model}"
    )
    schemas = {kind: schema for (kind, _), schema in found.items()}
    paths: dict[str, Json] = {}
    for endpoint in endpoints:
        path = paths.setdefault(_PATH_PART.sub(r"{\1}", endpoint.path), {})
        path[endpoint.method.lower()] = _operation(endpoint, schemas)
    bearer = {"type": "http", "scheme": "bearer", "description": "An API key or an OIDC token."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Agentic RAG", "version": API_VERSION},
        "paths": paths,
        "components": {"schemas": definitions["$defs"], "securitySchemes": {"bearer": bearer}},
    }


def _operation(endpoint: Endpoint, schemas: dict[Any, Json]) -> Json:
    def content(kinds: dict[str, Any]) -> Json:
        return {"content": {media_type: {"schema": schemas[kind]} for media_type, kind in kinds.items()}}

    names = _PATH_PART.findall(endpoint.path)
    parameters = [{"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in names]
    if query := endpoint.takes.get("query"):
        fields = query.model_json_schema()["properties"]
        parameters += [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]
    operation: Json = {
        "operationId": endpoint.handler.__name__,
        "summary": endpoint.handler.__doc__,
        "tags": [endpoint.handler.__module__.rpartition(".")[2]],
        "security": [] if endpoint.public else [{"bearer": []}],
        "parameters": parameters,
        "responses": {
            "200": {"description": "Success. For a stream, the schema is each event's.", **content(_replies(endpoint))},
            "default": {"description": "An error.", **content({"application/json": ErrorReply})},
        },
    }
    if body := endpoint.takes.get("body"):
        operation["requestBody"] = {"required": True, **content({"application/json": body})}
    return operation


def _replies(endpoint: Endpoint) -> dict[str, Any]:
    return endpoint.replies or {"application/json": endpoint.handler.__annotations__["return"]}

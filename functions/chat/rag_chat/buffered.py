"""Chat as an ordinary Lambda handler, for `sam local start-api`: the same events, in one body."""

from functools import cache
from typing import Any

from mangum import Mangum

from rag_chat.api.app import create_app


@cache
def _adapter() -> Mangum:
    return Mangum(create_app(), lifespan="off")


def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    return _adapter()(event, context)

"""A request's id and deadline, as its host gives them."""

import json
import time
import uuid
from dataclasses import dataclass, field
from typing import Self

from starlette.datastructures import Headers
from starlette.types import Scope

from rag_core.environment import Environment


@dataclass(frozen=True)
class Invocation:
    request_id: str
    # Epoch seconds at which Lambda ends the process.
    deadline: float | None = None
    arrived_at: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, scope: Scope, environment: Environment) -> Self:
        if context := scope.get("aws.context"):
            return cls(context.aws_request_id, time.time() + context.get_remaining_time_in_millis() / 1_000)
        # Lambda Web Adapter replaces a client's copy of this header; without the adapter, anyone could send it.
        if environment.aws_lwa_invoke_mode and (header := Headers(scope=scope).get("x-amzn-lambda-context")):
            try:
                given = json.loads(header)
                return cls(str(given["request_id"]), given["deadline"] / 1_000)
            except (ValueError, KeyError, TypeError):
                pass
        return cls(str(uuid.uuid4()))

    @property
    def seconds_left(self) -> float | None:
        return None if self.deadline is None else self.deadline - time.time()

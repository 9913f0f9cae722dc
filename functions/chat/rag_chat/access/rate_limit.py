"""Requests per caller in any 60 seconds, counted in the table so that the limit holds across processes.

A caller has one item with a counter for each second, so an allowed request costs one atomic write.
"""

import math
import time
from collections import Counter
from typing import Literal

from rag_chat.access.caller import ANONYMOUS, Caller
from rag_core.errors import RagError
from rag_core.services import Services
from rag_core.table import Table, require_format

RATE_FORMAT = 1
WINDOW_SECONDS = 60
_SECOND = "at_"
_PRUNE_AT = 30

# Counted apart, so that uploading a folder does not use up its owner's questions.
Activity = Literal["questions", "ingestion"]


class RateLimitedError(RagError):
    code = "rate_limited"

    def __init__(self, limit: int, retry_after: int) -> None:
        super().__init__(f"The limit is {limit} requests a minute. Try again in {retry_after} s.")
        self.retry_after = retry_after


class RateLimiter:
    def __init__(self, services: Services) -> None:
        self._services = services

    def spend(self, caller: Caller, activity: Activity) -> None:
        if caller is not ANONYMOUS and (limit := self._services.settings.current().rate_limit_per_minute):
            count_request(self._services.table, caller.id, activity, limit, time.time())


def count_request(table: Table, caller_id: str, activity: Activity, limit: int, now: float) -> None:
    """Count one request, or raise RateLimitedError and count nothing."""
    pk, second = f"rate#{caller_id}", int(now)
    count = f"ADD {_SECOND}{second} :change"
    item = table.update(
        pk,
        activity,
        f"SET expires_at = :expiry, format_version = if_not_exists(format_version, :format) {count}",
        change=1,
        expiry=second + 3_600,
        format=RATE_FORMAT,
    )
    require_format(item["format_version"], RATE_FORMAT, "The rate limit")
    counts = {int(name.removeprefix(_SECOND)): value for name, value in item.items() if name.startswith(_SECOND)}
    recent = Counter({at: value for at, value in counts.items() if at > second - WINDOW_SECONDS})
    if len(past := [f"{_SECOND}{at}" for at in counts if at not in recent]) >= _PRUNE_AT:
        table.update(pk, activity, f"REMOVE {', '.join(past[:100])}")
    if recent.total() > limit:
        table.update(pk, activity, count, change=-1)
        must_pass = sorted(recent.elements())[-limit - 1]
        raise RateLimitedError(limit, max(1, math.ceil(must_pass + WINDOW_SECONDS - now)))

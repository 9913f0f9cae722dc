"""Every failure as a status and `{error: {code, message}}`."""

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from rag_chat.access.caller import UnauthorizedError
from rag_chat.access.rate_limit import RateLimitedError
from rag_core.errors import InvalidInputError, NotFoundError, RagError, UnavailableError, named
from rag_core.observability import log_failure
from rag_core.text import well_formed


class ForbiddenError(RagError):
    code = "forbidden"


class TooLargeError(RagError):
    code = "too_large"


_STATUSES: dict[type[RagError], int] = {
    InvalidInputError: 400,
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    TooLargeError: 413,
    RateLimitedError: 429,
    UnavailableError: 503,
}
_RUN_STATUSES = {
    500: ("internal_error", "misconfigured", "newer_format"),
    503: ("unavailable", "aws_failed", "search_failed", "model_rate_limited", "not_saved"),
    504: ("deadline", "model_timeout"),
}


def error_response(error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        code = "method_not_allowed" if error.status_code == 405 else "not_found"
        body = error_body(code, "No route has this method and path. See /openapi.json.")
        return JSONResponse(body, error.status_code, error.headers)
    failure = named(error)
    status = next((status for kind, status in _STATUSES.items() if isinstance(failure, kind)), 500)
    if status >= 500:
        log_failure("The request failed", error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if isinstance(failure, RateLimitedError):
        headers["Retry-After"] = str(failure.retry_after)
    return JSONResponse(error_body(failure.code, failure.message), status, headers)


def error_body(code: str, message: str) -> dict[str, dict[str, str]]:
    return {"error": {"code": code, "message": well_formed(message)}}


def status_of_failed_run(code: str) -> int:
    """Unless we know better, it is the model's provider that failed."""
    return next((status for status, codes in _RUN_STATUSES.items() if code in codes), 502)

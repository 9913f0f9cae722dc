"""Failures with a stable code and a message that is safe to show to the caller."""

from collections.abc import Callable

from botocore.exceptions import BotoCoreError, ClientError
from pydantic import ValidationError

from rag_core.text import well_formed


class RagError(Exception):
    code = "internal_error"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        # It may quote a provider or a caller, and UTF-8 cannot carry all that JSON can.
        self.message = well_formed(message)
        super().__init__(self.message)
        if code:
            self.code = code


class InvalidInputError(RagError):
    code = "invalid_request"


class NotFoundError(RagError):
    code = "not_found"


class ConfigurationError(RagError):
    code = "misconfigured"


class UnavailableError(RagError):
    """A service we depend on failed; trying again later may work."""

    code = "unavailable"


def named(error: Exception) -> RagError:
    """Any exception as one that can be shown. A library's own text is left out, since it may quote its input."""
    if isinstance(error, RagError):
        return error
    if isinstance(error, ClientError):
        cause = f"AWS answered {error.response.get('Error', {}).get('Code')} to {error.operation_name}."
        return UnavailableError(cause, code="aws_failed")
    if isinstance(error, BotoCoreError):
        return UnavailableError(f"AWS cannot be reached ({type(error).__name__}).", code="aws_failed")
    return RagError(f"Unexpected {type(error).__name__}; the log says where.")


def describe_invalid(error: ValidationError, spell: Callable[[str], str] = str) -> str:
    """Name each bad field and what is wrong with it, without repeating its value."""
    problems = []
    for problem in error.errors()[:5]:
        field = spell(".".join(str(part) for part in problem["loc"]))
        reason = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {reason}" if field else reason)
    return "; ".join(problems)

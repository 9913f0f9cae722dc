"""Reading a request's body and query, and the fields that several routes share."""

import json
import math
import unicodedata
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasGenerator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel
from starlette.requests import Request

from rag_chat.api.errors import TooLargeError
from rag_chat.conversations.turn import ID_PATTERN
from rag_core.errors import InvalidInputError, describe_invalid
from rag_core.filters import Filters, filter_clauses

M = TypeVar("M", bound=BaseModel)
MAX_BODY_BYTES = 2 * 1024 * 1024
MAX_NESTING = 32
MAX_QUERY_CHARS = 8_000
MAX_LIBRARIES = 200
# Spaces, controls, format characters and marks that need a letter to sit on.
_UNSEEN = ("Zs", "Zl", "Zp", "Cc", "Cf", "Mn")


class Input(BaseModel):
    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        defer_build=True,
        alias_generator=AliasGenerator(validation_alias=lambda name: AliasChoices(name, to_camel(name))),
    )

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        optional = [name for name, field in cls.model_fields.items() if not field.is_required()]
        skipped = {*optional, *map(to_camel, optional)}
        return {name: value for name, value in given.items() if value is not None or name not in skipped}


def is_blank(text: str) -> bool:
    return not any(unicodedata.category(character) not in _UNSEEN for character in text)


def _not_blank(text: str) -> str:
    if is_blank(text):
        raise ValueError("must not be blank")
    return text.strip()


def _usable(filters: Filters) -> Filters:
    filter_clauses(filters)
    return filters


NotBlank = AfterValidator(_not_blank)
Id = Annotated[str, Field(pattern=ID_PATTERN)]
QueryText = Annotated[str, Field(max_length=MAX_QUERY_CHARS), NotBlank]
LibraryIds = Annotated[list[str], Field(max_length=MAX_LIBRARIES, description="None means all that you may read.")]
MetadataFilters = Annotated[
    Filters, AfterValidator(_usable), Field(description="Each field maps to a value, a list (any of) or {gte, lte}.")
]


async def read_body(request: Request, model: type[M]) -> M:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            raise TooLargeError(f"body: at most {MAX_BODY_BYTES:,} bytes")
    try:
        given = json.loads(body)
    except RecursionError:
        raise InvalidInputError(f"body: nested more than {MAX_NESTING} deep") from None
    except json.JSONDecodeError as error:
        raise InvalidInputError(f"body: not JSON (line {error.lineno}, column {error.colno})") from None
    except ValueError:
        raise InvalidInputError("body: not JSON in UTF-8, or it holds an absurdly long number") from None
    if not isinstance(given, dict):
        raise InvalidInputError("body: expected a JSON object")
    _require_storable(given, ())
    return validated(model, given)


def read_query(request: Request, model: type[M]) -> M:
    """An empty parameter counts as absent."""
    return validated(model, {name: value for name, value in request.query_params.items() if value}, strict=False)


def validated(model: type[M], given: dict[str, Any], *, strict: bool | None = None) -> M:
    try:
        return model.model_validate(given, strict=strict)
    except ValidationError as error:
        raise InvalidInputError(describe_invalid(error, lambda field: field[:100])) from None


def _require_storable(value: object, path: tuple[object, ...]) -> None:
    """Refuse what Python's JSON reader lets through, and UTF-8, DynamoDB or OpenSearch would not."""
    if problem := f"nested more than {MAX_NESTING} deep" if len(path) > MAX_NESTING else _problem(value):
        raise InvalidInputError(f"{'.'.join(map(str, path))[:100] or 'body'}: {problem}")
    if isinstance(value, dict):
        for name, inner in value.items():
            _require_storable(name, path)
            _require_storable(inner, (*path, name))
    elif isinstance(value, list):
        for at, inner in enumerate(value):
            _require_storable(inner, (*path, at))


def _problem(value: object) -> str | None:
    try:
        if isinstance(value, str):
            value.encode()
        elif isinstance(value, int | float) and not math.isfinite(value):
            return "not a finite number"
    except UnicodeEncodeError:
        return "holds half of a surrogate pair"
    except OverflowError:
        return "too large a number"
    return None

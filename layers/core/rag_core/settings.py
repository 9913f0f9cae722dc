"""What an operator can change while the stack runs, with the defaults and the rules for each value."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from rag_core.errors import InvalidInputError, describe_invalid
from rag_core.prompts import AGENT_PROMPT, STANDARD_PROMPT

Mode = Literal["standard", "agent", "auto"]
MAX_PASSAGES = 50


def _from_json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _from_commas(value: Any) -> Any:
    return [part.strip().rstrip("/") for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Origin = Annotated[str, StringConstraints(pattern=r"^https?://[A-Za-z0-9.\-\[\]:]+$")]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_by_name=True,
        alias_generator=lambda name: name.replace("_", "-"),
    )

    default_mode: Mode = Field("auto", description="The mode of a request that names none.")
    max_tool_calls: int = Field(5, ge=1, le=30, description="Searches and reads for one question.")
    enable_query_rewrite: bool = Field(True, description="Search the model's wording, not the user's.")
    enable_metadata_extraction: bool = Field(True, description="Let the model filter on metadata.")
    history_turns: int = Field(3, ge=0, le=20, description="Earlier turns that the model and the search see.")
    agent_prompt: Text = Field(AGENT_PROMPT, description="System prompt while the model may search.")
    standard_prompt: Text = Field(STANDARD_PROMPT, description="System prompt for answering from given passages.")
    plain_passages: bool = Field(False, description="Give those passages without tags, for a model that copies them.")

    top_k: int = Field(15, ge=1, le=200, description="Candidates of a search, which a reranker reorders.")
    top_n: int = Field(5, ge=1, le=MAX_PASSAGES, description="Passages of a search given to the model.")
    keyword_weight: float = Field(0.7, ge=0, le=1, description="Share of the score from keywords; the rest is vectors.")
    neighbour_chunks: int = Field(0, ge=0, le=3, description="Chunks added on each side of a hit.")
    rerank: bool = Field(False, description="Reorder the candidates through the rerank endpoint.")
    rerank_model: Text = Field("rerank-v5.0-fast", description="The model that the rerank endpoint is asked for.")
    rerank_timeout_seconds: float = Field(10, gt=0, le=300, description="Wait for the reranker, then go on without.")

    chat_model: Text = Field("gpt-6-luna", description="The model that searches and answers.")
    context_tokens: int = Field(32_000, ge=1_000, description="Most tokens sent in one request to it, as estimated.")
    max_output_tokens: int = Field(4_096, ge=16, description="Most tokens it may write in one reply.")
    max_tokens_field: Literal["auto", "max_tokens", "max_completion_tokens"] = Field(
        "auto", description="The provider's name for that limit."
    )
    reasoning_effort: Text = Field("auto", description="Sent as is; `auto` sends `none` to models that demand it.")
    temperature: float | None = Field(None, ge=0, le=2, description="Sent only when set.")
    extra_body: Annotated[dict[str, Any], BeforeValidator(_from_json)] = Field(
        default_factory=dict, description="A JSON object added to every chat request."
    )
    model_timeout_seconds: float = Field(60, gt=0, le=3_600, description="Longest silence from the model.")
    run_timeout_seconds: float = Field(240, gt=0, le=7_200, description="Longest run; Lambda's deadline also applies.")

    embedding_model: Text = Field("text-embedding-3-small", description="For a new index; `reindex` moves to it.")
    embedding_dimensions: int | None = Field(None, ge=1, le=16_000, description="Asked of models that can shorten.")
    embedding_batch_size: int = Field(10, ge=1, le=2_048, description="Texts in one embeddings request.")
    embedding_concurrency: int = Field(4, ge=1, le=16, description="Embeddings requests at once, per ingest worker.")
    embedding_timeout_seconds: float = Field(30, gt=0, le=300, description="Wait for an embeddings request at ingest.")

    rate_limit_per_minute: int = Field(60, ge=0, description="Questions and searches per caller; 0 is no limit.")
    conversation_retention_days: int = Field(0, ge=0, description="Forget a turn after this long; 0 is never.")
    cors_origins: Annotated[tuple[Origin, ...], BeforeValidator(_from_commas)] = Field(
        (), description="Other front ends' origins, separated by commas."
    )

    @classmethod
    def names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Build from setting names such as `top-k`, refusing any unknown name or bad value."""
        for name in values:
            require_known(name)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InvalidInputError(describe_invalid(error)) from None

    def shown(self, name: str) -> str:
        """A setting's value as one would type it."""
        require_known(name)
        value = getattr(self, name.replace("-", "_"))
        if isinstance(value, tuple):
            return ",".join(value)
        if value is None:
            return ""
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False).removesuffix(".0")


def require_known(name: str) -> None:
    if name not in (names := Settings.names()):
        from difflib import get_close_matches

        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name, names, n=1))
        raise InvalidInputError(f"There is no setting named {name!r}.{hint}")

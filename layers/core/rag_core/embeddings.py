"""Texts to unit vectors, through any OpenAI-compatible endpoint."""

import json
import math
from array import array
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import openai

from rag_core.errors import UnavailableError
from rag_core.providers import Endpoint, explain_failure
from rag_core.records import EmbeddingModel

if TYPE_CHECKING:
    Vector = array[float]
else:
    Vector = array


class EmbeddingError(UnavailableError):
    code = "embedding_failed"

    def __init__(self, message: str, *, lasting: bool = False) -> None:
        super().__init__(message)
        # The provider refused the model or the key, rather than being down or busy.
        self.lasting = lasting


class Embedder:
    def __init__(self, endpoint: Callable[[], Endpoint], client_for: Callable[[Endpoint], openai.OpenAI]) -> None:
        self._endpoint = endpoint
        self._client_for = client_for

    def embed(
        self,
        texts: Sequence[str],
        model: EmbeddingModel,
        *,
        dimensions: int | None = None,
        timeout: float = 30,
        retries: int = 2,
    ) -> list[Vector]:
        """One request. With `dimensions`, a reply of any other size is refused."""
        body: dict[str, Any] = {"model": model.name, "input": list(texts), "encoding_format": "float"}
        body |= {"dimensions": model.requested_dimensions} if model.requested_dimensions else {}
        endpoint = self._endpoint()
        try:
            # As bytes: building the SDK's objects costs more than the rest of the call.
            reply = self._client_for(endpoint).post(
                "/embeddings", cast_to=bytes, body=body, options={"timeout": timeout, "max_retries": retries}
            )
        except openai.APIError as error:
            lasting = getattr(error, "status_code", None) in (400, 401, 403, 404, 422)
            raise EmbeddingError(explain_failure(error, "embedding model", endpoint.key), lasting=lasting) from error
        vectors = _read_vectors(reply)
        if len(vectors) != len(texts):
            raise EmbeddingError(f"The embedding model returned {len(vectors)} vectors for {len(texts)} texts.")
        for vector in vectors:
            if len(vector) != (dimensions or len(vectors[0])):
                raise EmbeddingError(
                    f"The embedding model returned {len(vector)} dimensions, but the index holds {dimensions}. "
                    "If the model has changed, run `agentic-rag reindex`.",
                    lasting=True,
                )
        return vectors


def _read_vectors(reply: bytes) -> list[Vector]:
    try:
        rows = sorted(json.loads(reply)["data"], key=lambda row: row.get("index") or 0)
        return [_unit(row["embedding"]) for row in rows]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise EmbeddingError("The embedding model's reply holds no readable vectors.") from None


def _unit(values: list[float]) -> Vector:
    length = math.hypot(*values)
    if not values or not math.isfinite(length):
        raise ValueError
    if length == 0:
        # Cosine refuses zero, which some models give for text they cannot tokenise; keywords still find it.
        return array("f", [1.0] + [0.0] * (len(values) - 1))
    return array("f", [value / length for value in values])

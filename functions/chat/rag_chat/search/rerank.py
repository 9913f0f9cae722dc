"""Reordering candidates through a `/rerank` endpoint, as Cohere, Jina, vLLM, llama.cpp and DashScope offer it."""

import json
import math

import openai

from rag_chat.search.passage import Passage
from rag_core.errors import UnavailableError
from rag_core.providers import explain_failure
from rag_core.services import Services
from rag_core.settings import Settings


def rerank(services: Services, settings: Settings, query: str, candidates: list[Passage]) -> list[Passage]:
    documents = ["\n".join(filter(None, (p.title, p.section, p.context, p.text))) for p in candidates]
    scores = relevance(services, settings, query, documents)
    # Scores are not always between 0 and 1, so they only order. What got none goes last.
    lowest = min(scores.values())
    order = sorted(range(len(candidates)), key=lambda at: -scores.get(at, -math.inf))
    return [candidates[at].model_copy(update={"score": scores.get(at, lowest)}) for at in order]


def relevance(services: Services, settings: Settings, query: str, documents: list[str]) -> dict[int, float]:
    """Scores by position in `documents`."""
    endpoint = services.providers.rerank()
    if endpoint is None:
        raise UnavailableError("No rerank endpoint is set (RERANK_URL).")
    body = {"model": settings.rerank_model, "query": query, "documents": documents, "top_n": len(documents)}
    try:
        reply = services.model_client(endpoint).post(
            endpoint.url,
            cast_to=bytes,
            body=body,
            options={"timeout": settings.rerank_timeout_seconds, "max_retries": 0},
        )
    except openai.APIError as error:
        raise UnavailableError(explain_failure(error, "reranker", endpoint.key)) from error
    try:
        scores = {row["index"]: float(row["relevance_score"]) for row in json.loads(reply)["results"]}
        if not scores or not scores.keys() <= set(range(len(documents))) or not math.isfinite(sum(scores.values())):
            raise ValueError
    except (ValueError, KeyError, TypeError):
        raise UnavailableError("The reranker's reply holds no usable scores.") from None
    return scores

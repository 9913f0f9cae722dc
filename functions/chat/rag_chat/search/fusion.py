"""Merging the keyword and vector rankings."""

from collections.abc import Sequence

from rag_chat.search.passage import Passage


def fuse(rankings: Sequence[tuple[float, Sequence[Passage]]]) -> list[Passage]:
    """Weighted min-max scores. Rank fusion would let a weak embedder sink a clear keyword hit."""
    total_weight = sum(weight for weight, ranking in rankings if ranking) or 1
    passages: dict[tuple[str, int], Passage] = {}
    scores: dict[tuple[str, int], float] = {}
    for weight, ranking in rankings:
        low = min((passage.score for passage in ranking), default=0)
        spread = max((passage.score for passage in ranking), default=0) - low
        for passage in ranking:
            place = (passage.generation, passage.position)
            passages.setdefault(place, passage)
            scores[place] = scores.get(place, 0) + weight * ((passage.score - low) / spread if spread else 1)
    best_first = sorted(passages, key=lambda place: -scores[place])
    return [passages[place].model_copy(update={"score": scores[place] / total_weight}) for place in best_first]

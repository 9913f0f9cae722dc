"""Merging the keyword and vector rankings."""

from collections import Counter
from collections.abc import Sequence

from rag_chat.search.passage import Passage

# Each further passage of a document counts a little less, so that one long document does not fill every place.
SAME_DOCUMENT = 0.9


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
    seen: Counter[str] = Counter()
    for place in sorted(passages, key=lambda place: -scores[place]):
        scores[place] *= SAME_DOCUMENT ** seen[passages[place].document_id] / total_weight
        seen[passages[place].document_id] += 1
    best_first = sorted(passages, key=lambda place: -scores[place])
    return [passages[place].model_copy(update={"score": scores[place]}) for place in best_first]

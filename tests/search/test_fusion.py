import pytest

from rag_chat.search.fusion import fuse
from rag_chat.search.passage import Passage


def hits(*scored):
    """A name's letter is its document."""
    return [
        Passage.model_construct(document_id=name[0], generation=name[0], position=int(name[1]), text=name, score=score)
        for name, score in scored
    ]


def test_a_clear_keyword_hit_survives_a_weak_embedder():
    keyword, vector = hits(("a0", 30), ("b0", 11), ("c0", 10)), hits(("c0", 0.9), ("b0", 0.8), ("d0", 0.7))
    fused = fuse([(0.7, keyword), (0.3, vector)])
    assert [hit.text for hit in fused] == ["a0", "c0", "b0", "d0"]
    assert [hit.score for hit in fused] == pytest.approx([0.7, 0.3, 0.185, 0])


def test_a_close_second_source_gets_a_place_and_a_poor_one_does_not():
    ranking = hits(("a0", 10), ("a1", 9.9), ("a2", 9.8), ("b0", 8.5), ("c0", 5), ("d0", 0))
    assert [hit.text for hit in fuse([(1, ranking)])] == ["a0", "a1", "b0", "a2", "c0", "d0"]

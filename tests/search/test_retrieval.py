"""One suite, on exact scoring and on the k-NN plugin."""

import json
import math
import random
from array import array

import pytest

from rag_chat.search.facets import Facets
from rag_chat.search.libraries import Libraries
from rag_chat.search.retriever import SearchRequest
from rag_core.errors import NotFoundError
from rag_core.index import queries
from rag_core.index.client import SearchError
from rag_core.index.schema import chunk_json, index_spec
from rag_core.records import EmbeddingModel
from rag_core.settings import Settings
from tests.ingest.harness import sections
from tests.support.model_server import ModelServer

CODES = ["ERR-4012", "ERR-4013", "ERR-4112", "4012-ERR", "XJ900A", "XJ900B", "v2.1.3", "v2.3.1"]
FILES = {
    "zh/核验.md": "设备须完成三码核验",
    "zh/分散.md": "三个同事在码头，三天写了代码",
    "zh/全角.md": "ＷｉＦｉ 密码见⼈事部，oﬃce 在⻄楼",
    "zh/条例.md": "\n\n".join(f"## 规定\n\n第{n}條 照此办理" for n in ("二", "十二", "二十", "二十二", " 105 ")),
    "zh/繁體.md": "員工請假須經主管審核",
    "en/leave.md": "Employees are entitled to holidays. Set max_tool_calls in java.util.concurrent. Café.",
    "en/quarterly-budget.md": "# Money\n\nNumbers.",
    "en/long.md": sections("chapter", 7),
    "hr/2024.md": "---\nteam: HR\ndate: 2024-12-31 23:00\ncost: 9\n"
    "tags: [pay, Leave, 2024]\nid: 1234567890123456789\n---\npolicy",
    "hr/2025.md": "---\nteam: HR\ndate: 2025年3月1日\ncost: 100\n---\npolicy",
    "hr/it.md": "---\nteam: IT\ndate: December 31, 2025\ncost: -5.5\nc++ (x): yes please\n---\npolicy",
    "secret/plan.md": "---\nproject: Skylark\n---\npolicy",
    "codes/all.md": "\n\n".join(f"## Fault\n\nThe pump shows {code} when it stalls." for code in CODES),
}


@pytest.fixture(scope="module", params=["exact", "lucene"])
def indexed(request, new_stack):
    with ModelServer() as model, new_stack(model, VECTOR_ENGINE=request.param) as stack:
        stack.ingest(FILES)
        yield stack


@pytest.fixture
def find(indexed):
    indexed.model.embedding_status = indexed.model.rerank_status = 200

    def search(query, libraries=("zh", "en", "hr", "codes"), filters=None, **settings):
        request = SearchRequest(query, libraries, filters or {})
        return indexed.retriever.search([request], Settings(**settings))[0]

    return search


def keys(found):
    return [passage.key for passage in found.passages]


@pytest.mark.parametrize(
    ("query", "clause"), [("第12条", "十二"), ("第十二条", "十二"), ("第 ２２ 条", "二十二"), ("第一百零五条", " 105 ")]
)
def test_a_clause_is_found_by_its_number_in_digits_or_characters(find, query, clause):
    assert f"第{clause}條" in find(f"{query}说了什么", keyword_weight=1).passages[0].text


def test_a_chinese_word_needs_no_dictionary(find):
    assert keys(find("三码"))[:2] == ["zh/核验.md", "zh/分散.md"]


@pytest.mark.parametrize(
    ("query", "key"),
    [
        *[(query, "zh/全角.md") for query in ("wifi", "人事部", "OFFICE", "西楼")],
        *[(query, "en/leave.md") for query in ("ｈｏｌｉｄａｙ", "employee's", "tool calls", "concurrent", "cafe")],
        ("员工请假", "zh/繁體.md"),
        ("設備核驗", "zh/核验.md"),
        ("who is in IT?", "hr/it.md"),
        ("are to", "en/leave.md"),
        ("quarterly budget", "en/quarterly-budget.md"),
    ],
)
def test_forms_of_a_word_make_no_difference(find, query, key):
    assert keys(find(query, keyword_weight=1))[0] == key


def test_the_exact_code_ranks_first(find):
    for code in CODES:
        for query in (code, f"泵显示{code.lower()}是什么意思", f"why does the pump show {code}?"):
            assert f" {code} " in find(query).passages[0].text, query


def test_vectors_alone_find_a_passage(find):
    assert keys(find("设备须完成三码核验", keyword_weight=0))[0] == "zh/核验.md"


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"team": "hr"}, "2024 2025"),
        ({"Team": ["it", "legal"]}, "it"),
        ({"tags": "leave"}, "2024"),
        ({"date": 2025}, "2025 it"),
        ({"date": "2025-03"}, "2025"),
        ({"date": {"gte": "2024-12-31", "lte": "March 1, 2025"}}, "2024 2025"),
        ({"date": {"lte": "2024"}}, "2024"),
        ({"cost": {"gte": -6, "lte": 10}}, "2024 it"),
        ({"cost": "100", "team": "HR"}, "2025"),
        ({"file_type": "MD", "c++ (x)": "yes please"}, "it"),
        ({"date": 20250301}, "2025"),
        ({"date": {"gte": "20250302"}}, "it"),
        ({"id": 1234567890123456789}, "2024"),
        ({"id": 1234567890123456790}, ""),
        ({"nothing": "here"}, ""),
        ({"team": "*"}, ""),
    ],
)
@pytest.mark.parametrize("keyword_weight", [0, 1])
def test_filters(find, filters, expected, keyword_weight):
    found = find("policy", ["hr"], filters, keyword_weight=keyword_weight)
    assert sorted(keys(found)) == [f"hr/{name}.md" for name in expected.split()]


def test_only_the_given_libraries_are_searched(find):
    assert keys(find("policy Skylark", ["secret"])) == ["secret/plan.md"]
    assert "secret/plan.md" not in keys(find("policy Skylark", top_n=50))
    assert keys(find("policy", [])) == []


@pytest.mark.parametrize(
    "query", ['"}} OR *:* \\', "\u200b", "锁" * 4_000, "a1 b_2 " * 1_000, "a中" * 2_000, "🌍" * 3_000]
)
def test_any_query_is_just_words(find, query):
    assert len(find(query).passages) == 5


def test_searches_of_one_step_share_their_requests(indexed, find, monkeypatch):
    calls, search = [], indexed.services.index.search
    monkeypatch.setattr(indexed.services.index, "search", lambda *arguments: calls.append(1) or search(*arguments))
    before = len(indexed.model.embedding_requests)
    requests = [SearchRequest("三码", ["zh"]), SearchRequest("holidays", ["en"], top_n=1)]
    first, second = indexed.retriever.search(requests, Settings())
    assert (keys(first)[0], keys(second)) == ("zh/核验.md", ["en/leave.md"])
    assert len(calls) == len(indexed.model.embedding_requests) - before == 1


def test_search_goes_on_without_the_embedder(indexed, find):
    indexed.model.embedding_status = 503
    found = find("三码", keyword_weight=0)
    assert keys(found)[0] == "zh/核验.md"
    assert "keywords only" in found.warnings[0]


def test_rerank_reorders_and_search_goes_on_without_it(indexed, find, monkeypatch):
    monkeypatch.setattr(indexed.model, "rerank_score", lambda query, text: 7 if "码头" in text else -3)
    found = find("三码", rerank=True, top_n=1)
    assert (keys(found), found.passages[0].score, found.warnings) == (["zh/分散.md"], 7, [])
    assert len(indexed.model.rerank_requests[-1]["documents"]) == 15

    indexed.model.rerank_status = 500
    found = find("三码", rerank=True, top_n=1)
    assert keys(found) == ["zh/核验.md"]
    assert "Not reranked" in found.warnings[0]


def test_neighbours_follow_their_hit(find):
    found = find("chapter number 3", ["en"], top_n=1, neighbour_chunks=1, keyword_weight=1)
    assert [passage.section for passage in found.passages] == ["Part 3", "Part 2", "Part 4"]


def test_metadata_is_described_within_the_callers_libraries_and_filters(indexed):
    def describe(filters):
        return {f.name: f for f in Facets(indexed.services).within(indexed.retriever.active_index(), ["hr"], filters)}

    facets = describe({})
    assert "project" not in facets
    assert (facets["team"].values, facets["c++ (x)"].values) == (["HR", "IT"], ["yes please"])
    assert facets["date"].dates == ("2024-12-31", "2025-12-31")
    assert facets["tags"].dates is None
    assert describe({"cost": 9})["team"].values == ["HR"]


def test_a_forbidden_library_looks_like_an_unknown_one(indexed):
    libraries = Libraries(indexed.services)
    assert libraries.resolve(None, lambda name: name != "secret") == ["codes", "en", "hr", "zh"]
    for name in ("secret", "nowhere"):
        with pytest.raises(NotFoundError, match=f"no library named '{name}'"):
            libraries.resolve(["hr", name], lambda name: name != "secret")


def test_vector_scores_are_cosines(indexed):
    rng, index = random.Random(3), indexed.services.index
    environment = indexed.services.environment
    spec = index_spec(environment.stack_name, EmbeddingModel(name="random"), 96, environment.vector_engine, 0)

    def unit():
        values = [rng.gauss(0, 1) for _ in range(96)]
        return array("f", [value / math.hypot(*values) for value in values])

    vectors, query = [unit() for _ in range(60)], unit()
    index.create(spec)
    try:
        chunks = [(str(n), chunk_json(spec, {"n": n}, vector)) for n, vector in enumerate(vectors)]
        index.write(spec.name, [*chunks, ("bare", json.dumps({"n": -1}))], refresh=True)
        (reply,) = index.search(spec.name, [queries.vector_query(spec, query, [], 10)])
    finally:
        index.drop(spec.name)
    expected = [(1 + sum(a * b for a, b in zip(vector, query, strict=True))) / 2 for vector in vectors]
    hits = reply["hits"]["hits"]
    assert [hit["_score"] for hit in hits] == pytest.approx(sorted(expected, reverse=True)[:10], abs=0.003)
    assert [hit["_score"] for hit in hits] == pytest.approx([expected[int(hit["_id"])] for hit in hits], abs=0.003)


def test_an_unreachable_server_is_a_named_error(indexed):
    with ModelServer() as closed:
        pass
    index = indexed.services_with(OPENSEARCH_ENDPOINT=f"http://127.0.0.1:{closed.port}").index
    with pytest.raises(SearchError, match="cannot be reached"):
        index.count("chunks-x", "generation")

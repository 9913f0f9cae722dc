"""The pipeline behind the proxy that behaves like OpenSearch Serverless."""

import pytest

from rag_cli import drift
from rag_ingest.update import LOST_AFTER_SECONDS, VISIBILITY_SECONDS
from tests.ingest.harness import Harness, sections
from tests.support import serverless_proxy
from tests.support.serverless_proxy import ServerlessProxy


@pytest.fixture
def proxy(opensearch_url):
    # Writes stay hidden until a test says otherwise.
    with ServerlessProxy(opensearch_url, visibility_delay=3_600, wake_delay=0.2) as running:
        yield running


@pytest.fixture
def stack(new_stack, model, proxy):
    with new_stack(model, OPENSEARCH_ENDPOINT=proxy.url, OPENSEARCH_SERVICE="aoss", VECTOR_ENGINE="default") as made:
        yield made


def show_writes(proxy):
    proxy.visibility_delay = 0
    proxy._refresh_due = dict.fromkeys(proxy._refresh_due, 0)


def markers(stack):
    return sorted(passage.text.split()[-4] for passage in stack.search("common", top_n=50))


def test_files_share_one_wait_and_are_published_only_once_searchable(stack, proxy):
    harness, keys = Harness(stack), [f"{n}.md" for n in range(10)]
    for key in keys:
        stack.put(key, sections("old", 2))
    assert harness.handle(*map(harness.event, keys)) == []
    assert [due - harness.now for due, _ in harness.messages] == [VISIBILITY_SECONDS] * 10

    harness.step()
    assert {each.status for each in stack.services.catalog.summaries()} == {"processing"}, "the timer alone is no proof"
    show_writes(proxy)
    harness.settle()
    assert markers(stack) == ["old"] * 20

    proxy.visibility_delay = 3_600
    harness.put(keys[0], sections("new", 1))
    harness.delete(keys[1])
    harness.step()
    harness.step()
    assert markers(stack) == ["old"] * 18
    show_writes(proxy)
    harness.settle()
    assert markers(stack) == ["new"] + ["old"] * 16
    assert drift.find_damage(stack.services, stack.services.catalog.index_state()) == drift.Damage()
    assert proxy.refusals == []


def test_chunks_that_never_appear_are_written_again(stack, proxy):
    harness = Harness(stack)
    harness.put("a.md", sections("old", 2))
    harness.step()
    harness.now += LOST_AFTER_SECONDS
    assert not harness.step()
    assert "never became searchable" in stack.document("a.md").error
    show_writes(proxy)
    harness.settle()
    assert markers(stack) == ["old"] * 2
    assert sum(request.path.endswith("_bulk") for request in proxy.requests) == 2


def test_search_works_where_multi_search_is_refused(stack, proxy, monkeypatch):
    offered = [(methods, path.replace("|_msearch", ""), right) for methods, path, right in serverless_proxy._OPERATIONS]
    monkeypatch.setattr(serverless_proxy, "_OPERATIONS", offered)
    show_writes(proxy)
    harness = Harness(stack)
    harness.put("a.md", sections("old", 2))
    harness.settle()
    assert markers(stack) == markers(stack) == ["old"] * 2
    assert len(proxy.refusals) == 1


def test_publishing_does_not_wait_behind_a_backlog(stack, proxy):
    harness = Harness(stack)
    show_writes(proxy)
    for key in ("first.md", "later.md"):
        stack.put(key, sections("old", 1))
        harness.handle(harness.event(key))
        harness.now += VISIBILITY_SECONDS
    assert stack.document("first.md").status == "ready"

import pytest
from botocore.exceptions import ClientError

from rag_cli import repair
from rag_core.errors import UnavailableError
from rag_core.index.schema import chunk_id
from rag_core.settings_store import SettingsStore
from tests.ingest.harness import Harness, sections

FILES = {"a.md": sections("alpha", 3), "b.md": sections("beta", 2), "c.md": "common gamma"}


def found(stack):
    return sorted(passage.key for passage in stack.search("common", top_n=50))


def test_reindex_repairs_every_kind_of_drift(run, stack, model):
    stack.ingest(FILES)
    services, name = stack.services, stack.services.catalog.index_state().active.name
    a, b = stack.document("a.md"), stack.document("b.md")
    services.index.delete(name, [chunk_id(a.id, a.live.id, 1)])
    services.table.delete(f"doc#{b.id}", "document")
    services.index.write(name, [("x:y:4", '{"document_id": "x", "generation": "y", "n": 4}')], refresh=True)
    stack.delete("c.md")
    stack.put("d.md", "common delta")
    assert len(stack.receive()) == 2, "these events are lost"
    model.embedding_requests.clear()

    with stack.ingesting():
        status, out, _ = run("reindex")
    assert (status, out) == (0, "4 documents looked at again (1 rebuilt); 2 leftover versions removed.\n")
    assert not any("alpha" in text for text in model.embedded_texts)
    assert found(stack) == ["a.md"] * 3 + ["b.md"] * 2 + ["d.md"]
    Harness(stack).assert_nothing_is_left_over()
    assert run("reindex")[1].startswith("0 documents")


def test_reindex_rebuilds_a_lost_index_from_stored_vectors(run, stack, model):
    stack.ingest(FILES)
    before = found(stack)
    stack.services.index.drop(stack.services.catalog.index_state().active.name)
    model.embedding_requests.clear()
    with stack.ingesting():
        assert run("reindex")[0] == 0
    assert model.embedded_texts == ["size"]
    assert found(stack) == before


@pytest.mark.parametrize("old_model_is_gone", [False, True])
def test_search_goes_on_while_moving_to_a_new_model(stack, model, old_model_is_gone):
    stack.ingest(FILES)
    services, old = stack.services, stack.services.catalog.index_state().active
    version = stack.document("a.md").live.version
    model.dimensions_of["better"] = 24
    model.embedding_status = lambda request: 404 if old_model_is_gone and request["model"] != "better" else 200
    stack.configure(embedding_model="better")
    assert len(found(stack)) == 6

    assert repair.reindex(services, wait=False).moving_to.dimensions == 24
    stack.put("d.md", "common delta")
    stack.delete("c.md")
    stack.drain()
    assert services.catalog.index_state().active == old
    assert found(stack) == ["a.md"] * 3 + ["b.md"] * 2 + ["d.md"]

    assert repair.reindex(services).moved
    assert found(stack) == ["a.md"] * 3 + ["b.md"] * 2 + ["d.md"]
    assert model.embedding_requests[-1]["model"] == "better"
    assert not services.index.exists(old.name)
    assert stack.document("a.md").live.version == version, "saved citations stay current"
    assert repair.requeue_unsettled(services) == []


def test_the_switch_waits_for_every_document(stack, model):
    stack.ingest(FILES)
    old = stack.services.catalog.index_state().active
    stack.configure(embedding_model="better")
    model.embedding_status = lambda request: 400 if "gamma" in " ".join(request["input"]) else 200
    harness = Harness(stack)

    def give_up(*_):
        stack.work_once()
        harness.handle(harness.event("c.md"), dead=True)

    with pytest.raises(UnavailableError, match="1 documents are not in the new index"):
        repair.reindex(stack.services, progress=give_up)
    assert stack.services.catalog.index_state().active == old
    assert len(found(stack)) == 6


def test_a_restart_with_the_same_model_asks_nothing_of_it(stack, model):
    stack.ingest(FILES)
    model.embedding_requests.clear()
    repair.move_index_if_needed(stack.services)
    assert (repair.requeue_unsettled(stack.services), model.embedding_requests) == ([], [])


def test_unreadable_settings_do_not_start_a_move_to_the_default_model(run, stack, monkeypatch):
    def refuse(_):
        raise ClientError({"Error": {"Code": "AccessDenied"}}, "GetParametersByPath")

    stack.configure(embedding_model="chosen")
    stack.ingest(FILES)
    monkeypatch.setattr(SettingsStore, "overrides", refuse)
    assert "AccessDenied" in run("reindex", "--no-wait")[2]
    assert stack.services.catalog.index_state().next is None

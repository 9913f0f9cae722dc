import pytest

from rag_core.documents import document_id
from rag_core.errors import ConfigurationError, InvalidInputError
from rag_core.table import ConditionFailedError


def record(catalog, key):
    document = catalog.acquire(key, "me", 0, 30)
    document.status = "processing"
    catalog.save(document, "me", None)


def test_libraries_and_pages(stack):
    catalog = stack.services.catalog
    keys = [f"a/{n:02}.md" for n in range(55)] + ["a-b/x.md", "a0/x.md", "root.md", "人事/" + "长" * 335 + ".md"]
    for key in keys:
        record(catalog, key)
    assert catalog.libraries() == ["a", "a-b", "a0", "default", "人事"]

    listed, cursor = catalog.page(["人事", "a", "default"], limit=28)
    while cursor:
        more, cursor = catalog.page(["人事", "a", "default"], cursor, limit=28)
        listed += more
    assert [summary.key for summary in listed] == keys[:55] + keys[57:]
    with pytest.raises(InvalidInputError, match="cursor"):
        catalog.page(["a"], "nonsense")


def test_a_lease_excludes_others_until_it_lapses(stack):
    catalog = stack.services.catalog
    document = catalog.acquire("a.md", "first", now=0, until=30)
    assert catalog.acquire("a.md", "second", now=29, until=59) is None
    assert catalog.acquire("a.md", "second", now=31, until=61)
    with pytest.raises(ConditionFailedError):
        catalog.save(document, "first", None)


def test_a_record_of_a_newer_release_is_refused(stack):
    record(stack.services.catalog, "a.md")
    item = stack.services.table.get(f"doc#{document_id('a.md')}", "document")
    stack.services.table.put(item | {"format": 2})
    with pytest.raises(ConfigurationError, match="newer release"):
        stack.document("a.md")

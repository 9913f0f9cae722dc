import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_core import metadata
from rag_core.documents import document_key, library_of
from rag_core.errors import InvalidInputError
from rag_core.filters import filter_clauses

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(exclude_categories=())),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        *[
            (text, "2025-03-01")
            for text in ("2025-3-1", "2025/03/01", "2025.3.1", "2025年3月1日", "２０２５年３月１号")
        ],
        *[(text, "2025-03-01") for text in ("March 1, 2025", "1st Mar 2025", "01-Mar-2025", "1.3.2025", 20250301)],
        *[(text, "2025-03-25") for text in ("25/03/2025", "3/25/2025", "Tuesday, March 25th, 2025")],
        ("2025-03-01T23:30:00.5+08:00", "2025-03-01T23:30:00"),
        ("Sat, 01 Mar 2025 09:05:00 -0500", "2025-03-01T09:05:00"),
        ("3/25/2025 1:05 PM", "2025-03-25T13:05:00"),
        ("2025年3月", "2025-03"),
        ("Sept 2025", "2025-09"),
        *[(text, text) for text in ("2025-02-30", "2025-13", "1.2.3", "Room 2025", "2024-2025", "0/0/2025")],
    ],
)
def test_dates_in_their_usual_spellings(written, read):
    assert metadata.normalise({"Date": written}) == ({"date": [read]}, [])


def test_an_ambiguous_date_is_not_guessed():
    fields, (warning,) = metadata.normalise({"date": "01/02/2024"})
    assert fields == {"date": ["01/02/2024"]}
    assert "day or month first" in warning


def test_later_layers_win_and_what_is_left_out_is_named():
    many = {f"field{n}": n for n in range(80)}
    fields, (warning,) = metadata.normalise(
        many | {"Team": "IT"}, {"team": "HR", "a": {"b": [1, 2]}, "long": "x" * 300}
    )
    assert (fields["team"], fields["a.b"]) == (["HR"], ["1", "2"])
    assert len(fields) == metadata.MAX_FIELDS
    assert "long" in warning


@settings(max_examples=40)
@given(st.dictionaries(st.text(), JSON, max_size=4))
def test_any_metadata_becomes_bounded_terms(raw):
    fields, _ = metadata.normalise(raw)
    assert all(
        term.count(metadata.SEPARATOR) == 2 and len(term.encode()) < 32_000 for term in metadata.filter_terms(fields)
    )


@given(st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_number_terms_sort_as_numbers(a, b):
    assert (metadata.number_term("n", a) < metadata.number_term("n", b)) == (a < b)


@pytest.mark.parametrize(
    "wanted", [None, [], {}, [[1]], {"gt": 1}, {"gte": "soon"}, {"gte": 1, "lte": "2025-01-01"}, {"lte": "01/02/2024"}]
)
def test_a_bad_filter_names_its_field(wanted):
    with pytest.raises(InvalidInputError, match=r"^filters\.year: "):
        filter_clauses({"year": wanted})


@pytest.mark.parametrize(
    "key",
    ["hr/", ".DS_Store", "hr/~$plan.docx", "hr/._a.pdf", "__MACOSX/a.pdf", "hr/.git/config", "a/Thumbs.db", "a.md~"],
)
def test_litter_is_no_document(key):
    assert document_key(key) is None


def test_keys_libraries_and_sidecars():
    assert [library_of(key) for key in ("a.md", "/a.md", "人事/2025/a.md")] == ["default", "default", "人事"]
    assert document_key("hr/a.pdf.metadata.json") == document_key("hr/a.pdf") == "hr/a.pdf"
    assert document_key("./~notes.md") == "./~notes.md"

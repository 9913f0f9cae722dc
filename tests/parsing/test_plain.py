import json

import pytest

from rag_ingest.parsing.result import UnreadableError
from rag_ingest.parsing.sidecar import read_sidecar
from tests.parsing.samples import read


def test_markdown_keeps_its_text_and_loses_its_front_matter():
    parsed = read("\ufeff---\r\ntitle: Leave\r\ntags: [HR, 假期]\r\n---\r\n\r\n# Days\r\n\r\nＡ_b *c*\r\n", "a.MD")
    assert parsed.text == "# Days\n\nＡ_b *c*\n"
    assert (parsed.title, parsed.metadata, parsed.is_markdown) == ("Leave", {"tags": ["HR", "假期"]}, True)


def test_front_matter_values_stay_as_typed():
    block = "country: NO\nversion: 1.10\nzip: 01234\nat: 12:30\ndate: 2025-02-30\nn: 3\nx: 1.5\ndraft: true"
    assert read(f"---\n{block}\n---\nBody", "a.md").metadata == {
        "country": "NO",
        "version": "1.10",
        "zip": "01234",
        "at": "12:30",
        "date": "2025-02-30",
        "n": 3,
        "x": 1.5,
        "draft": True,
    }


def test_toml_front_matter():
    parsed = read('+++\ntitle = "Leave"\ndate = 2025-01-02\n+++\nBody', "a.md")
    assert (parsed.text, parsed.title, parsed.metadata) == ("Body", "Leave", {"date": "2025-01-02"})


@pytest.mark.parametrize("block", ["Just a sentence", "# Heading", "Note: back up first.", "- a\n- b", "\nStep: one"])
def test_text_between_rules_is_not_front_matter(block):
    text = f"---\n{block}\n---\nBody"
    parsed = read(text, "a.md")
    assert (parsed.text, parsed.metadata, parsed.warnings) == (text, {}, [])


@pytest.mark.parametrize("block", ["title: a: b", "tags: [a", "a: &a [*a]", "a: !!python/name:os.system"])
def test_broken_front_matter_warns_and_loses_nothing(block):
    text = f"---\n{block}\n---\nBody"
    parsed = read(text, "a.md")
    assert (parsed.text, parsed.metadata) == (text, {})
    assert "front matter" in parsed.warnings[0]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# **Leave** #\n", "Leave"),
        ("Leave\n=====\n", "Leave"),
        ("# C#\n", "C#"),
        ("Intro\n# Late", None),
        ("## A", None),
    ],
)
def test_title_is_a_leading_top_heading(text, title):
    assert read(text, "a.md").title == title


def test_plain_text_has_no_structure():
    parsed = read("# comment\n", "run.sh")
    assert (parsed.text, parsed.is_markdown, parsed.title) == ("# comment\n", False, None)


def test_image_data_is_left_out():
    assert read("![chart](data:image/png;base64,AAAA+/==) text", "a.md").text == "![chart]() text"


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"ensure_ascii": False}])
def test_json_reads_the_same_however_it_is_laid_out(style):
    value = {"name": "年假🌍", "staff": [{"id": 1, "left": None}, {"id": 2}], "tags": ["a", True]}
    expected = "name: 年假🌍\n\nstaff[0].id: 1\nstaff[0].left: null\n\nstaff[1].id: 2\n\ntags: a, true"
    assert read(json.dumps(value, **style), "a.json").text == expected


@pytest.mark.parametrize("text", ['[{"a": 1.10}, {"a": 2, "a": 3}]', '{"a": 1.10}\n{"a": 2, "a": 3}\n'])
def test_json_records_keep_typed_numbers_and_repeated_keys(text):
    assert read(text, "a.json").text == "a: 1.10\n\na: 2\na: 3"


def test_json_with_comments():
    assert read('{"url": "http://a", // the server\n}', "a.json").text == "url: http://a\n\n// the server"


def test_broken_json_is_kept_as_text():
    parsed = read('{"a": "\\u5e74\\ud800", "b', "a.json")
    assert parsed.text == '{"a": "年\ufffd", "b'
    assert "not valid JSON" in parsed.warnings[0]


@pytest.mark.parametrize("depth", [300, 100_000])
def test_json_nested_too_deeply(depth):
    with pytest.raises(UnreadableError, match="nested"):
        read('{"a":' * depth + "1" + "}" * depth, "a.json")


def test_notebook():
    output = {"data": {"text/plain": ["2"], "image/png": "AAAA"}}
    cells = [
        {"cell_type": "markdown", "source": ["# Sums"]},
        {"cell_type": "code", "source": "1+1", "outputs": [output]},
    ]
    assert read(json.dumps({"cells": cells}), "a.ipynb").text == "# Sums\n\n```\n1+1\n```\n\n```\n2\n```"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize(
    "content",
    [
        {"team": "人力资源", "year": 2025, "tags": ["a"], "open": False},
        {"metadataAttributes": {"team": "人力资源", "year": 2025, "tags": ["a"], "open": False}},
        {
            "metadataAttributes": {
                "team": {"value": {"type": "STRING", "stringValue": "人力资源"}, "includeForEmbedding": True},
                "year": {"value": {"type": "NUMBER", "numberValue": 2025}},
                "tags": {"value": {"type": "STRING_LIST", "stringListValue": ["a"]}},
                "open": {"value": {"type": "BOOLEAN", "booleanValue": False}},
            }
        },
    ],
)
def test_sidecar_forms(content, encoding):
    data = json.dumps(content, ensure_ascii=False).encode(encoding)
    assert read_sidecar(data) == ({"team": "人力资源", "year": 2025, "tags": ["a"], "open": False}, [])


@pytest.mark.parametrize(
    "data",
    [b"", b"{", b"[1]", b'{"metadataAttributes": 1}', b"[" * 100_000, bytes(range(256)), b" " * 2_000_000, b"9" * 5000],
    ids=range(8),
)
def test_a_broken_sidecar_is_a_warning(data):
    metadata, warnings = read_sidecar(data)
    assert metadata == {}
    assert "metadata file was ignored" in warnings[0]


def test_one_bad_sidecar_field_spares_the_others():
    metadata, warnings = read_sidecar(b'{"metadataAttributes": {"a": {"value": {"type": "NUMBER"}}, "b": NaN}}')
    assert metadata == {"b": "nan"}
    assert "'a'" in warnings[0]


def test_the_first_document_of_a_yaml_file_is_not_front_matter():
    text = "---\nkind: Service\n---\nkind: Deployment\n"
    assert read(text, "app.yaml").text == text

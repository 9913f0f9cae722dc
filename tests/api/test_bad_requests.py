import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_chat.api.inputs import MAX_BODY_BYTES, MAX_QUERY_CHARS
from tests.support.chat_server import ChatServer


@pytest.fixture(scope="module")
def reader(shared_chat):
    return shared_chat.client(shared_chat.new_key())


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"query": None}, "query"),
        ({"query": " \n\u3000\u200b\x00"}, "query"),
        ({"query": 7}, "query"),
        ({"query": "a" * (MAX_QUERY_CHARS + 1)}, "query"),
        ({"query": "half \ud83c"}, "query"),
        ({"mode": "turbo"}, "mode"),
        ({"libraryIds": "hr"}, "libraryIds"),
        ({"library_ids": ["hr", 1]}, "library_ids.1"),
        ({"library_ids": ["hr"], "libraryIds": ["secret"]}, "libraryIds"),
        ({"library_id": "hr"}, "library_id"),
        ({"max_tool_calls": 0}, "max_tool_calls"),
        ({"max_tool_calls": True}, "max_tool_calls"),
        ({"max_tool_calls": "3"}, "max_tool_calls"),
        ({"stream": "false"}, "stream"),
        ({"replaces": "f" * 32}, "replaces"),
        ({"filters": []}, "filters"),
        ({"filters": {"year": float("nan")}}, "filters.year"),
        ({"filters": {"year": 10**400}}, "filters.year"),
        ({"filters": {"year": {"gt": 1}}}, "filters.year"),
        ({"filters": {"\udc00": 1}}, "filters"),
        ({"filters": {"a": json.loads("[" * 50 + "]" * 50)}}, "filters.a"),
    ],
)
def test_a_bad_field_is_named(reader, model, fields, named):
    reply = reader.post("/api/chat", content=json.dumps({"query": "hello"} | fields))
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "invalid_request")
    assert reply.json()["error"]["message"].startswith(named)
    assert not model.chat_requests


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"null", '{"query":"年假"}'.encode("gbk"), b"[" * 100_000, b'{"a":' + b"9" * 5_000 + b"}"],
    ids=lambda body: repr(body[:12]),
)
def test_a_body_that_is_no_json_object(reader, body):
    reply = reader.post("/api/chat", content=body)
    assert (reply.status_code, reply.json()["error"]["message"][:5]) == (400, "body:")


def test_a_body_that_is_too_large(reader):
    assert reader.post("/api/search", content=iter([b" " * MAX_BODY_BYTES, b"{}"])).status_code == 413


@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("/api/documents?cursor=nonsense", 400, "cursor"),
        ("/api/documents?limit=0", 400, "limit"),
        ("/api/conversations?cursor=%00", 400, "cursor"),
        (f"/api/documents/{'f' * 32}/text?start=-1", 400, "start"),
        (f"/api/documents/{'f' * 32}/text?start=5&end=4", 400, "end"),
        (f"/api/documents/{'f' * 3_000}", 404, "document_id"),
        ("/api/conversations/a%23b", 404, "conversation_id"),
        ("/api/libraries/", 404, "No route"),
        ("/api/chat", 405, "No route"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_address(reader, path, status, named):
    reply = reader.get(path)
    assert (reply.status_code, reply.json()["error"]["message"][: len(named)]) == (status, named)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["gte", "a", ""]), inner, max_size=2),
    max_leaves=4,
)


def test_no_body_is_a_server_error(reader, stack):
    stack.configure(rate_limit_per_minute=0)

    @settings(max_examples=60)
    @given(st.dictionaries(st.sampled_from(["query", "filters", "library_ids", "top_n"]), ANY_JSON, max_size=2))
    def check(fields):
        assert reader.post("/api/search", content=json.dumps({"query": "a"} | fields)).status_code in (200, 400, 404)

    check()


def test_an_aws_failure_is_a_named_503(stack):
    with ChatServer(stack, TABLE_NAME="missing") as broken:
        client = broken.client()
        for reply in (client.get("/api/libraries"), client.post("/api/chat", json={"query": "hello"})):
            assert (reply.status_code, reply.json()["error"]["code"]) == (503, "aws_failed")
        assert client.get("/healthz").status_code == 200

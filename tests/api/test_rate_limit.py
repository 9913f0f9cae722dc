import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from rag_chat.access.rate_limit import RateLimitedError, count_request
from tests.support.chat_server import ChatServer

SEARCH = {"query": "leave"}


def test_the_limit_holds_across_two_processes(chat, other_process, stack):
    stack.configure(rate_limit_per_minute=5)
    key = chat.new_key()
    clients = [chat.client(key), other_process.client(key)] * 6
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda client: client.post("/api/search", json=SEARCH), clients))
    assert sorted(reply.status_code for reply in replies) == [200] * 5 + [429] * 7
    assert all(1 <= int(reply.headers["retry-after"]) <= 60 for reply in replies if reply.status_code == 429)
    assert chat.client(chat.new_key()).post("/api/search", json=SEARCH).status_code == 200


def test_whatever_spends_model_money_is_limited(client, stack, model):
    stack.configure(rate_limit_per_minute=1)
    upload = {"library_id": "hr", "files": [{"path": "a.md", "size": 1}]}
    assert client.post("/api/search", json=SEARCH).status_code == 200
    assert client.post("/api/uploads", json=upload).status_code == 200
    for path, body in {
        "/api/chat": SEARCH,
        "/v1/chat/completions": {"model": "auto", "messages": [{"role": "user", "content": "leave"}]},
        "/api/uploads": upload,
        f"/api/documents/{stack.document('hr/leave.md').id}/retry": None,
    }.items():
        assert client.post(path, json=body).json()["error"]["code"] == "rate_limited", path
    assert not model.chat_requests
    assert client.get("/api/conversations").json()["conversations"] == []


def test_the_local_anonymous_caller_has_no_limit(stack):
    stack.configure(rate_limit_per_minute=1)
    with ChatServer(stack) as local:
        assert [local.client().post("/api/search", json=SEARCH).status_code for _ in range(2)] == [200, 200]


def test_the_window_slides_and_a_refusal_does_not_extend_it(stack):
    caller = uuid.uuid4().hex

    def wait_at(now):
        try:
            count_request(stack.services.table, caller, "questions", 2, now)
        except RateLimitedError as error:
            return error.retry_after
        return 0

    assert [wait_at(now) for now in (1_019, 1_030, 1_031, 1_078.5, 1_079, 1_080, 1_090)] == [0, 0, 48, 1, 0, 10, 0]


def test_the_counter_does_not_grow(stack):
    caller = uuid.uuid4().hex
    for minute in range(40):
        count_request(stack.services.table, caller, "questions", 1, minute * 60)
    assert len(stack.services.table.get(f"rate#{caller}", "questions")) < 20
    with pytest.raises(RateLimitedError):
        count_request(stack.services.table, caller, "questions", 1, 39 * 60)

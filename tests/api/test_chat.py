import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rag_chat.api import sse
from rag_chat.conversations.store import Conversations
from rag_core.errors import UnavailableError
from tests.support.model_server import Reply, passage_numbers, search
from tests.support.stack import wait_until

ENDLESS = Reply(["word "] * 2_000, gap=0.02)


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def until(events, kind):
    return next(event for event in events if event["type"] == kind)


def saved_turns(client, start):
    return client.get(f"/api/conversations/{start['conversation_id']}").json()["turns"]


def test_a_stream_has_start_searches_content_sources_and_done(client, model):
    model.script(Reply(calls=[search("Redis lock")]), Reply(["It expires ", "[1]."]))
    events = client.ask("When does a Redis lock end?", mode="agent")
    assert list(dict.fromkeys(e["type"] for e in events)) == [
        *("start", "search", "search_result", "content", "sources", "done")
    ]
    assert events[0]["mode"] == "agent"
    assert events[-1]["answer"] == "It expires [1]."
    assert [source["key"] for source in events[-2]["sources"]] == ["engineering/redis.md"]


def test_each_step_reaches_the_client_before_the_next_happens(client, model):
    heard = threading.Event()
    model.script(Reply(calls=[search("Redis")]), lambda _: Reply("Live." if heard.wait(20) else "Buffered."))
    with client.asking("Redis?", mode="agent") as events:
        until(events, "search_result")
        heard.set()
        assert until(events, "done")["answer"] == "Live."


def test_a_quiet_stream_gets_comments(client, model, monkeypatch):
    monkeypatch.setattr(sse, "KEEP_ALIVE_SECONDS", 0.02)
    model.script(Reply("Late.", delay=0.3))
    reply = client.post("/api/chat", json={"query": "hello", "mode": "agent"})
    assert reply.headers["content-type"].startswith("text/event-stream")
    assert "\n: keep-alive\n" in reply.text


def test_unicode_line_separators_do_not_break_an_event(client, model):
    model.script(Reply("a\u2028b\x85c\r\nd"))
    text = client.post("/api/chat", json={"query": "hello", "mode": "agent"}).text
    events = [json.loads(line[6:]) for line in text.splitlines() if line.startswith("data: ")]
    assert events[-1]["answer"] == "a\u2028b\x85c\r\nd"


def test_html_events_build_the_answer_and_forget_narration(client, model):
    answer = "**注意：**请备份 [1][99]\n\n- one\n- two\n\n`a[1]`"
    model.script(Reply("Let me look.", [search("Redis")], gap=0.06), Reply(list(answer), gap=0.005))
    events = client.ask("Redis?", mode="agent", html=True)
    blocks = []
    for event in events:
        if event["type"] == "reset":
            blocks = []
        elif event["type"] == "html":
            blocks[event["start"] :] = event["blocks"]
    assert blocks == [
        '<p><strong>注意：</strong>请备份 <button type="button" class="cite" data-n="1">1</button>[99]</p>\n',
        "<ul>\n<li>one</li>\n<li>two</li>\n</ul>\n",
        "<p><code>a[1]</code></p>\n",
    ]
    assert [event["type"] for event in events[-2:]] == ["sources", "done"]
    [turn] = saved_turns(client, events[0])
    assert turn["html"] == "".join(blocks)
    assert [step["type"] for step in turn["trace"]] == ["narration", "search"]


def test_a_reply_that_is_not_streamed_takes_camel_case(client):
    body = {"query": "annual leave", "mode": "standard", "stream": False, "libraryIds": ["hr"], "maxToolCalls": 99}
    reply = client.post("/api/chat", json=body | {"conversationId": None, "filters": None}).json()
    assert (reply["answer"], reply["stop_reason"]) == ("The documents say so [1].", "complete")
    assert [(each["query"], each["library_ids"]) for each in reply["searches"]] == [("annual leave", ["hr"])]
    assert [source["key"] for source in reply["sources"]] == ["hr/leave.md"]
    assert saved_turns(client, reply)[0]["usage"] == reply["usage"]


def test_a_failed_run_is_a_5xx_that_keeps_what_was_said(client, model):
    model.script(Reply("Half of", finish=None))
    reply = client.post("/api/chat", json={"query": "hello", "mode": "agent", "stream": False})
    body = reply.json()
    assert (reply.status_code, body["error"]["code"], body["answer"]) == (502, "model_cut_off", "Half of")
    [turn] = saved_turns(client, body)
    assert (turn["answer"], turn["error"], turn["stop_reason"]) == ("Half of", body["error"], None)


def test_a_provider_error_cut_inside_an_emoji_still_ends_the_stream(client, model):
    model.script(Reply(status=400, error="too long: \ud83c"))
    events = client.ask("hello", mode="agent")
    assert saved_turns(client, events[0])[0]["error"]["message"] == events[-1]["message"]


def test_the_turn_is_saved_though_the_client_has_gone(client, model):
    gone = threading.Event()
    model.script(lambda _: gone.wait(20) and Reply(["Still ", "here."], gap=0.1))
    with client.asking("hello", mode="agent") as events:
        start = next(events)
    gone.set()
    assert wait_until(lambda: saved_turns(client, start))[0]["answer"] == "Still here."


def test_done_is_never_sent_for_a_turn_that_was_not_saved(client, monkeypatch):
    def refuse(*_):
        raise UnavailableError("The table is gone.")

    monkeypatch.setattr(Conversations, "save_turn", refuse)
    events = client.ask("annual leave")
    assert (events[-1]["type"], events[-1]["code"]) == ("error", "not_saved")
    assert not of_type(events, "done")


@pytest.mark.parametrize("stopped_from", ["chat", "other_process"])
def test_only_its_owner_stops_a_run(chat, model, request, stopped_from):
    server, key = request.getfixturevalue(stopped_from), chat.new_key()
    model.script(ENDLESS)
    client = chat.client(key)
    with client.asking("hello", mode="agent") as events:
        start = next(events)
        path = f"/api/chat/{start['message_id']}/stop"
        assert server.client(chat.new_key(write="*")).post(path).status_code == 404
        until(events, "content")
        assert server.client(key).post(path).json() == {"stopping": True}
        done = until(events, "done")
    assert done["stop_reason"] == "stopped"
    assert saved_turns(client, start)[0]["answer"] == done["answer"]
    wait_until(lambda: model.abandoned_streams)


def test_fifty_streams_at_once_are_not_crossed(sign_in, stack, model):
    everyone = threading.Barrier(50, timeout=60)

    def play(request):
        everyone.wait()
        return Reply([request["messages"][-1]["content"], " again"])

    stack.configure(enable_metadata_extraction=False)
    model.play = play
    client = sign_in("rag-read-hr")
    with ThreadPoolExecutor(50) as pool:
        runs = list(pool.map(lambda n: client.ask(f"caller {n}", mode="agent", html=True), range(50)))
    assert [events[-1]["answer"] for events in runs] == [f"caller {n} again" for n in range(50)]
    assert [of_type(events, "html")[-1]["blocks"] for events in runs] == [
        [f"<p>caller {n} again</p>\n"] for n in range(50)
    ]


def test_search_takes_libraries_filters_and_top_n(client):
    def keys(**fields):
        return [p["key"] for p in client.post("/api/search", json={"query": "Redis lock"} | fields).json()["passages"]]

    assert keys(topN=1) == ["engineering/redis.md"]
    assert keys(library_ids=["engineering"]) == ["engineering/redis.md", "engineering/zookeeper.md"]
    assert keys(filters={"owner": "People"}) == ["hr/leave.md"]
    assert client.post("/api/wake").json() == {"ready": True}


def test_a_model_asking_for_a_forbidden_library_gets_nothing_from_it(sign_in, model):
    model.script(
        Reply(calls=[search("merger price", library_ids=["secret"]), search("merger price")]),
        lambda request: Reply(f"Passages {passage_numbers(request)}."),
    )
    events = sign_in("rag-read-hr", "rag-read-engineering").ask("What is the price?", mode="agent")
    assert events[-1]["type"] == "done"
    assert {p["library_id"] for e in of_type(events, "search_result") for p in e["passages"]} == {"hr", "engineering"}
    assert "people" in json.dumps(model.chat_requests[0])
    assert "secret" not in json.dumps(model.chat_requests[0])
    for word in ("ninety", "bluebird", "codename"):
        assert word not in json.dumps([model.chat_requests, events])

import random
import threading
import time
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

from rag_chat.conversations import items
from rag_chat.conversations.feedback import Ratings
from rag_chat.conversations.store import Conversations
from rag_chat.conversations.turn import TextStep, Turn, new_id
from tests.support.model_server import Reply


def say(client, query, **fields):
    reply = client.post("/api/chat", json={"query": query, "mode": "standard", "stream": False} | fields).json()
    return SimpleNamespace(
        id=reply["conversation_id"], message=reply["message_id"], path=f"/api/conversations/{reply['conversation_id']}"
    )


def questions(client, path):
    return [turn["question"] for turn in client.get(path).json()["turns"]]


def stored(stack, client, id):
    pk = items.partition(client.get("/api/me").json()["id"], id)
    return list(stack.services.table.query("pk = :pk", pk=pk))


def test_a_follow_up_sees_the_latest_turns_and_pages_reach_the_earlier(client, stack, model):
    stack.configure(history_turns=2)
    first = say(client, "alpha")
    for query in ("beta", "gamma", "delta"):
        say(client, query, conversation_id=first.id)
    seen = str(model.chat_requests[-1]["messages"])
    assert "alpha" not in seen
    assert seen.index("beta") < seen.index("gamma") < seen.index("delta")
    latest = client.get(f"{first.path}?limit=3").json()
    assert [turn["question"] for turn in latest["turns"]] == ["beta", "gamma", "delta"]
    earlier = client.get(f"{first.path}?limit=3&cursor={latest['next_cursor']}").json()
    assert ([turn["question"] for turn in earlier["turns"]], earlier["next_cursor"]) == (["alpha"], None)


def test_a_retry_replaces_its_turn_and_does_not_see_it(client, model):
    first = say(client, "alpha")
    second = say(client, "beta", conversation_id=first.id)
    say(client, "gamma", conversation_id=first.id, replaces=second.message)
    assert "beta" not in str(model.chat_requests[-1])
    assert questions(client, first.path) == ["alpha", "gamma"]


def test_a_failed_retry_spares_an_answer_but_replaces_a_failure(client, model):
    first = say(client, "alpha")
    model.play = lambda _: Reply("Half of", finish=None)
    failed = say(client, "beta", conversation_id=first.id, replaces=first.message)
    assert questions(client, first.path) == ["alpha", "beta"]
    say(client, "gamma", conversation_id=first.id, replaces=failed.message)
    assert questions(client, first.path) == ["alpha", "gamma"]


def test_a_retry_stopped_before_its_first_word_spares_the_answer(client, model):
    first = say(client, "alpha")
    model.play = lambda _: Reply("Late.", delay=30)
    with client.asking("beta", mode="agent", conversation_id=first.id, replaces=first.message) as events:
        client.post(f"/api/chat/{next(events)['message_id']}/stop")
        assert list(events)[-1]["stop_reason"] == "stopped"
    assert questions(client, first.path) == ["alpha", "beta"]


def test_list_rename_and_delete(client, stack):
    one, two, three = (say(client, query) for query in ("one", "two\n" + "长" * 200, "three"))
    say(client, "again", conversation_id=one.id)
    assert client.patch(three.path, json={"title": " 新\n名 "}).json()["title"] == "新 名"
    page = client.get("/api/conversations?limit=2&cursor=").json()
    rest = client.get(f"/api/conversations?limit=2&cursor={page['next_cursor']}").json()
    titles = [each["title"] for each in page["conversations"] + rest["conversations"]]
    assert (titles, rest["next_cursor"]) == (["one", "新 名", "two " + "长" * 75 + "…"], None)

    client.put(f"{two.path}/turns/{two.message}/feedback", json={"rating": "up"})
    assert [item["format"] for item in stored(stack, client, two.id)] == [1, 1, 1]
    assert client.delete(two.path).json() == {"deleted": True}
    assert (client.get(two.path).status_code, stored(stack, client, two.id)) == (404, [])


@pytest.mark.parametrize("action", ["delete", "rename"])
def test_a_run_does_not_undo_what_was_done_meanwhile(client, stack, model, action):
    changed = threading.Event()
    model.script(lambda _: changed.wait(20) and Reply("Hello."))
    with client.asking("hello", mode="agent") as events:
        id = next(events)["conversation_id"]
        path = f"/api/conversations/{id}"
        assert (client.delete(path) if action == "delete" else client.patch(path, json={"title": "Kept"})).is_success
        changed.set()
        assert list(events)[-1]["type"] == "done"
    if action == "delete":
        assert stored(stack, client, id) == []
    else:
        assert (client.get(path).json()["title"], questions(client, path)) == ("Kept", ["hello"])


def test_a_turn_of_megabytes_comes_back_whole(stack):
    store, id, noise = (
        Conversations(stack.services.table, "writer"),
        new_id(),
        random.Random(1).randbytes(500_000).hex(),
    )
    turn = Turn(message_id=new_id(), created_at=0, question="q", mode="agent", library_ids=[], filters={})
    long = turn.model_copy(update={"answer": noise, "trace": [TextStep(type="thinking", text=noise[::-1])]})
    store.create(id, "q", None)
    store.save_turn(id, long, None)
    assert list(store.turns(id)) == [long]
    store.save_turn(id, turn.model_copy(update={"message_id": new_id(), "answer": "a"}), None, replaces=long.message_id)
    assert len(list(stack.services.table.query("pk = :pk", pk=items.partition("writer", id)))) == 2


def test_a_source_keeps_its_text_and_says_what_became_of_it(sign_in, stack):
    stack.ingest({"drafts/plan.md": "The plan is blue."})
    client = sign_in("rag-read-drafts", user="planner")
    path = say(client, "plan").path

    def source():
        [source] = client.get(path).json()["turns"][0]["sources"]
        return source["text"], source["state"]

    assert source() == ("The plan is blue.", "current")
    stack.ingest({"drafts/plan.md": "The plan is red."})
    assert source() == ("The plan is blue.", "changed")
    stack.delete("drafts/plan.md")
    stack.drain()
    assert source() == ("The plan is blue.", "deleted")

    demoted = sign_in("rag-read-hr", user="planner")
    assert "blue" in client.get(f"{path}/export").text
    assert "blue" not in demoted.get(path).text + demoted.get(f"{path}/export").text
    assert questions(demoted, path) == ["plan"]


def test_feedback_is_shown_changed_and_taken_back(client, stack):
    said = say(client, "annual leave", library_ids=["hr"])
    path = f"{said.path}/turns/{said.message}/feedback"

    def listed():
        return [each for each in Ratings(stack.services.table).all() if each.message_id == said.message]

    client.put(path, json={"rating": "up"})
    feedback = {"rating": "down", "comment": "太短"}
    assert client.put(path, json=feedback).json() == {"feedback": feedback}
    assert client.get(said.path).json()["turns"][0]["feedback"] == feedback
    assert [(each.rating, each.question, each.sources) for each in listed()] == [
        ("down", "annual leave", ["hr/leave.md"])
    ]
    assert client.put(path, json={}).status_code == 400
    assert client.put(path, json={"rating": None}).json() == {"feedback": None}
    assert (client.get(said.path).json()["turns"][0]["feedback"], listed()) == (None, [])


def test_turns_past_their_retention_are_gone_before_dynamodb_deletes_them(client, stack, model, monkeypatch):
    def travel(days):
        monkeypatch.setattr(items, "time", SimpleNamespace(time=lambda: time.time() + days * 86_400))

    stack.configure(conversation_retention_days=1)
    said = say(client, "alpha")
    client.put(f"{said.path}/turns/{said.message}/feedback", json={"rating": "up"})
    stack.configure(conversation_retention_days=3)
    say(client, "beta", conversation_id=said.id)
    travel(2)
    say(client, "gamma", conversation_id=said.id)
    assert "alpha" not in str(model.chat_requests[-1])
    assert questions(client, said.path) == ["beta", "gamma"]
    assert all(each.conversation_id != said.id for each in Ratings(stack.services.table).all())
    travel(4)
    assert (client.get(said.path).status_code, client.get("/api/conversations").json()["conversations"]) == (404, [])
    assert all("expires_at" in item for item in stored(stack, client, said.id))


def test_a_newer_format_is_refused(client, stack):
    said = say(client, "alpha")
    stack.services.table.put(stored(stack, client, said.id)[-1] | {"format": 2})
    assert client.get(said.path).json()["error"]["code"] == "newer_format"


def test_an_export_holds_nothing_that_a_viewer_would_run_or_fetch(client, model):
    answer = "**Yes** [1] <img src=x> ![a](https://example.com/a.png) [b](file:///b) `<b>`\n\n```html\n<i>open"
    model.script(Reply(answer))
    reply = client.get(say(client, "<script>年假</script>", library_ids=["hr"]).path + "/export")
    assert reply.headers["content-type"] == "text/markdown; charset=utf-8"
    shown = MarkdownIt("commonmark").render(reply.text)
    assert not [tag for tag in ("<script", "<img", "<a ", "<i>") if tag in shown]
    for kept in ("<strong>Yes</strong>", "<code>&lt;b&gt;</code>", "&lt;i&gt;open\n</code>", "</strong> hr/leave.md"):
        assert kept in shown

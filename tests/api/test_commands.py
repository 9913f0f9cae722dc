import json

import pytest
from typer.testing import CliRunner

from rag_cli.main import app
from rag_core.errors import InvalidInputError, NotFoundError


@pytest.fixture
def run(chat, stack, aws_url, tmp_path):
    endpoints = {"api": chat.url, "aws": aws_url, "environment": stack.variables}
    (tmp_path / "endpoints.json").write_text(json.dumps(endpoints))
    return lambda *words: CliRunner().invoke(app, [*words, "--data-dir", str(tmp_path)], catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("options", "grants"),
    [
        ([], ("*", [])),
        (["--read", "hr", "--read", "人事"], (["hr", "人事"], [])),
        (["--write", "hr"], (["hr"], ["hr"])),
        (["--read", "*", "--write", "hr", "--expires-in-days", "1"], ("*", ["hr"])),
        (["--admin"], ("*", "*")),
    ],
)
def test_create_prints_only_a_key_with_those_grants(run, chat, options, grants):
    [key] = run("keys", "create", "robot", *options).splitlines()
    me = chat.client(key).get("/api/me").json()
    assert (me["name"], me["read"], me["write"]) == ("robot", *grants)


def test_list_and_revoke_by_id_name_or_key(run, chat):
    keys = [run("keys", "create", "triplet").strip() for _ in range(3)]
    _, id, secret = keys[0].split("_")
    assert id in run("keys", "list")
    assert secret not in run("keys", "list")
    with pytest.raises(InvalidInputError, match=id):
        run("keys", "revoke", "triplet")
    for key, named in zip(keys, (id, keys[1], "triplet"), strict=True):
        assert chat.client(key).get("/api/me").status_code == 200
        run("keys", "revoke", named)
        assert chat.client(key).get("/api/me").status_code == 401
    assert "triplet" not in run("keys", "list")
    with pytest.raises(NotFoundError):
        run("keys", "revoke", keys[0])


@pytest.mark.parametrize("words", [[" "], ["a\nb"], ["a", "--read", "hr/2025"], ["a", "--admin", "--read", "hr"]])
def test_a_key_that_would_mislead_is_not_made(run, words):
    with pytest.raises(InvalidInputError):
        run("keys", "create", *words)


def test_feedback_as_text_and_json(run, client):
    for question, rating in (("年假几天", "down"), ("leave", "up")):
        start = client.ask(question, library_ids=["hr"])[0]
        path = f"/api/conversations/{start['conversation_id']}/turns/{start['message_id']}/feedback"
        client.put(path, json={"rating": rating, "comment": "too \x1b[2Jshort"})
    text = run("feedback", "--limit", "2")
    assert text.index("leave") < text.index("年假几天") < text.index("1 up, 1 down.")
    assert "\x1b" not in text
    [rated] = json.loads(run("feedback", "--json", "--rating", "down", "--limit", "1"))["feedback"]
    assert (rated["question"], rated["sources"]) == ("年假几天", ["hr/leave.md"])

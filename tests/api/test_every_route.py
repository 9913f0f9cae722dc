"""Each of the app's real routes against each kind of stranger. A new route fails here until it is listed."""

import time
from dataclasses import dataclass

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from rag_chat.access.keys import ApiKeys
from rag_core.documents import document_id
from tests.support.model_server import sensible

PUBLIC = {"GET /", "GET /static/{path:path}", "GET /healthz", "GET /api/config", "GET /openapi.json"}
MESSAGES = [{"role": "user", "content": "merger price"}]


@dataclass
class Ask:
    """A request that names the owner's things, or one that names nothing and must show a stranger none of them."""

    body: dict | None = None
    query: str = ""
    names_theirs: bool = True


def requests_for(owned):
    library, conversation = owned["library"], owned["conversation_id"]
    question = {"query": "merger price", "stream": False}
    open_ended = Ask(names_theirs=False)
    return {
        "POST /api/chat": [
            Ask(question | {"library_ids": [library]}),
            Ask(question | {"conversation_id": conversation}),
            Ask(question, names_theirs=False),
        ],
        "POST /api/chat/{message_id}/stop": [Ask()],
        "POST /api/search": [
            Ask({"query": "x", "library_ids": [library]}),
            Ask({"query": "merger"}, names_theirs=False),
        ],
        "POST /api/wake": [open_ended],
        "GET /api/me": [open_ended],
        "GET /api/libraries": [open_ended],
        "GET /api/documents": [Ask(query=f"?library_id={library}"), open_ended],
        "GET /api/documents/{document_id}": [Ask()],
        "GET /api/documents/{document_id}/text": [Ask()],
        "GET /api/documents/{document_id}/original": [Ask()],
        "POST /api/documents/{document_id}/retry": [Ask()],
        "POST /api/uploads": [Ask({"library_id": library, "files": [{"path": "a.md", "size": 1}]})],
        "GET /api/conversations": [open_ended],
        "GET /api/conversations/{conversation_id}": [Ask()],
        "PATCH /api/conversations/{conversation_id}": [Ask({"title": "Mine now"})],
        "GET /api/conversations/{conversation_id}/export": [Ask()],
        "PUT /api/conversations/{conversation_id}/turns/{message_id}/feedback": [Ask({"rating": "up"})],
        "GET /v1/models": [open_ended],
        "GET /v1/models/{model}": [open_ended],
        "POST /v1/chat/completions": [
            Ask({"model": "auto", "messages": MESSAGES, "library_ids": [library]}),
            Ask({"model": "auto", "messages": MESSAGES}, names_theirs=False),
        ],
        "DELETE /api/conversations/{conversation_id}": [Ask()],
        "DELETE /api/documents/{document_id}": [Ask()],
    }


def send_all(client, owned):
    for route, asks in requests_for(owned).items():
        method, path = route.split()
        for ask in asks:
            yield route, ask, client.request(method, path.format(**owned) + ask.query, json=ask.body)


@pytest.fixture(scope="module")
def owner(shared_chat, oidc):
    return shared_chat.client(oidc.token("owner", groups=["rag-write-board"]))


@pytest.fixture(scope="module")
def owned(owner, shared_stack):
    shared_stack.model.play = sensible
    shared_stack.ingest({"board/minutes.md": "# Minutes\n\nThe merger closes in Zanzibar."})
    start = owner.ask("Where does the merger close?")[0]
    yield start | {"library": "board", "document_id": document_id("board/minutes.md"), "model": "auto"}
    shared_stack.delete("board/minutes.md")
    shared_stack.drain()


def test_every_route_is_listed(chat, owned):
    routes = {f"{method} {route.path}" for route in chat.app.routes for method in route.methods - {"HEAD"}}
    assert routes == PUBLIC | set(requests_for(owned))


def revoked_key(chat, stack):
    key = chat.new_key(write="*")
    assert chat.client(key).get("/api/me").status_code == 200
    ApiKeys(stack.services.table).revoke(key.split("_")[1])
    return key


ADMIN = {"groups": ["rag-admin"]}
BAD_CREDENTIALS = {
    "none": lambda *_: None,
    "expired token": lambda _, __, oidc: oidc.token("owner", exp=int(time.time()) - 60, **ADMIN),
    "another issuer's token": lambda _, __, oidc: oidc.token("owner", iss="https://other.example", **ADMIN),
    "another client's token": lambda _, __, oidc: oidc.token("owner", aud="other-app", **ADMIN),
    "another signer's token": lambda _, __, oidc: oidc.token("owner", key=rsa.generate_private_key(65_537, 2_048)),
    "revoked key": lambda chat, stack, _: revoked_key(chat, stack),
    "expired key": lambda chat, *_: chat.new_key(write="*", expires_at=time.time() - 1),
    "wrong secret": lambda chat, *_: chat.new_key(write="*")[:-8] + "0" * 8,
}


@pytest.mark.parametrize("kind", BAD_CREDENTIALS)
def test_a_bad_credential_is_refused_everywhere(chat, stack, oidc, owned, model, kind):
    for route, _, reply in send_all(chat.client(BAD_CREDENTIALS[kind](chat, stack, oidc)), owned):
        assert (reply.status_code, reply.json()["error"]["code"]) == (401, "unauthorized"), route
        assert reply.headers["www-authenticate"] == "Bearer"
    assert not model.chat_requests


@pytest.mark.parametrize("kind", ["token", "key", "no group"])
def test_what_is_another_users_looks_like_what_does_not_exist(chat, sign_in, owned, model, kind):
    groups = [] if kind == "no group" else ["rag-write-hr", "rag-read-boar", "rag-read-*"]
    stranger = chat.client(chat.new_key(read=[], write=["hr"])) if kind == "key" else sign_in(*groups)
    ids = dict.fromkeys(("conversation_id", "message_id", "document_id"), "f" * 32)
    unknown = owned | ids | {"library": "ghost"}
    for (route, ask, reply), (_, _, control) in zip(
        send_all(stranger, owned), send_all(stranger, unknown), strict=True
    ):
        if ask.names_theirs:
            assert (reply.status_code, reply.text) == (404, control.text.replace("ghost", "board")), route
        else:
            assert reply.status_code == 200, route
            for private in ('"board', "Zanzibar", owned["conversation_id"], owned["document_id"]):
                assert private not in reply.text, route
    assert "Zanzibar" not in str(model.chat_requests)


def test_a_reader_changes_nothing_and_an_administrator_reads_no_conversation(sign_in, owned):
    refused = {route for route, _, reply in send_all(sign_in("rag-readers"), owned) if reply.status_code == 404}
    assert {"POST /api/uploads", "POST /api/documents/{document_id}/retry", "DELETE /api/documents/{document_id}"} == {
        route for route in refused if "/api/chat" not in route and "/api/conversations" not in route
    }
    assert sign_in("rag-admin").get(f"/api/conversations/{owned['conversation_id']}").status_code == 404


def test_the_owner_is_served_as_openapi_describes(owner, owned, stack):
    """Last, as it deletes. It also shows that the refusals above were not of malformed requests."""
    described = owner.get("/openapi.json").json()

    def check(value, content):
        name = content["application/json"]["schema"].get("$ref", "").rpartition("/")[2]
        if name:
            schema = described["components"]["schemas"][name]
            assert set(schema.get("required", ())) <= value.keys() <= schema["properties"].keys(), name

    for route, ask, reply in send_all(owner, owned):
        assert reply.status_code == 200, (route, reply.text)
        method, path = route.split()
        operation = described["paths"][path][method.lower()]
        content = operation["responses"]["200"]["content"]
        media_type = reply.headers["content-type"].partition(";")[0]
        assert media_type in content
        if media_type == "application/json":
            check(reply.json(), content)
        assert ("requestBody" in operation) == bool(ask.body)
        if ask.body:
            check(ask.body, operation["requestBody"]["content"])


def test_openapi_has_exactly_the_routes_and_says_which_are_public(chat):
    paths = chat.client().get("/openapi.json").json()["paths"]
    described = {
        f"{method.upper()} {path}": not paths[path][method]["security"] for path in paths for method in paths[path]
    }
    routes = [f"{method} {route.path}" for route in chat.app.routes for method in route.methods - {"HEAD"}]
    assert described == {route.replace(":path", ""): route in PUBLIC for route in routes}

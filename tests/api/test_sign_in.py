import base64
import hashlib
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from rag_chat.access import issuer
from tests.support.chat_server import ChatClient, ChatServer
from tests.support.oidc_server import CLIENT_ID, OidcServer


def status(chat, token):
    return chat.client(token).get("/api/me").status_code


def test_the_code_flow_with_pkce_gives_a_token_that_is_accepted(chat, oidc):
    config = chat.client().get("/api/config").json()
    assert (config["auth"], config["oidc"]["client_id"]) == ("required", CLIENT_ID)
    verifier = "v" * 50
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    ours = {"client_id": CLIENT_ID, "redirect_uri": f"{chat.url}/"}
    query = ours | {"response_type": "code", "scope": config["oidc"]["scope"], "code_challenge": challenge}
    with ChatClient(oidc.url) as browser:
        address = config["oidc"]["authorization_endpoint"]
        sent_back = browser.post(address, params=query | {"code_challenge_method": "S256"}, data={"sub": "member"})
        [code] = parse_qs(urlsplit(sent_back.headers["location"]).query)["code"]
        form = ours | {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
        tokens = browser.post(config["oidc"]["token_endpoint"], data=form).json()
    me = chat.client(tokens["id_token"]).get("/api/me").json()
    assert (me["name"], me["read"], me["write"]) == ("member", ["hr"], [])


@pytest.mark.parametrize(
    ("claims", "grants"),
    [
        ({"groups": None}, ([], [])),
        ({"groups": ["staff", "rag-read", 7, {"a": 1}]}, ([], [])),
        ({"groups": ["rag-admin"]}, ("*", "*")),
        ({"groups": ["rag-writers"]}, ("*", "*")),
        ({"groups": ["rag-readers", "rag-write-hr"]}, ("*", ["hr"])),
        ({"groups": ["rag-read-a-b", "rag-write-人事"]}, (["a-b", "人事"], ["人事"])),
        ({"groups": ["rag-read-Team%20Docs"]}, (["Team Docs", "Team%20Docs"], [])),
        ({"groups": ["rag-read-100%", "rag-read-%2A"]}, (["%2A", "*", "100%"], [])),
        ({"groups": "rag-read-hr"}, (["hr"], [])),
        ({"cognito:groups": ["rag-read-hr"], "groups": ["rag-admin"]}, (["hr"], [])),
    ],
)
def test_groups_become_grants(chat, oidc, claims, grants):
    me = chat.client(oidc.token("visitor", **claims)).get("/api/me").json()
    assert (me["read"], me["write"]) == grants


@pytest.mark.parametrize(
    ("claims", "expected"),
    [
        ({"aud": None, "client_id": CLIENT_ID, "token_use": "access"}, 200),
        ({"aud": ["account"], "azp": CLIENT_ID}, 200),
        ({"aud": ["other", CLIENT_ID], "token_use": "id"}, 200),
        ({"aud": None}, 401),
        ({"aud": CLIENT_ID + "-2"}, 401),
        ({"aud": None, "client_id": "other", "token_use": "access"}, 401),
        ({"token_use": "refresh"}, 401),
        ({"exp": None}, 401),
        ({"nbf": int(time.time()) + 86_400}, 401),
        ({"sub": None}, 401),
        ({"sub": ""}, 401),
        ({"iss": None}, 401),
        ({"algorithm": "none"}, 401),
        ({"algorithm": "HS256", "key": "k" * 64}, 401),
    ],
)
def test_which_tokens_are_accepted(chat, oidc, claims, expected):
    assert status(chat, oidc.token("visitor", **claims)) == expected


@pytest.mark.parametrize("header", ["Bearer", "Bearer a.b.c", "Bearer rag_", "Basic YTpi", b"Bearer \xff\xfe"])
def test_a_malformed_credential_is_a_401(chat, header):
    assert chat.client().get("/api/me", headers={"Authorization": header}).status_code == 401


def test_keys_are_cached_follow_a_rotation_and_outlast_an_outage(stack, monkeypatch):
    with OidcServer() as oidc, ChatServer(stack, auth=True, OIDC_ISSUER=oidc.url) as chat:
        name = f"{stack.services.environment.parameter_root}/oidc/client-id"
        stack.services.ssm.put_parameter(Name=name, Value=CLIENT_ID, Type="String")
        monkeypatch.setattr(issuer, "REFETCH_SECONDS", 0)
        oidc.is_down, old = True, oidc.token("visitor")
        assert chat.client(old).get("/api/me").json()["error"]["code"] == "issuer_unavailable"
        assert (chat.client().get("/").status_code, status(chat, chat.new_key())) == (200, 200)

        oidc.is_down = False
        assert [status(chat, old), status(chat, old), oidc.key_fetches] == [200, 200, 1]
        oidc.rotate()
        assert status(chat, oidc.token("visitor")) == 200
        monkeypatch.setattr(issuer, "REFETCH_SECONDS", 600)
        assert [status(chat, old), status(chat, old), oidc.key_fetches] == [401, 401, 2]

        monkeypatch.setattr(issuer, "REFETCH_SECONDS", 0)
        monkeypatch.setattr(issuer, "FRESH_SECONDS", 0)
        oidc.is_down = True
        assert status(chat, oidc.token("visitor")) == 200


def test_a_key_is_stored_only_as_a_hash(chat, stack):
    _, id, secret = chat.new_key().split("_")
    assert secret not in str(item := stack.services.table.get(f"key#{id}", "key"))
    assert item["format"] == 1


@pytest.mark.parametrize(
    ("offered", "added"), [(["openid", "phone"], ""), (["offline_access", "groups"], " groups offline_access")]
)
def test_optional_scopes_are_asked_for_only_where_offered(chat, monkeypatch, offered, added):
    discover = issuer.Issuer.discovery
    monkeypatch.setattr(
        issuer.Issuer, "discovery", lambda self: discover(self).model_copy(update={"scopes_supported": offered})
    )
    assert chat.client().get("/api/config").json()["oidc"]["scope"] == f"openid email profile{added}"

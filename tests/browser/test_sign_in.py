"""The browser's half of signing in, and of staying signed in."""

import json

import pytest
from playwright.sync_api import expect

from rag_chat.access.keys import ApiKeys
from tests.browser.tab import CREDENTIALS
from tests.support.oidc_server import CLIENT_ID

pytestmark = pytest.mark.browser


def sign_in(tab):
    tab.button("Sign in").click()
    tab.button("member").click()
    expect(tab.question).to_be_visible()


def change_credentials(tab, **changes):
    stored = json.loads(tab.page.evaluate("(name) => sessionStorage.getItem(name)", CREDENTIALS))
    tab.page.evaluate(
        "([name, value]) => sessionStorage.setItem(name, value)", [CREDENTIALS, json.dumps(stored | changes)]
    )


def test_an_expired_token_is_renewed_and_else_the_draft_waits_for_a_new_sign_in(new_tab, oidc):
    tab = new_tab().visit()
    tab.tolerate(400, 401)
    sign_in(tab)
    expired = oidc.token("member", exp=1)

    change_credentials(tab, token=expired)
    tab.ask("Annual leave?")
    assert sum("grant_type=refresh_token" in (request.post_data or "") for request in tab.requests) == 1

    change_credentials(tab, token=expired, refreshToken="withdrawn")
    tab.send("那病假呢？")
    expect(tab.page.get_by_text("Your session has ended")).to_be_visible()
    sign_in(tab)
    expect(tab.question).to_have_value("那病假呢？")
    expect(tab.turn).to_contain_text("Annual leave?")


def test_a_reply_to_a_sign_in_that_this_tab_did_not_begin_is_refused(new_tab):
    tab = new_tab().visit()
    tab.button("Sign in").click()
    expect(tab.button("member")).to_be_visible()
    tab.visit("?code=another&state=another")
    expect(tab.page.get_by_role("alert")).to_contain_text("Sign-in did not finish")
    assert tab.page.url == f"{tab.url}/"
    assert not [request.url for request in tab.requests if request.method == "POST"]


def test_an_api_key_signs_in_until_it_is_revoked(new_tab, stack):
    keys = ApiKeys(stack.services.table)
    record, key = keys.create("Front desk", read=["nothing-yet"], write=[])
    tab = new_tab().visit()
    tab.tolerate(401)
    tab.page.get_by_text("Use an API key instead").click()
    for wrong in ("密钥", key[:-1]):
        tab.page.get_by_label("API key").fill(wrong)
        tab.button("Continue").click()
        expect(tab.page.get_by_role("alert")).to_contain_text("That key was not accepted")
    tab.page.get_by_label("API key").fill(f" {key} ")
    tab.page.get_by_label("Stay signed in").check()
    tab.button("Continue").click()
    expect(tab.page.get_by_text("No documents are shared with you yet")).to_be_visible()

    another = tab.context.new_page()
    another.goto(tab.url)
    expect(another.get_by_role("button", name="Settings: Front desk")).to_be_visible()
    another.close()

    keys.revoke(record.id)
    tab.page.get_by_role("link", name="Documents").click()
    expect(tab.page.get_by_text("Your session has ended")).to_be_visible()
    assert key not in tab.page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_the_page_sends_the_token_that_tells_the_server_most(tab, oidc):
    choose = """async ([provider, earlier]) => {
        const { requestTokens } = await import("/static/session/tokens.js");
        return requestTokens(provider, {}, earlier).then(({ token }) => token, (error) => error.code);
    }"""
    provider = {"client_id": CLIENT_ID, "token_endpoint": f"{oidc.url}/oauth2/token"}
    full, nameless = oidc.token("member"), oidc.token("member", name=None, email=None)
    groupless, also_full = oidc.token("member", groups=None), oidc.token("member", token_use="id")
    tab.visit()
    for access, identity, chosen in [
        (full, also_full, full),
        (nameless, full, full),
        (groupless, full, full),
        (nameless, groupless, nameless),
        ("opaque", full, full),
        (nameless, None, nameless),
        (groupless, None, "sign_in_failed"),
    ]:
        reply = {"json": {"access_token": access, "id_token": identity}}
        tab.page.route(provider["token_endpoint"], lambda route, _, reply=reply: route.fulfill(**reply), times=1)
        assert tab.page.evaluate(choose, [provider, full]) == chosen

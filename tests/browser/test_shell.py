"""Language, theme, phones, the keyboard, and a server that is slow or down."""

import re

import pytest
from playwright.sync_api import expect

from rag_chat.api.routes.page import WEB
from tests.browser.tab import PHONE
from tests.support.chat_server import ChatServer
from tests.support.model_server import Reply

pytestmark = pytest.mark.browser

UNAVAILABLE = {"status": 503, "json": {"error": {"code": "unavailable", "message": "Still starting."}}}


def test_language_and_theme_follow_the_browser_until_switched(new_tab, stack):
    with ChatServer(stack) as without_sign_in:
        tab = new_tab(url=without_sign_in.url, locale="zh-TW", color_scheme="dark").visit()
        page, body = tab.page, tab.page.locator("body")
        expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
        expect(body).to_have_css("background-color", "rgb(27, 28, 29)")
        page.get_by_role("textbox", name="问题").fill("写到一半")

        tab.button("设置").click()
        tab.choose("浅色")
        page.get_by_role("radio", name="English").click()
        expect(page.get_by_role("textbox", name="Question")).to_have_value("写到一半")
        page.reload()
        expect(tab.button("Settings")).to_be_visible()
        expect(body).to_have_css("background-color", "rgb(255, 255, 255)")


def test_both_languages_have_every_message(tab):
    load = "async (code) => (await import(`/static/locales/${code}.js`)).default"
    english, chinese = (tab.visit().page.evaluate(load, code) for code in ("en", "zh"))
    assert list(english) == list(chinese)
    for name, message in english.items():
        assert set(re.findall(r"{\w+}", str(message))) == set(re.findall(r"{\w+}", chinese[name])), name
        assert name == "state.because" or re.search("[一-鿿]", chinese[name]), name

    groups = "|".join({name.partition(".")[0] for name in english})
    source = "".join(file.read_text(encoding="utf-8") for file in WEB.rglob("*.js") if file.parent.name != "locales")
    named = set(re.findall(rf'"((?:{groups})\.\w+)"', source))
    assert len(named) > 100
    assert named - set(english) == set()


def test_on_a_phone_nothing_overflows_and_panels_cover_the_page(new_tab, key, model):
    wide = "| " + " | ".join(["a wide column"] * 9) + " |\n" + "|---" * 9 + "|\n"
    model.script(Reply(f"See [1] {'x' * 200}\n\n{wide}\n```\n{'y' * 200}\n```"))
    tab = new_tab(key, **PHONE).visit()
    page = tab.page
    tab.ask("Annual leave " + "z" * 200)
    assert page.locator(".chat .scroller").evaluate("(element) => element.scrollWidth") == 375
    expect(tab.button("Send")).to_be_in_viewport(ratio=1)

    tab.answer.locator(".cite").tap()
    expect(tab.reader.locator("mark")).to_be_in_viewport()
    expect(tab.question).to_be_hidden()
    page.go_back()
    expect(tab.question).to_be_visible()

    expect(page.get_by_role("navigation")).to_be_hidden()
    tab.button("Open the menu").tap()
    page.get_by_role("link", name="Documents").tap()
    expect(page.get_by_role("navigation")).to_be_hidden()
    expect(page.get_by_role("heading", name="Libraries")).to_be_visible()


def test_the_keyboard_reaches_everything_and_focus_comes_back(tab):
    page, press = tab.visit().page, tab.page.keyboard.press
    expect(tab.question).to_be_focused()
    press("Tab")
    press("ArrowLeft")
    expect(page.get_by_role("radio", name="Agent")).to_be_checked()
    press("Tab")
    press("Enter")
    expect(page.get_by_role("checkbox", name="All libraries")).to_be_focused()
    press("Escape")
    expect(tab.button("Libraries to search: All libraries")).to_be_focused()
    expect(tab.button("Libraries to search: All libraries")).to_have_css("outline-style", "solid")

    tab.ask("Annual leave?")
    expect(tab.question).to_be_focused()
    expect(page.locator("#announcer")).to_have_text("The answer is ready.")
    actions = tab.button("Actions for Annual leave?")
    actions.press("Enter")
    expect(page.get_by_role("menuitem", name="Rename")).to_be_focused()
    press("ArrowUp")
    press("Enter")
    expect(tab.button("Cancel")).to_be_focused()
    press("Escape")
    expect(actions).to_be_focused()
    assert not re.findall(r"- (?:button|link|textbox|radio)$", page.locator("body").aria_snapshot(), re.M)


def test_a_server_that_is_down_or_waking_says_so(tab):
    page, waiting = tab.page, []
    tab.tolerate(503)
    page.route("**/api/config", lambda route: route.fulfill(**UNAVAILABLE), times=1)
    page.route("**/api/wake", lambda route: waiting.append(route), times=1)
    tab.visit()
    expect(page.get_by_role("alert")).to_contain_text("A service is not answeringStill starting.")
    tab.button("Try again").click()

    expect(page.get_by_text("Waking the search index")).to_be_visible()
    expect(tab.question).to_be_editable()
    waiting.pop().fulfill(**UNAVAILABLE)
    expect(page.get_by_text("Search is not answering yet")).to_be_visible()
    tab.button("Try again").click()
    expect(page.locator(".banner")).to_be_empty()

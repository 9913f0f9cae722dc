"""Writing and sending a question."""

import pytest
from playwright.sync_api import expect

from tests.support.model_server import Reply

pytestmark = pytest.mark.browser


def questions_sent(tab):
    return [request.post_data_json for request in tab.requests if request.url.endswith("/api/chat")]


def test_enter_sends_unless_it_confirms_pinyin_or_makes_a_line(tab):
    tab.visit()
    expect(tab.question).to_be_focused()
    tab.question.fill("住宿")
    tab.question.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    tab.question.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    tab.page.keyboard.press("Shift+Enter")
    tab.page.keyboard.insert_text("标准")
    tab.page.keyboard.press("Enter")
    expect(tab.button("Answer again")).to_be_visible()
    assert [body["query"] for body in questions_sent(tab)] == ["住宿\n标准"]


def test_mode_and_libraries_are_sent_and_come_back_with_the_conversation(tab):
    tab.visit().choose("Standard")
    expect(tab.page.locator(".hint")).to_contain_text("One search")
    tab.button("Libraries to search: All libraries").click()
    tab.page.get_by_role("checkbox", name="engineering").check()
    tab.page.keyboard.press("Escape")
    tab.ask("Annual leave or locks?")
    assert questions_sent(tab)[0]["mode"] == "standard"
    expect(tab.turn.locator(".source")).to_have_text(["1Redis locks"])

    tab.page.get_by_role("link", name="New chat").click()
    tab.choose("Auto")
    tab.button("Libraries to search: engineering").click()
    tab.page.get_by_role("checkbox", name="All libraries").check()
    tab.page.go_back()
    expect(tab.button("Libraries to search: engineering")).to_be_visible()
    expect(tab.page.get_by_role("radio", name="Standard")).to_be_checked()


def test_a_draft_is_counted_in_code_points_and_never_lost(tab):
    tab.visit().question.fill("🌍" * 8_001)
    expect(tab.page.locator(".hint")).to_have_text("This question is 1 character too long.")
    expect(tab.button("Send")).to_be_disabled()
    tab.question.fill("🌍" * 8_000)
    expect(tab.button("Send")).to_be_enabled()

    tab.tolerate("ERR_FAILED")
    tab.page.route("**/api/chat", lambda route: route.abort(), times=1)
    tab.send("Annual leave?")
    expect(tab.page.get_by_role("alert")).to_contain_text("The server cannot be reached")
    tab.page.reload()
    expect(tab.question).to_have_value("Annual leave?")
    tab.button("Send").click()
    expect(tab.button("Answer again")).to_be_visible()
    tab.page.get_by_role("link", name="New chat").click()
    expect(tab.question).to_have_value("")


def test_a_rate_limit_counts_down_and_keeps_the_question(tab, stack, model):
    tab.tolerate(429)
    tab.page.clock.install()
    model.play = lambda _: Reply("25 days.")
    tab.visit().ask("Annual leave?")
    stack.configure(rate_limit_per_minute=1)
    try:
        tab.send("And sick leave?")
        expect(tab.page.locator(".compose .notice")).to_contain_text("Too many requestsYou can try again in")
    finally:
        stack.configure(rate_limit_per_minute=60)
    expect(tab.question).to_have_value("And sick leave?")
    expect(tab.button("Try again")).to_be_disabled()

    tab.page.clock.fast_forward(61_000)
    tab.button("Try again").click()
    expect(tab.page.locator(".question")).to_have_text(["Annual leave?", "And sick leave?"])
    expect(tab.button("Answer again")).to_be_visible()


def test_a_picker_opened_before_the_libraries_arrive_gets_them(tab):
    held = []
    tab.page.route("**/api/libraries", lambda route: held.append(route), times=1)
    page = tab.visit().page
    page.locator(".picker").click()
    expect(page.get_by_role("dialog")).to_contain_text("Loading")
    held[0].continue_()
    expect(page.get_by_role("checkbox", name="All libraries")).to_be_focused()

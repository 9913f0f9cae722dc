"""Past conversations, and feedback on their answers."""

import pytest
from playwright.sync_api import expect

from rag_chat.access.keys import ApiKeys
from rag_chat.conversations.store import Conversations
from rag_chat.conversations.turn import Turn, new_id

pytestmark = pytest.mark.browser


def test_rate_rename_export_and_delete(tab):
    page = tab.visit().page
    tab.ask("Annual leave?")
    tab.button("Poor answer").click()
    tab.button("Add a comment").click()
    page.get_by_label("What was wrong or missing?").fill("太简略了")
    tab.button("Save").click()
    expect(page.get_by_role("dialog")).to_be_hidden()

    tab.button("Actions for Annual leave?").click()
    page.get_by_role("menuitem", name="Rename").click()
    page.get_by_label("Title").fill("年假")
    page.keyboard.press("Enter")
    expect(page).to_have_title("年假 · Agentic RAG")

    page.reload()
    expect(tab.button("Poor answer")).to_have_attribute("aria-pressed", "true")
    tab.button("Add a comment").click()
    expect(page.get_by_label("What was wrong or missing?")).to_have_value("太简略了")
    page.keyboard.press("Escape")

    tab.button("Actions for 年假").click()
    with page.expect_download() as download:
        page.get_by_role("menuitem", name="Export as Markdown").click()
    assert "The documents say so [1]." in download.value.path().read_text(encoding="utf-8")

    address = page.url
    tab.button("Actions for 年假").click()
    page.get_by_role("menuitem", name="Delete").click()
    tab.button("Delete").click()
    expect(page.get_by_text("Your conversations will appear here.")).to_be_visible()
    tab.tolerate(404)
    page.goto(address)
    expect(page.get_by_text("This conversation is not here")).to_be_visible()


def test_long_lists_and_long_conversations_come_in_pages(tab, stack, key):
    table = stack.services.table
    saved = Conversations(table, ApiKeys(table).verify(key).id)
    for n in range(51):
        saved.create(id := new_id(), f"Topic {n}", None)
    for n in range(21):
        asked = {"question": f"Question {n}", "mode": "auto", "library_ids": [], "filters": {}}
        saved.save_turn(id, Turn(message_id=new_id(), created_at=n, answer="Yes.", **asked), None)

    page = tab.visit(f"#/chat/{id}").page
    expect(page.get_by_text("Question 20")).to_be_in_viewport()
    tab.button("Show earlier questions").click()
    expect(page.locator(".question")).to_have_text([f"Question {n}" for n in range(21)])
    expect(page.get_by_text("Question 1", exact=True)).to_be_in_viewport()

    tab.button("Show more").click()
    expect(page.locator(".conversation")).to_have_text([f"Topic {n}" for n in reversed(range(51))])

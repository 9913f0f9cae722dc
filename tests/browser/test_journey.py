"""From signing in to deleting a document, as one visit."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.model_server import Reply, search

pytestmark = pytest.mark.browser


def test_sign_in_upload_ask_cite_reload_stop_and_delete(new_tab, stack, model, hold, library):
    tab = new_tab().visit("#/documents")
    page = tab.page
    # A library that has no file yet is unknown to the server.
    tab.tolerate(404)
    tab.button("Sign in").click()
    tab.button("member").click()
    expect(tab.button("Settings: member")).to_be_visible()
    assert page.url == f"{tab.url}/#/documents"

    tab.button("New library").click()
    page.get_by_label("Name", exact=True).fill(library)
    tab.button("Create").click()
    expect(page.get_by_text("No documents yet")).to_be_visible()
    with stack.ingesting():
        tab.upload({"值班.md": "# On call 值班\n\nThe pager rotates every Tuesday. 每周二轮换。\n"})
        expect(tab.documents).to_contain_text(["Ready"])

    model.script(
        Reply("Let me look.", calls=[search("pager rotation", library_ids=[library])]),
        hold(Reply("It rotates **every Tuesday** [1].")),
    )
    page.get_by_role("link", name="New chat").click()
    tab.choose("Agent")
    tab.send("When does the pager rotate?")
    step = tab.turn.locator(".step.search")
    expect(step).to_contain_text(f"pager rotation{library}1 passage · On call 值班")
    expect(tab.turn.locator(".step.narration")).to_have_text("Let me look.")
    expect(tab.answer).to_be_hidden()
    hold.release()
    expect(tab.answer.locator("strong")).to_have_text("every Tuesday")
    expect(tab.turn.locator(".usage")).to_have_text(re.compile(r"Agent · [\d.]+ s · [\d,]+ tokens"))

    tab.answer.get_by_role("button", name="Source 1: On call 值班").click()
    expect(tab.reader.locator("mark")).to_contain_text("The pager rotates every Tuesday. 每周二轮换。")

    page.reload()
    expect(tab.reader.locator("mark")).to_contain_text("每周二轮换")
    tab.button("Close").click()
    tab.turn.get_by_text("1 search · 1 passage").click()
    expect(step.get_by_text("pager rotation")).to_be_visible()

    model.script(Reply(["Going "] + ["on and "] * 2_000, gap=0.05))
    tab.send("Tell me more")
    expect(tab.answer).to_contain_text("Going on and")
    tab.button("Stop").click()
    expect(tab.turn).to_contain_text("Stopped before the answer was finished.")
    expect(tab.answer).to_contain_text("Going on and")
    assert "When does the pager rotate?" in str(model.chat_requests[-1]["messages"])

    conversation = page.url
    page.get_by_role("link", name="Documents").click()
    page.get_by_role("link", name=library).click()
    tab.button("Delete 值班.md").click()
    with stack.ingesting():
        tab.button("Delete").click()
        expect(page.get_by_text("No documents yet")).to_be_visible()

    page.goto(conversation)
    expect(tab.turn).to_contain_text("Stopped before the answer was finished.")
    page.locator(".source", has_text="Deleted").click()
    expect(tab.reader).to_contain_text("This document has been deleted")
    expect(tab.reader).to_contain_text("The pager rotates every Tuesday.")

    tab.button("Settings: member").click()
    with page.expect_request(re.compile("end_session")):
        tab.button("Sign out").click()
    page.wait_for_url(re.compile("end_session"))
    expect(tab.visit().button("Sign in")).to_be_visible()

"""A cited passage in its document."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.model_server import Reply, search

pytestmark = pytest.mark.browser


def cite(tab, model, query, library):
    model.script(Reply(calls=[search(query, library_ids=[library])]), Reply("See [1]."))
    tab.visit().choose("Agent")
    tab.ask("Where is it?")
    tab.answer.locator(".cite").click()


def test_a_passage_deep_in_a_text_of_emoji_is_marked_exactly_from_a_window(tab, stack, model, library):
    parts = [f"## Part {n}\n\n" + f"🌍𠮷 filler {n}. " * 60 for n in range(70)]
    parts[35] = "## Rare\n\n🦓 The zebra sleeps standing. 𠮷"
    stack.ingest({f"{library}/long.md": "\n\n".join(parts)})
    [passage] = stack.search("zebra", [library], top_n=1)
    cite(tab, model, "zebra", library)

    mark, text = tab.reader.locator("mark"), tab.reader.locator(".document-text")
    expect(mark).to_be_in_viewport()
    assert mark.text_content() == passage.text
    assert len(text.text_content()) == len(passage.text) + 8_000

    for name, times in (("Show earlier text", 2), ("Show later text", 2)):
        for _ in range(times):
            shown = text.text_content()
            tab.button(name).click()
            expect(text).not_to_have_js_property("textContent", shown)
        expect(tab.button(name)).to_be_hidden()
    document = stack.document(passage.key)
    assert text.text_content() == stack.services.artifacts.text(document.id, document.live.id).text


def test_a_changed_document_shows_the_passage_as_it_was(tab, stack, model, library):
    stack.ingest({f"{library}/price.md": "A zebra costs 10."})
    cite(tab, model, "zebra", library)
    expect(tab.reader.locator("mark")).to_have_text("A zebra costs 10.")
    tab.page.keyboard.press("Escape")
    expect(tab.answer.locator(".cite")).to_be_focused()

    stack.ingest({f"{library}/price.md": "Prices rose. A zebra costs 20."})
    tab.page.keyboard.press("Enter")
    expect(tab.reader).to_contain_text("This document has changed")
    expect(tab.reader.locator(".document-text")).to_have_text("A zebra costs 10.")
    tab.button("Show the current text").click()
    expect(tab.reader.locator(".document-text")).to_contain_text("costs 20")
    tab.page.reload()
    expect(tab.turn.locator(".source")).to_contain_text("Changed")


def test_the_original_of_a_pdf_opens_at_the_cited_page(tab, stack, model, library):
    printed = tab.context.new_page()
    printed.set_content(f"<p style='break-after: page'>{'Horses graze all day. ' * 60}<p>The zebra sleeps standing.")
    pdf = printed.pdf()
    printed.close()
    stack.ingest({f"{library}/animals.pdf": pdf})
    cite(tab, model, "zebra", library)

    link = tab.reader.get_by_role("link", name="Open the original at page 2")
    expect(link).to_have_attribute("href", re.compile(r"#page=2$"))
    assert tab.context.request.get(link.get_attribute("href")).body() == pdf

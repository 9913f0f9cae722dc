"""What a streamed answer looks like, and how it can end."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.model_server import Reply, read, search

pytestmark = pytest.mark.browser

HOSTILE = '<img src=x onerror="alert(1)"><b>bold'


def test_markdown_and_citations_however_they_are_split(tab, model):
    text = (
        "你好🌍 **注意：**请备份 [1]. Both [1, 2] and 【3】, never [99] or `a[1]`.\n\n"
        "| Days | Kind |\n|--:|---|\n| 25 | annual |\n\n```py\nb[1] = 2\n```\n"
    )
    overlapping = [search("annual leave 住宿 Redis"), search("Redis lock leave")]
    model.script(Reply(calls=overlapping), Reply(list(text), write_size=1))
    tab.visit().choose("Agent")
    tab.ask("Everything, please")

    expect(tab.answer.locator("p").first).to_contain_text("你好🌍 注意：请备份")
    expect(tab.answer.locator("strong")).to_have_text("注意：")
    expect(tab.answer.locator(".cite")).to_have_text(["1", "1", "2", "3"])
    expect(tab.answer).to_contain_text("never [99]")
    expect(tab.answer.locator("code")).to_have_text(["a[1]", "b[1] = 2"])
    expect(tab.answer.get_by_role("cell", name="25")).to_have_css("text-align", "right")
    expect(tab.turn.locator(".source .number")).to_have_text(["1", "2", "3"])
    expect(tab.turn).to_contain_text("2 searches · 3 passages")

    tab.button("Copy the code").click()
    assert tab.clipboard() == "b[1] = 2\n"
    tab.button("Copy the answer").click()
    assert tab.clipboard().startswith("你好🌍 **注意：**请备份 [1].")
    assert "Leave policy (handbook/leave.md)" in tab.clipboard()

    streamed = tab.answer.inner_text()
    tab.page.reload()
    expect(tab.answer).to_have_text(streamed, use_inner_text=True)


def test_events_that_arrive_a_byte_at_a_time(tab):
    collect = """async (wire) => {
        const { serverEvents } = await import("/static/base/sse.js");
        const body = new ReadableStream({ start(out) {
            for (const byte of new TextEncoder().encode(wire)) out.enqueue(Uint8Array.of(byte));
            out.close();
        } });
        return Array.fromAsync(serverEvents(new Response(body)));
    }"""
    wire = ': ping\n\nevent: content\r\ndata: {"text": "你好🌍\u2028"}\r\n\r\ndata: {"text": "cut'
    assert tab.visit().page.evaluate(collect, wire) == [{"text": "你好🌍\u2028"}]


def test_each_step_shows_when_it_happens(tab, model, hold):
    model.script(
        Reply(reasoning="Leave is an HR matter.", calls=[search("annual leave", filters={"team": "HR"})]),
        hold(Reply(calls=[read(1)])),
        hold(Reply("25 days [1].")),
    )
    model.embedding_status = 400
    tab.visit().choose("Agent")
    tab.send("How long is leave?")
    steps = tab.turn.locator(".step")
    expect(steps).to_contain_text(["Leave is an HR matter.", "Searched by keywords only"])
    expect(steps.last.locator(".tag")).to_have_text(["All libraries", "team: HR"])
    expect(tab.turn).to_contain_text("Search had problems")
    expect(steps).to_have_count(2)

    steps.last.get_by_text("annual leave", exact=True).click()
    hold.release()
    expect(steps.nth(2)).to_contain_text("Read on around passage 1")
    expect(tab.answer).to_be_hidden()
    steps.nth(1).get_by_role("button", name="Leave policy").click()
    expect(tab.reader.locator("mark")).to_contain_text("25 days")
    hold.release()
    expect(tab.answer).to_contain_text("25 days")


def test_markup_from_anywhere_is_shown_as_text(tab, stack, model, library):
    links = "[run](javascript:alert(1)) ![seen](http://127.0.0.1:1/pixel.png)"
    stack.ingest({f"{library}/{HOSTILE}.txt": f"Zebra {HOSTILE} <script>alert(1)</script> {links}"})
    model.script(
        Reply(HOSTILE, reasoning=HOSTILE, calls=[search(f"zebra {HOSTILE}", library_ids=[library])]),
        Reply(f"{HOSTILE} {links} [1]\n\n<script>alert(1)</script>"),
    )
    markup = tab.page.locator("#app :is(img:not([src$='icon.svg']), script, [onerror], [href^='javascript'])")
    tab.visit().choose("Agent")
    tab.ask(HOSTILE)
    tab.answer.locator(".cite").click()
    for shown in (".question", ".answer", ".query", ".narration", ".conversation", ".reader mark", ".reader header"):
        expect(tab.page.locator(shown)).to_contain_text(HOSTILE)
    expect(markup).to_have_count(0)

    tab.visit(f"#/documents/{library}")
    expect(tab.documents).to_contain_text([HOSTILE])
    expect(markup).to_have_count(0)
    assert not [request.url for request in tab.requests if request.url.endswith(("/x", "pixel.png"))]


def test_an_answer_that_falls_short_says_why(tab, model):
    model.script(Reply("It is long", finish="length"))
    tab.visit().ask("Annual leave?")
    expect(tab.turn).to_contain_text("cut off at the length limit")

    model.script(*[Reply(calls=[search(f"leave {n}") for n in range(5)]), Reply("From what I found [1].")])
    tab.ask("And in detail?")
    expect(tab.turn).to_contain_text("The search limit was reached")

    model.play = lambda _: Reply("Half of it ", finish=None)
    tab.ask("And then?")
    expect(tab.turn.get_by_role("alert")).to_contain_text("The model’s reply was cut off")
    expect(tab.answer).to_have_text("Half of it")


def test_a_stream_with_no_closing_event_is_a_failure_that_retry_replaces(tab, model):
    def cut(route):
        reply = route.fetch()
        kept = re.split(r"event: (?:html|sources|done)", reply.text())[0]
        route.fulfill(response=reply, body=kept)

    model.script(Reply(["Staff have 25 days."]), Reply("A second try [1]."))
    tab.page.route("**/api/chat", cut, times=1)
    tab.visit().ask("Annual leave?")
    expect(tab.turn.get_by_role("alert")).to_contain_text("The answer was cut off")
    expect(tab.answer).to_have_text("Staff have 25 days.")

    tab.button("Try again").click()
    expect(tab.button("Answer again")).to_be_visible()
    tab.page.reload()
    expect(tab.page.locator(".answer")).to_contain_text(["A second try"])
    expect(tab.page.get_by_role("article")).to_have_count(1)


def test_an_answer_survives_looking_elsewhere_and_a_reload(tab, model, hold):
    model.script(hold(Reply("Worth the wait [1].")))
    tab.visit().send("Annual leave?")
    expect(tab.turn).to_contain_text("1 search")
    tab.page.get_by_role("link", name="Documents").click()
    tab.page.get_by_role("link", name="Annual leave?").click()
    expect(tab.turn).to_contain_text("Thinking…")

    tab.page.reload()
    expect(tab.turn).to_contain_text("Waiting for the answer that was under way")
    hold.release()
    expect(tab.answer).to_contain_text("Worth the wait")
    expect(tab.turn.locator(".source")).to_have_count(1)


def test_scrolling_follows_the_stream_only_from_the_bottom(tab, model):
    model.script(Reply([f"Line {n}.\n\n" for n in range(3_000)], gap=0.02))
    tab.visit().send("Annual leave?")
    lines = tab.answer.locator("p:not(:empty)")
    expect(lines.nth(35)).to_be_attached()
    expect(lines.last).to_be_in_viewport()
    expect(lines.first).not_to_be_in_viewport()

    tab.page.mouse.move(700, 300)
    tab.page.mouse.wheel(0, -100_000)
    expect(lines.first).to_be_in_viewport()
    expect(lines.nth(lines.count() + 10)).to_be_attached()
    expect(lines.first).to_be_in_viewport()

    tab.button("Go to the latest").click()
    expect(lines.nth(lines.count() + 10)).to_be_attached()
    tab.button("Stop").click()
    expect(tab.button("Answer again")).to_be_in_viewport()


def test_a_retry_that_fails_leaves_the_earlier_answer(tab, model):
    model.script(Reply("Staff have 25 days."))
    tab.visit().ask("Annual leave?")
    model.play = lambda _: Reply("Half of", finish=None)
    tab.button("Answer again").click()
    answers = tab.page.locator(".turn .answer")
    expect(answers).to_have_text(["Staff have 25 days.", "Half of"])
    tab.page.reload()
    expect(answers).to_have_text(["Staff have 25 days.", "Half of"])

from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_chat.rendering import markdown
from rag_chat.rendering.markdown import render
from rag_chat.rendering.stream import HtmlStream

PASSAGES = {1, 2, 3}
SAFE_LINK = 'rel="noopener noreferrer nofollow" target="_blank"'


def cite(*numbers):
    return "".join(f'<button type="button" class="cite" data-n="{n}">{n}</button>' for n in numbers)


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**注意：**请备份", "<strong>注意：</strong>请备份"),
        ("第一行\n第二行", "第一行<br>\n第二行"),
        ("a [1]. b [1, 2] c【3】[1][2]", f"a {cite(1)}. b {cite(1, 2)} c{cite(3, 1, 2)}"),
        ("**so [1]** [99] [3, 99]", f"<strong>so {cite(1)}</strong> [99] {cite(3)}[99]"),
        ("`a[1]`", "<code>a[1]</code>"),
        ("[1](2024)", f"{cite(1)}(2024)"),
        ("[1]: https://example.com", f"{cite(1)}: https://example.com"),
        ("[see [1]](https://example.com)", f'<a href="https://example.com" {SAFE_LINK}>see [1]</a>'),
        ("<img src=x onerror=go()>", "&lt;img src=x onerror=go()&gt;"),
        ("&lt;b&gt;", "&lt;b&gt;"),
        ("![a](https://example.com/a.png)", "![a](https://example.com/a.png)"),
        ("[a](javascript:go()) [b](//example.com)", "[a](javascript:go()) [b](//example.com)"),
    ],
)
def test_inline(text, html):
    assert render(text, PASSAGES) == f"<p>{html}</p>\n"


def test_code_blocks_and_tables():
    assert render("```py\na[1] < b\n```", PASSAGES) == '<pre><code class="language-py">a[1] &lt; b\n</code></pre>\n'
    assert f'<td class="align-right">{cite(2)}</td>' in render("| a |\n|--:|\n| [2] |", PASSAGES)


def test_an_absurdly_wide_table_stays_text():
    text = "|a" * 200 + "\n" + "|-" * 200 + "\n" + "x\n" * 200
    assert len(render(text, PASSAGES)) < 3 * len(text)


PIECES = [
    *(
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        " ",
        "    ",
        "\t",
        "a",
        "文",
        "# ",
        "- ",
        "1. ",
        "> ",
        "---",
        "===",
        "```",
        "~~~",
    ),
    *("| a | b |\n", "|:-|-:|\n", "|", "*", "**", "`", "\\", "[1]", "【2】", "[", "]", "(", ")", "!", '"', "&#60;"),
    *("<script>", "<https://example.com>", "(https://example.com)", "(javascript:go())", "(data:image/png,x)"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
ALLOWED = {"a": {"href", "title", "rel", "target"}, "button": {"type", "class", "data-n"}, "ol": {"start"}}
PLAIN = "p br hr em strong s code pre blockquote ul li h1 h2 h3 h4 h5 h6 table thead tbody tr th td"


class Inspector(HTMLParser):
    def handle_starttag(self, tag, attrs):
        assert tag in ALLOWED or tag in PLAIN.split()
        assert dict(attrs).keys() <= ALLOWED.get(tag, {"class"})
        assert dict(attrs).get("href", "https://").startswith("https://")


@settings(max_examples=300)
@given(TEXTS, st.integers(1, 9))
def test_every_prefix_is_safe_and_renders_the_same_however_it_was_split(text, step):
    stream, blocks = HtmlStream(), []
    stream.allow(PASSAGES)
    for at in range(0, len(text), step):
        stream.add(text[at : at + step])
        if update := stream.update():
            assert update.start <= len(blocks)
            blocks[update.start :] = update.blocks
        assert "".join(blocks) == render(text[: at + step], PASSAGES)
    Inspector().feed("".join(blocks))
    assert stream.finish() is None


@pytest.mark.parametrize("unit", ["A paragraph [1].\n\n", "- an item\n", "word ", "    code\n"])
def test_the_text_parsed_grows_in_proportion_to_the_answer(unit, monkeypatch):
    parsed, render_blocks = [], markdown.render_blocks
    monkeypatch.setattr(markdown, "render_blocks", lambda text, n: parsed.append(len(text)) or render_blocks(text, n))

    def cost(length):
        parsed.clear()
        stream = HtmlStream()
        for _ in range(length // len(unit * 10)):
            stream.add(unit * 10)
            if stream.is_due:
                stream.update()
        stream.finish()
        return sum(parsed)

    assert cost(16_000) < 5 * cost(4_000)

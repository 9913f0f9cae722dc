import base64
from email.message import EmailMessage

import pytest

from rag_ingest.parsing.result import UnreadableError
from tests.parsing.samples import PNG, archive, docx, para, read


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>fif<b>teen</b> <a href='/x'>days</a><p>a_b &amp; c<br>d", "fifteen days\n\na_b & c\nd"),
        ("<div>one</div><div>two</div><script>x()</script><style>p{}</style><!-- no -->", "one\n\ntwo"),
        ("<p>年假为\n  十五天</p>", "年假为十五天"),
        ("<h2>Leave<a href='#l'>¶</a></h2>", "## Leave"),
        ("<ol start=3><li>a<ul><li>b</ul><li>c</ol>", "3. a\n   - b\n4. c"),
        ("<pre><code class='language-py'>if a:<br>  # b\n</code></pre>", "```py\nif a:\n  # b\n```"),
        ("<p>10<sup>6</sup> <del>old</del> <ruby>漢<rt>かん</rt></ruby>", "10⁶ ~~old~~ 漢"),
        ("<img alt='A chart' src='data:image/png;base64,AAAA'>", "A chart"),
        ("<script src='a.js'/><p>after</p>", "after"),
        ("<form><details><summary>Q</summary>A</details></form></html>late", "Q\n\nA\n\nlate"),
        ("<table><tr><td><h1>News</h1><p>Story</td><td>Side</td><tr><td>End</table>", "# News\n\nStory\n\nSide\n\nEnd"),
        (
            "<table><caption>Sales</caption><tr><th rowspan=2>Area<th colspan=2>2025<tr><th>Q1<th>Q2"
            "<tr><td>North<td><p>1</p><p>up</p><td>2</table>",
            "Sales\n\n| Area | 2025 Q1 | 2025 Q2 |\n| --- | --- | --- |\n| North | 1 up | 2 |",
        ),
    ],
)
def test_html(html, text):
    assert read(html, "a.html").text == text


@pytest.mark.parametrize("tag", ["<div>", "<font>", "<ul><li>", "<blockquote>", "<table><tr><td>", "<s>", "<label>"])
def test_tags_that_are_never_closed_lose_no_words(tag):
    assert read(f"{tag}word " * 600, "a.html").text.count("word") == 600


def test_html_title_metadata_and_charset():
    html = '<meta charset="big5"><title> 荷蘭 </title><meta name="Author" content="Ops"><p>荷蘭'
    parsed = read(html.encode("big5"), "a.htm")
    assert (parsed.text, parsed.title, parsed.metadata) == ("荷蘭", "荷蘭", {"author": "Ops"})


def test_a_page_built_by_scripts_says_so():
    with pytest.raises(UnreadableError, match="scripts"):
        read('<div id="root"></div><script src="app.js"></script>', "a.html")


def test_html_named_xls():
    assert read("<table><tr><td>a<td>b<tr><td>c<td>d</table>", "a.xls").text == "| a | b |\n| --- | --- |\n| c | d |"


def epub(**extra):
    return archive(
        {
            "META-INF/container.xml": '<container><rootfile full-path="book/index.opf"/></container>',
            "book/index.opf": "<package><metadata><title>Guide</title><creator>Ops</creator></metadata><manifest>"
            '<item id="a" href="a.xhtml"/><item id="b" href="b%20c.xhtml"/><item id="gone" href="gone.xhtml"/>'
            '</manifest><spine><itemref idref="b"/><itemref idref="gone"/><itemref idref="a"/></spine></package>',
            "book/a.xhtml": "<html><head><title/></head><body><p>Second</p></body></html>",
            "book/b c.xhtml": "<h1>First</h1>",
            **extra,
        }
    )


def test_epub_in_reading_order():
    parsed = read(epub(), "a.epub")
    assert (parsed.text, parsed.title, parsed.metadata) == ("# First\n\nSecond", "Guide", {"author": "Ops"})
    assert "gone.xhtml" in parsed.warnings[0]


def test_epub_with_drm():
    with pytest.raises(UnreadableError, match="DRM"):
        read(epub(**{"META-INF/encryption.xml": '<e><CipherReference URI="book/a.xhtml"/></e>'}), "a.epub")


def message(subject, body):
    mail = EmailMessage()
    mail["Subject"] = subject
    mail.set_content(body)
    return mail


def test_mail_with_attachments():
    mail = message("年假安排", "See the HTML version.")
    mail["From"], mail["Date"] = "人事部 <hr@example.com>", "Thu, 02 Jan 2025 03:04:05 +0800"
    mail.add_alternative("<p>Leave is fifteen days for everyone.</p>", subtype="html")
    mail.get_payload()[1].add_related(PNG, "image", "png", cid="<logo>")
    mail.add_attachment(docx(para("Rules")), "application", "octet-stream", filename="规定.docx")
    mail.add_attachment(PNG, "image", "png", filename="photo.png")
    mail.add_attachment(message("Earlier", "Forwarded words"))
    parsed = read(mail.as_bytes(), "a.eml")
    assert parsed.text.split("\n\n") == [
        "# 年假安排",
        "From: 人事部 <hr@example.com>\nDate: 2025-01-02T03:04:05+08:00",
        "Leave is fifteen days for everyone.",
        *("# Attachment: 规定.docx", "Rules", "# Earlier", "Forwarded words"),
    ]
    assert parsed.title == "年假安排"
    assert parsed.metadata == {"author": "人事部 <hr@example.com>", "date": "2025-01-02T03:04:05+08:00"}
    assert [warning[:33] for warning in parsed.warnings] == ["Attachment photo.png was not read"]


@pytest.mark.parametrize("encoded", [True, False])
def test_mail_from_older_chinese_programs(encoded):
    subject = "朱镕基的年假".encode("gbk")
    subject = b"=?gb2312?B?%s?=" % base64.b64encode(subject) if encoded else subject
    data = b"Subject: %s\r\nContent-Type: text/plain; charset=gb2312\r\n\r\n%s" % (subject, "镕，十五天".encode("gbk"))
    assert read(data, "a.eml").text == "# 朱镕基的年假\n\n镕，十五天"


def test_a_saved_web_page_named_doc():
    data = 'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\nContent-Type: text/html\n'
    data += "Content-Transfer-Encoding: quoted-printable\n\n<h1>Caf=C3=A9</h1>\n--b--\n"
    assert read(data, "export.doc").text == "# Café"


def test_encrypted_mail():
    with pytest.raises(UnreadableError, match="encrypted"):
        read("Subject: a\nContent-Type: application/pkcs7-mime\n\nAAAA", "a.eml")


def test_attachments_nest_only_so_deep():
    data = b"innermost"
    for _ in range(8):
        mail = message("Again", "Body")
        mail.add_attachment(data, "application", "octet-stream", filename="inner.eml")
        data = mail.as_bytes()
    assert "nested" in read(data, "a.eml").warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_mail_saved_again_by_an_editor(encoding):
    assert read("Subject: 年假\r\n\r\n十五天".encode(encoding), "a.eml").text == "# 年假\n\n十五天"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('<span style="text-decoration: line-through">99</span>79', "~~99~~ 79"),
        ('<span>Room 1</span><span style="display:block">2 beds</span>', "Room 1 2 beds"),
        ("<math><mfrac><mn>1</mn><msup><mn>10</mn><mn>6</mn></msup></mfrac></math>", "1/(10^6)"),
        ('<ol type="a" start="2"><li>two<li>three</ol>', "b. two\nc. three"),
        ("<ol reversed><li>two<li>one</ol>", "2. two\n1. one"),
    ],
)
def test_figures_and_labels_read_as_a_browser_shows_them(html, text):
    assert read(html, "a.html").text == text

import pytest

from rag_ingest.parsing.result import UnreadableError
from tests.parsing.samples import (
    PNG,
    WORD,
    archive,
    docx,
    fixture,
    links,
    para,
    pptx,
    read,
    run,
    shape,
    slide,
    word_row,
)


def test_each_part_of_a_document_once_and_in_order():
    box = f"<w:txbxContent>{para('In a box')}</w:txbxContent>"
    body = (
        f"<w:p>{run('Leave is fif')}{run('teen days', '<w:b/>')}{run(' a year')}"
        '<w:r><w:footnoteReference w:id="2"/></w:r></w:p>'
        f'<w:p><w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wps:txbx>{box}</wps:txbx></w:drawing>'
        f"</mc:Choice><mc:Fallback><w:pict><v:textbox>{box}</v:textbox></w:pict></mc:Fallback></mc:AlternateContent>"
        "</w:r></w:p>"
        f'<w:p>{run("See ")}<w:hyperlink r:id="link">{run("the form")}</w:hyperlink>{run(" first.")}</w:p>'
        f"<w:tbl>{word_row('Grade', 'Days')}{word_row('A', '15')}</w:tbl>"
    )
    related = [("link", "hyperlink", "https://example.com/f"), ("n", "footnotes", "footnotes.xml")]
    related += [("h1", "header", "h1.xml"), ("h2", "header", "h2.xml"), ("f", "footer", "f.xml")]
    parts = {
        "word/h1.xml": f"<w:hdr {WORD}>{para('Staff only')}</w:hdr>",
        "word/h2.xml": f"<w:hdr {WORD}>{para('Staff only')}</w:hdr>",
        "word/f.xml": f"<w:ftr {WORD}>{para('Form 7')}{para('Page 1 of 3')}</w:ftr>",
        "word/footnotes.xml": f'<w:footnotes {WORD}><w:footnote w:id="2">'
        f"{para('Pro rata.')}</w:footnote></w:footnotes>",
    }
    assert read(docx(body, related, parts), "a.docx").text.split("\n\n") == [
        "Staff only",
        "Leave is fifteen days a year[^1]",
        "[^1]: Pro rata.",
        "In a box",
        "See the form first. <https://example.com/f>",
        "| Grade | Days |\n| --- | --- |\n| A | 15 |",
        "Form 7",
    ]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (f"<w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins>{run('new')}</w:ins>", "new"),
        (f"<w:moveFrom>{run('moved')}</w:moveFrom>{run('stays')}", "stays"),
        ("<w:r><w:t>AB</w:t><w:noBreakHyphen/><w:t>12</w:t></w:r>", "AB-12"),
        (f'<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>{run(" Yes")}', "☑ Yes"),
        (f'{run("5 ")}<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>{run("m")}', "5 μm"),
        (
            f"<w:r><w:ruby><w:rt>{run('かん')}</w:rt><w:rubyBase>{run('漢')}</w:rubyBase></w:ruby></w:r>{run('字')}",
            "漢字",
        ),
        (
            '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox>'
            '<w:default w:val="0"/><w:checked/></w:checkBox>'
            f'</w:ffData></w:fldChar></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>{run(" Agreed")}',
            "☑ Agreed",
        ),
        (run("R", '<w:rFonts w:ascii="Wingdings 2"/><w:b/>') + run("是R"), "☑是R"),
        (run("\uf0a8", '<w:rFonts w:hint="default" w:ascii="Wingdings"/>') + run("否"), "☐否"),
        (
            '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="HR"/>'
            '<w:listEntry w:val="R&amp;D"/></w:ddList></w:ffData></w:fldChar></w:r>'
            '<w:r><w:fldChar w:fldCharType="end"/></w:r>',
            "R&D",
        ),
        ('<w:r><w:pict><v:shape><v:textpath on="t" string="放假通知"/></v:shape></w:pict></w:r>', "放假通知"),
        (run("a_b * [c] <d>"), "a_b * [c] <d>"),
        (run("# of staff"), "\\# of staff"),
        (f"<w:unheardOf>{run('still found')}</w:unheardOf>", "still found"),
    ],
)
def test_runs(content, text):
    assert read(docx(f"<w:p>{content}</w:p>"), "a.docx").text == text


def test_table_rows_in_a_content_control():
    rows = f"{word_row('Key', 'Value')}<w:sdt><w:sdtPr><w:id/></w:sdtPr><w:sdtContent>{word_row('a', 'b')}"
    assert read(docx(f"<w:tbl>{rows}</w:sdtContent></w:sdt></w:tbl>"), "a.docx").text.endswith("--- |\n| a | b |")


def test_comments_and_embedded_files():
    related = [("c", "comments", "comments.xml"), ("e", "package", "inner.docx"), ("o", "oleObject", "drawing.vsdx")]
    parts = {
        "word/comments.xml": f'<w:comments {WORD}><w:comment w:author="Ops">{para("Check")}</w:comment></w:comments>',
        "word/inner.docx": docx(para("Inner")),
        "word/drawing.vsdx": "x",
    }
    parsed = read(docx(para("Outer"), related, parts), "a.docx")
    assert parsed.text == "Outer\n\nComment by Ops: Check\n\n# Embedded file: inner.docx\n\nInner"
    assert "drawing.vsdx was not read" in parsed.warnings[0]


@pytest.mark.parametrize(
    ("title", "expected"),
    [("员工手册", "员工手册"), ("Microsoft Word - x.doc", None), ("PowerPoint Presentation", None)],
)
def test_properties(title, expected):
    core = f"<p><title>{title}</title><creator>Administrator</creator><keywords>HR; 假期</keywords><subject/></p>"
    parsed = read(docx(para("Text"), parts={"docProps/core.xml": core}), "a.docx")
    assert (parsed.title, parsed.metadata) == (expected, {"keywords": ["HR", "假期"]})


def test_a_document_of_pictures_says_so():
    with pytest.raises(UnreadableError, match="OCR"):
        read(docx("<w:p/>", [("i", "image", "i.png")], {"word/i.png": PNG}), "a.docx")


def test_slides_keep_their_numbers_titles_and_notes():
    slides = [slide(shape("Body") + shape("Plan", "title")), slide(""), slide(""), "<broken", slide(shape("Last"))]
    parts = {
        "ppt/_rels/slide5.xml.rels": links(("n", "notesSlide", "notes.xml")),
        "ppt/notes.xml": slide(shape("Say this", "body"), "notes"),
        "ppt/_rels/slide3.xml.rels": links(("i", "image", "i.png")),
        "ppt/i.png": PNG,
    }
    parsed = read(pptx(slides, parts), "a.pptx")
    assert parsed.text == "## Plan\n\nBody\n\n> Say this\n\nLast"
    assert parsed.page_starts == [(0, 1), (parsed.text.index("Last"), 5)]
    assert "pictures on slide 3" in parsed.warnings[0]
    assert "slide 4 could not be read" in parsed.warnings[1]


def test_old_word_format():
    parsed = read(fixture("handbook.doc"), "a.doc")
    for phrase in (
        "confidential header",
        "页脚 Form HR-7",
        "Part AB-12 costs NEWPRICE",
        "Boxed words",
        "Check with legal",
    ):
        assert parsed.text.count(phrase) == 1
    assert "OLDPRICE" not in parsed.text
    assert "| Region | 2025 Q1 | 2025 Q2 |" in parsed.text
    assert (parsed.title, parsed.metadata["author"], parsed.warnings) == ("员工手册", "人事", [])


def test_old_excel_format():
    text = read(fixture("sales.xls"), "a.xls").text
    assert "| Region | 2025 Q1 | 2025 Q2 | Date |\n| --- | --- | --- | --- |\n| North | 47.5% | ¥1,234.50 |" in text
    assert "| Filtered |" in text
    assert "## Lookup (hidden sheet)" in text


def test_an_office_file_with_a_password():
    with pytest.raises(UnreadableError, match="password"):
        read(fixture("password.docx"), "a.docx")


def test_rtf_named_doc():
    text = read(rb"{\rtf1\ansi{\header Staff only\par}Price {\deleted\revauthdel1 old}new caf\'e9\par}", "a.doc").text
    assert text == "Staff only\n\nPrice new café"


def test_opendocument_text():
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text", "style"))
    comment = "<office:annotation><text:p>Check</text:p></office:annotation>"
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.text",
        "content.xml": f"<office:document-content {spaces}><office:body><office:text><text:p>Leave{comment}rules"
        "</text:p></office:text></office:body></office:document-content>",
        "styles.xml": f"<office:document-styles {spaces}><style:header><text:p>Staff only</text:p></style:header>"
        "</office:document-styles>",
    }
    assert read(archive(parts), "a.odt").text == "Staff only\n\nLeave (Comment: Check) rules"

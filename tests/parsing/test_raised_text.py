"""Exponents, and characters with a reading above them: each format keeps them its own way."""

import pytest

from rag_ingest.parsing.word_fields import equation_text
from tests.parsing.samples import archive, docx, fixture, pdf, pptx, read, run, slide, worksheet, xlsx

SUPERSCRIPT = '<w:vertAlign w:val="superscript"/>'


def word(*runs):
    return docx(f"<w:p>{''.join(runs)}</w:p>")


def slides(*runs):
    text = "".join(f'<a:r><a:rPr lang="en" baseline="{lift}"/><a:t>{text}</a:t></a:r>' for text, lift in runs)
    return pptx([slide(f"<p:sp><p:txBody><a:p>{text}</a:p></p:txBody></p:sp>")])


def workbook(base, exponent):
    text = f'<si><r><t>{base}</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>{exponent}</t></r></si>'
    return xlsx({"S": worksheet([[b' t="s"><v>0</v>']])}, strings=text)


def opendocument(text):
    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text", "style"))
    style = '<style:style style:name="T1" style:family="text"><style:text-properties style:text-position="super 58%"/>'
    content = (
        f"<office:document-content {names}><office:automatic-styles>{style}</style:style></office:automatic-styles>"
        f"<office:body><office:text><text:p>{text}</text:p></office:text></office:body></office:document-content>"
    )
    return archive({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def pdf_line(*runs, y=700):
    """Each run is (text, size, rise)."""
    return f"BT 72 {y} Td " + "".join(f"/Latin {size} Tf {rise} Ts ({text}) Tj " for text, size, rise in runs) + "ET "


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.docx", word(run("3×10"), run("-4", SUPERSCRIPT))),
        ("split.docx", word(run("3×10"), '<w:proofErr w:type="x"/>', run("−", SUPERSCRIPT), run("4", SUPERSCRIPT))),
        ("by-hand.docx", word(run("3×10"), run("-4", '<w:position w:val="8"/>'))),
        ("a.pptx", slides(("3×10", 0), ("-4", 30000))),
        ("a.xlsx", workbook("3×10", "-4")),
        ("a.odt", opendocument('3×10<text:span text:style-name="T1">-4</text:span>')),
        ("a.rtf", r"{\rtf1\ansi 3\'d710{\super\fs16 -4}}"),
        ("a.html", "<p>3×10<sup>-4</sup>"),
        ("a.pdf", pdf(pdf_line((r"3\32710", 12, 0), ("-4", 8, 4)))),
    ],
    ids=lambda value: value if isinstance(value, str) and value[-1] != "}" else "",
)
def test_an_exponent_stays_raised(name, content):
    assert read(content, name).text.endswith("3×10⁻⁴")


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.docx", word(run("the 2"), run("nd", SUPERSCRIPT), run("5")), "the 2nd5"),
        ("b.docx", docx(f"<w:p>{run('10')}</w:p><w:p>{run('4', SUPERSCRIPT)}</w:p>"), "10\n\n4"),
        ("c.docx", word(run("20"), run("25", '<w:position w:val="2"/>')), "2025"),
        ("a.pptx", slides(("10", 0), ("2", -25000)), "102"),
        ("a.rtf", r"{\rtf1\ansi 10{\super }4 and 10\super\nosupersub 5}", "104 and 105"),
        ("a.pdf", pdf(pdf_line(("Form 10", 12, 0), ("4", 12, 3))), "Form 104"),
    ],
    ids=lambda value: value if isinstance(value, str) and value[1] == "." else "",
)
def test_other_figures_stay_level(name, content, text):
    assert read(content, name).text == text


def test_the_same_digits_raised_and_level_on_one_page():
    page = pdf_line(("Cells at most 10", 12, 0), ("4", 8, 4)) + pdf_line(("Room 104", 12, 0), y=600)
    assert read(pdf(page), "a.pdf").text.split() == ["Cells", "at", "most", "10⁴", "Room", "104"]


def test_an_old_word_file():
    assert read(fixture("raised.doc"), "a.doc").text.split("\n\n") == [
        "员工年假为十五天。",
        "東京本社",
        "Up to 10⁶ rows, part AB-12.",
        "合并有限公司字符",
    ]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (r'EQ \* jc2 \* "Font:宋体 (正文)" \* hps10 \o\ad(\s\up 9(jià),假)', "假"),
        (r" eq \o\ac(○,11) ", "11"),
        (r"EQ \f(1,\r(,2))", "1/√2"),
    ],
)
def test_what_an_equation_field_shows(code, text):
    assert equation_text(code) == text
    marks = [f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "end")]
    halves = "".join(f"<w:r><w:instrText>{half}</w:instrText></w:r>" for half in (code[:9], code[9:]))
    assert read(word(run("第"), halves.join(marks), run("条")), "a.docx").text == f"第{text}条"
    spelt = "".join(c.replace("\\", "\\\\") if c.isascii() else f"\\u{ord(c)}?" for c in code)
    rich = rf"{{\rtf1\ansi A{{\field{{\*\fldinst {{\fs20 {spelt}}}}}{{\fldrslt }}}}B}}"
    assert read(rich, "a.rtf").text == f"A{text}B"

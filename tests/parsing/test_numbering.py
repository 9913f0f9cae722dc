"""Word's automatic numbers, as Word shows them."""

import pytest

from rag_core.numerals import in_chinese
from tests.parsing.samples import WORD, docx, fixture, para, read, run

LISTS = [
    [("chineseCountingThousand", "第%1条"), ("chineseCounting", "（%2）"), ("decimal", "（%3）")],
    [("chineseCounting", "第%1章"), ("decimal", "%1.%2")],
    [("decimalEnclosedCircleChinese", "%1"), ("chineseLegalSimplified", "%2.")],
]
SHOWN = [
    *("# 第一章 总则", "## 1.1 范围", "第一条 目的", "（一） 甲项", "（1） 细目", "（二） 乙项", "编号 2147300001"),
    *("第二条 续", "第十二条 另起", "① 圈", "壹. 大写"),
]


def regulations():
    def level(n, style, text):
        parts = f'<w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/>'
        return f'<w:lvl w:ilvl="{n}">{parts}</w:lvl>'

    def item(text, instance, depth=0, style=""):
        numbered = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{instance}"/></w:numPr>'
        styled = f'<w:pStyle w:val="{style}"/>' if style else ""
        return f"<w:p><w:pPr>{styled}{numbered}</w:pPr>{run(text)}</w:p>"

    numbering = "".join(
        f'<w:abstractNum w:abstractNumId="{id}">{"".join(level(n, *each) for n, each in enumerate(levels))}'
        "</w:abstractNum>"
        for id, levels in enumerate(LISTS)
    )
    numbering += "".join(f'<w:num w:numId="{id + 1}"><w:abstractNumId w:val="{id}"/></w:num>' for id in range(3))
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="12"/></w:lvlOverride>'
    numbering += f'<w:num w:numId="4"><w:abstractNumId w:val="0"/>{restart}</w:num>'
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="H{n}"><w:name w:val="heading {n}"/></w:style>' for n in (1, 2)
    )
    body = [item("总则", 2, 0, "H1"), item("范围", 2, 1, "H2"), item("目的", 1), item("甲项", 1, 1), item("细目", 1, 2)]
    body += [item("乙项", 1, 1), para("编号 2147300001"), item("续", 1), item("另起", 4)]
    body += [item("圈", 3), item("大写", 3, 1)]
    parts = {
        "word/numbering.xml": f"<w:numbering {WORD}>{numbering}</w:numbering>",
        "word/styles.xml": f"<w:styles {WORD}>{styles}</w:styles>",
    }
    return docx("".join(body), [("n", "numbering", "numbering.xml"), ("s", "styles", "styles.xml")], parts)


@pytest.mark.parametrize("name", ["a.docx", "a.doc"])
def test_chinese_styles(name):
    text = read(regulations() if name == "a.docx" else fixture("numbered.doc"), name).text
    assert [line.strip() for line in text.split("\n") if line] == SHOWN


def test_rich_text_keeps_the_labels_that_were_saved_with_it():
    level = r"{\listlevel\levelnfc39\levelstartat1{\leveltext\'03\u31532?\'00\u26465?;}{\levelnumbers\'02;}}"
    lists = rf"{{\*\listtable{{\list{level}\listid1}}}}{{\*\listoverridetable{{\listoverride\listid1\ls1}}}}"
    body = r"\pard{\listtext\u31532?\u19968?\u26465?\tab}\ls1\ilvl0 Aim\par"
    assert read(rf"{{\rtf1\ansi{lists}{body}}}", "a.rtf").text.split() == ["第一条", "Aim"]


def test_numbers_in_chinese():
    known = {
        0: "零",
        10: "十",
        12: "十二",
        20: "二十",
        105: "一百零五",
        110: "一百一十",
        1001: "一千零一",
        1260: "一千二百六十",
    }
    assert {number: in_chinese(number) for number in known} == known
    assert len(set(map(in_chinese, range(10_000)))) == 10_000

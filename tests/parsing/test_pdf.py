import io
from dataclasses import replace
from pathlib import Path

import pypdfium2
import pytest

from rag_ingest.parsing import limits
from rag_ingest.parsing import pdf as reader
from rag_ingest.parsing.pdf_text import mend_glyphs
from rag_ingest.parsing.result import UnreadableError
from tests.parsing.samples import PNG, SCAN, lines, pdf, read


def test_page_numbers_survive_blank_pages():
    parsed = read(pdf(lines("First page."), "", lines("Third page.")), "a.PDF")
    assert parsed.text == "First page.\n\nThird page."
    assert (parsed.page_starts, parsed.warnings) == ([(0, 1), (13, 3)], [])


@pytest.mark.parametrize("stamp", ["", lines("Scanned with PhoneScan", y=20)])
def test_a_scan_fails_with_its_cause(stamp):
    with pytest.raises(UnreadableError, match=r"scan.*OCR"):
        read(pdf(SCAN + stamp), "a.pdf")


def test_scanned_pages_among_others_are_named():
    parsed = read(pdf(lines("Typed text."), SCAN, SCAN + lines("3", y=20)), "a.pdf")
    assert parsed.text.startswith("Typed text.")
    assert "pages 2-3" in parsed.warnings[0]


def test_a_scan_with_a_text_layer_is_read():
    parsed = read(pdf(SCAN + "3 Tr " + lines(*["Recognised words lie unseen behind the picture."] * 4)), "a.pdf")
    assert "Recognised words" in parsed.text
    assert parsed.warnings == []


def test_password():
    with pytest.raises(UnreadableError, match="password"):
        read((Path(__file__).parent / "fixtures" / "password.pdf").read_bytes(), "a.pdf")


def test_too_many_pages(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGES", 2)
    with pytest.raises(UnreadableError, match="3 pages, and the limit is 2"):
        read(pdf("", "", ""), "a.pdf")


def test_columns_are_read_one_after_the_other():
    left, right = (
        [f"{side} column has words that run on to line {n} and" for n in range(25)] for side in ("left", "right")
    )
    text = read(pdf(lines(*left, x=50) + lines(*right, x=320)), "a.pdf").text
    assert text.rindex("left") < text.index("right")


def test_words_broken_at_line_ends():
    page = lines(
        "The board reviewed the inter-", "national accord with a third-", "party auditor for COVID-", "19 costs."
    )
    assert read(pdf(page), "a.pdf").text == (
        "The board reviewed the international accord with a third-party auditor for COVID-19 costs."
    )


def test_chinese_lines_join_without_a_gap():
    assert read(pdf(lines("员工的年假为十", "五天，“含”节日")), "a.pdf").text == "员工的年假为十五天，“含”节日"


def test_punctuation_is_as_printed():
    text = "It’s “5 * 3” — a_b, pages 10–20, well-known."
    assert read(pdf(lines(text)), "a.pdf").text == text


def test_lines_ended_by_hand_stay_apart():
    address = ["Total cost of the order: 12", "Items: 1", "Accuracy: 97%"]
    assert read(pdf(lines(*address)), "a.pdf").text.split("\n") == address


def test_a_box_is_not_a_bullet():
    assert "□ 适用" in read(pdf(lines("□ 适用 √ 不适用")), "a.pdf").text


def test_glyphs_become_characters():
    assert mend_glyphs("ﬁnal ⼈⺠⽤⼾ ⻓ Ａ²") == "final 人民用户 长 Ａ²"


def ruled(rows, merged_below=None):
    commands = ""
    for r, row in enumerate(rows):
        commands += "".join(lines(cell, x=80 + 120 * c, y=686 - 20 * r) for c, cell in enumerate(row) if cell)
    for r in range(len(rows) + 1):
        commands += f"{192 if r == merged_below else 72} {700 - 20 * r} m 432 {700 - 20 * r} l S "
    return commands + "".join(f"{72 + 120 * c} 700 m {72 + 120 * c} {700 - 20 * len(rows)} l S " for c in range(4))


def test_rows_beside_a_merged_cell_stay_apart():
    rows = [["Region", "Item", "Sum"], ["North", "Rent", "1"], ["", "Fuel", "4"], ["South", "Rent", "7"]]
    assert read(pdf(ruled(rows, merged_below=2)), "a.pdf").text == (
        "| Region | Item | Sum |\n| --- | --- | --- |\n| North | Rent | 1 |\n| North | Fuel | 4 |\n| South | Rent | 7 |"
    )


def test_a_table_keeps_its_header_on_the_next_page():
    first = ruled([["Region", "Item", "Sum"], ["North", "Rent", "1"], ["East", "Fuel", "2"]])
    second = ruled([["South", "Rent", "7"], ["West", "Fuel", "8"], ["Centre", "Fuel", "9"]])
    parsed = read(pdf(first, second), "a.pdf")
    assert parsed.text[parsed.page_starts[1][0] :].startswith("| Region | Item | Sum |\n| --- | --- | --- |\n| South |")


def test_form_values_and_comments():
    field = "<< /Subtype /Widget /FT /Tx /T (Applicant) /V (Ops Lee) /Rect [100 500 300 520] >>"
    note = "<< /Subtype /Text /Contents (Check this) /Rect [10 10 30 30] >>"
    text = read(pdf(lines("Form"), annotations=field + note, catalog="/AcroForm << /Fields [] >>"), "a.pdf").text
    assert "Applicant: Ops Lee" in text
    assert "Comment: Check this" in text


def test_properties():
    info = "/Title <FEFF5E745047> /Author (Ops) /Subject (unspecified) /CreationDate (D:20250102030405+08'00')"
    parsed = read(pdf(lines("Text"), info=info), "a.pdf")
    assert (parsed.title, parsed.metadata) == ("年假", {"author": "Ops", "created": "2025-01-02T03:04:05+08:00"})


def test_attachments():
    document, buffer = pypdfium2.PdfDocument(pdf(lines("Cover"))), io.BytesIO()
    document.new_attachment("inner.pdf").set_data(pdf(lines("Inner words.")))
    document.new_attachment("photo.png").set_data(PNG)
    document.save(buffer)
    parsed = read(buffer.getvalue(), "a.pdf")
    assert parsed.text == "Cover\n\n# Attachment: inner.pdf\n\nInner words."
    assert "photo.png was not read" in parsed.warnings[0]


def test_text_that_the_layout_analysis_drops_is_kept(monkeypatch):
    analyse = reader._pages

    def without_the_last_line(data, count):
        for number, page in analyse(data, count):
            yield number, replace(page, blocks=page.blocks[:-1], text_items=page.text_items[:-1])

    monkeypatch.setattr(reader, "_pages", without_the_last_line)
    assert read(pdf(lines("Body.") + lines("Margin note", y=100)), "a.pdf").text == "Body.\n\nMargin note"


def test_pages_are_still_read_when_the_layout_analysis_fails(monkeypatch):
    def fail(*_, **__):
        raise reader.ParseError("failed")

    monkeypatch.setattr(reader.LiteParse, "parse_batches", fail)
    parsed = read(pdf(lines("One."), lines("Two.")), "a.pdf")
    assert (parsed.text, parsed.page_starts) == ("One.\n\nTwo.", [(0, 1), (6, 2)])
    assert "layout of pages 1-2" in parsed.warnings[0]

import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_ingest.parsing import limits, tables
from rag_ingest.parsing.result import UnreadableError
from tests.parsing.samples import SHEET, fixture, links, read, worksheet, xlsx

ROWS = [["name", "note", "sum"], ["Zoë", 'a, b; "c"', "1,5"], ["李雷", "x|y\nz", "007"]]
TABLE = '| name | note | sum |\n| --- | --- | --- |\n| Zoë | a, b; "c" | 1,5 |\n| 李雷 | x\\|y z | 007 |'


def written(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "export.xls"])
def test_any_usual_separator(separator, quoting, name):
    assert read(written(ROWS, delimiter=separator, quoting=quoting), name).text == TABLE


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\r\n" + written(ROWS, delimiter=";"),
        written([["", *row, "", ""] for row in ROWS]),
        written([[], ROWS[0], ["", "", ""], ROWS[1], [], ROWS[2], []]),
        f"```csv\n{written(ROWS)}```\n",
        written(ROWS).replace("007", '="007"'),
    ],
)
def test_other_ways_to_save_the_same_table(text):
    assert read(text, "a.csv").text == TABLE


def test_a_title_above_the_header():
    text = written([["Staff list"], ["Exported:", "2025-01-02"], [], *ROWS], delimiter=";")
    assert read(text, "a.csv").text == f"Staff list\n\nExported: 2025-01-02\n\n{TABLE}"


def test_two_header_rows_without_merges():
    text = read("Region,2025,,2026,\n,Q1,Q2,Q1,Q2\nNorth,1,2,3,4\n", "a.csv").text
    assert text.startswith("| Region | 2025 Q1 | 2025 Q2 | 2026 Q1 | 2026 Q2 |\n")


def test_a_first_row_of_data_is_not_made_the_header():
    assert read("Pay,12\nTax,15\n", "a.csv").text == "| | |\n| --- | --- |\n| Pay | 12 |\n| Tax | 15 |"


def test_cells_beyond_the_header_are_kept():
    assert read("a,b\nx,y,extra\nz\n", "a.csv").text.endswith("| x | y | extra |\n| z | | |")


def test_an_unclosed_quote_swallows_no_rows():
    parsed = read('item,size\npipe,"3\nvalve,4\n', "a.csv")
    assert parsed.text.endswith('| pipe | "3 |\n| valve | 4 |')
    assert "Line 2" in parsed.warnings[0]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.lists(st.lists(st.sampled_from(["", "", "w{}w", "w{}w:", "{}.5"]), max_size=6), max_size=20),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 4), st.integers(1, 3), st.integers(1, 3)), max_size=3),
)
def test_no_cell_is_lost_and_every_table_is_square(shapes, merges):
    rows = [[shape.format(100 + 10 * r + c) for c, shape in enumerate(row)] for r, row in enumerate(shapes)]
    cells = [cell for row in rows for cell in row]
    for merge in merges:
        tables.merge(rows, *merge)
    for text in (tables.sheet(rows), tables.table(rows)):
        assert all(cell in text for cell in cells)
        assert not re.search("[\x00-\x02]", text)
        for block in text.split("\n\n"):
            if block.startswith("|"):
                assert len({line.count("|") for line in block.split("\n")}) == 1
                assert block.split("\n")[1].startswith("| --- |")


@pytest.mark.parametrize("year", [2025, "2025"])
def test_a_value_keeps_both_of_its_headers(year):
    sheet = worksheet([["Region", year], [None, "Q1", "Q2"], ["North", (0.475, 1), (0.5, 1)]], ["A1:A2", "B1:C1"])
    assert read(xlsx({"Sales": sheet}, ["0.0%"]), "a.xlsx").text == (
        "## Sales\n\n| Region | 2025 Q1 | 2025 Q2 |\n| --- | --- | --- |\n| North | 47.5% | 50.0% |"
    )


def test_a_header_merged_over_the_whole_table():
    sheet = worksheet([[2025], ["Q1", "Q2"], [(0.475, 1), 1]], ["A1:B1"])
    assert "| 2025 Q1 | 2025 Q2 |" in read(xlsx({"S": sheet}, ["0.0%"]), "a.xlsx").text


def test_titles_several_tables_and_merged_rows():
    rows = [["Report"], ["Team", "Name", "Days"], ["HR", "Pay", 3], [None, "Tax", 4], []]
    rows += [["Costs"], ["Item", "Sum"], ["Rent", 5]]
    assert read(xlsx({"S": worksheet(rows, ["A1:C1", "A3:A4"])}), "a.xlsx").text == (
        "## S\n\nReport\n\n| Team | Name | Days |\n| --- | --- | --- |\n| HR | Pay | 3 |\n| HR | Tax | 4 |\n\n"
        "Costs\n\n| Item | Sum |\n| --- | --- |\n| Rent | 5 |"
    )


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (123456789012, "General", "123456789012"),
        (1234.5, '"¥"#,##0.00', "¥1,234.50"),
        (42, "00000", "00042"),
        (-5, "#,##0_);(#,##0)", "(5)"),
        (45000, 'yyyy"年"m"月"d"日"', "2023-03-15"),
        (45000, 14, "2023-03-15"),
        (45000, 31, "2023-03-15"),
        (45000.5, "m/d/yy h:mm", "2023-03-15 12:00"),
        (7, ";;;", "7"),
    ],
)
def test_numbers_as_shown(value, code, shown):
    assert read(xlsx({"S": worksheet([[(value, 1)]])}, [code]), "a.xlsx").text == f"## S\n\n{shown}"


def test_dates_counted_from_1904():
    assert read(xlsx({"S": worksheet([[(1, 1)]])}, [14], from_1904=True), "a.xlsx").text.endswith("1904-01-02")


def test_filtered_rows_and_hidden_sheets_are_read():
    sheets = {
        "A": worksheet([["shown"], ["filtered"]], hidden=[2]),
        "Empty": worksheet([]),
        "B": worksheet([["codes"]]),
    }
    assert read(xlsx(sheets, hidden=["B"]), "a.xlsx").text == "## A\n\nshown\nfiltered\n\n## B (hidden sheet)\n\ncodes"


def test_shared_strings_with_runs_readings_and_escapes():
    strings = "<si><r><t>東</t></r><r><t>京_x000D_都</t></r><rPh><t>トウキョウ</t></rPh></si>"
    assert read(xlsx({"S": worksheet([[b' t="s"><v>0</v>']])}, strings=strings), "a.xlsx").text == "## S\n\n東京 都"


def test_a_formula_without_a_result_is_shown_and_named():
    parsed = read(xlsx({"S": worksheet([[b"><f>1+1</f><v>2</v>"], [b"><f>A1*2</f><v/>"]])}), "a.xlsx")
    assert parsed.text == "## S\n\n2\n=A1*2"
    assert "1 formula" in parsed.warnings[0]


def test_comments():
    parts = {
        "xl/_rels/sheet0.xml.rels": links(("c", "comments", "notes.xml")),
        "xl/notes.xml": f'<comments {SHEET}><commentList><comment ref="A1"><text><r><t>estimate</t></r></text>'
        "</comment></commentList></comments>",
    }
    assert read(xlsx({"S": worksheet([[5]])}, parts=parts), "a.xlsx").text.endswith("5\n\nComment on A1: estimate")


def test_too_many_cells(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 3)
    with pytest.raises(UnreadableError, match="over 3 cells"):
        read(xlsx({"S": worksheet([[1, 2], [3, 4]])}), "a.xlsx")


def test_an_xml_workbook_named_xls():
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    text = (
        f'<?xml version="1.0" encoding="GBK"?><Workbook xmlns="{space}" xmlns:ss="{space}"><Styles><Style ss:ID="p">'
        '<NumberFormat ss:Format="0.0%"/></Style></Styles><Worksheet ss:Name="销售"><Table>'
        '<Row><Cell><Data ss:Type="String">日期</Data></Cell>'
        '<Cell ss:Index="3"><Data ss:Type="String">比例</Data></Cell>'
        '</Row><Row><Cell><Data ss:Type="DateTime">2025-01-02T00:00:00.000</Data></Cell>'
        '<Cell ss:Index="3" ss:StyleID="p"><Data ss:Type="Number">0.475</Data></Cell></Row>'
        "</Table></Worksheet></Workbook>"
    )
    assert read(text.encode("gbk"), "a.xls").text == "## 销售\n\n| 日期 | 比例 |\n| --- | --- |\n| 2025-01-02 | 47.5% |"


LOCAL_FORMATS = [
    ('[DBNum1][$-804]yyyy"年"m"月"d"日";@', 45717, "2025-03-01"),
    ("yyyy年m月d日", 45717, "2025-03-01"),
    ("[$-804]aaaa;@", 45717, "2025-03-01"),
    ("[$-404]e/m/d;@", 45717, "2025-03-01"),
    ('[$-411]ggge"年"m"月"d"日"', 45717, "2025-03-01"),
    ('上午/下午h"时"mm"分"ss"秒"', 0.6001, "14:24:09"),
    (31, 45717, "2025-03-01"),
    (57, 45717, "2025-03-01"),
    (33, 0.6001, "14:24:09"),
    ('0!.0,"万"', 123456, "12.3万"),
    ('[DBNum2][$-804]0"元"', 12345, "12345元"),
    ("0.00E+00", 123456, "1.23E+05"),
    ('0" eggs!"', 3, "3 eggs!"),
    ("[Green]0.0", 3, "3.0"),
]


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls"])
def test_formats_of_east_asian_editions(name):
    rows = [["Row", "Value"], *(["row", (value, n)] for n, (_, value, _) in enumerate(LOCAL_FORMATS, 1))]
    content = xlsx({"S": worksheet(rows)}, [code for code, _, _ in LOCAL_FORMATS])
    lines = read(content if name == "a.xlsx" else fixture("local-formats.xls"), name).text.split("\n")
    assert lines[4:] == [f"| row | {shown} |" for _, _, shown in LOCAL_FORMATS]


def test_a_unit_need_not_be_quoted():
    assert read(xlsx({"S": worksheet([[(5, 1), (7, 2)]])}, ["0‰", "0.0万元"]), "a.xlsx").text.endswith("5‰ | 7.0万元")
    assert read(xlsx({"S": worksheet([[(45717, 1)]])}, ["0 kg"]), "a.xlsx").text.split("\n")[-1].startswith("45717")


def test_what_was_crossed_out_is_marked():
    styles = (
        f'<styleSheet {SHEET}><fonts><font><strike val="0"/></font><font><strike/></font></fonts>'
        '<cellXfs><xf fontId="0"/><xf fontId="1" numFmtId="9"/></cellXfs></styleSheet>'
    )
    rows = [["Days", "Rate", "Was"], [b' t="s"><v>0</v>', (3, 0), (0.5, 1)]]
    strings = "<si><r><rPr><strike/></rPr><t>10</t></r><r><t>15</t></r></si>"
    content = xlsx({"S": worksheet(rows)}, strings=strings, parts={"xl/styles.xml": styles})
    assert read(content, "a.xlsx").text.endswith("| ~~10~~15 | 3 | ~~50%~~ |")

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_ingest.parsing.decoding import decode
from rag_ingest.parsing.result import UnreadableError
from tests.parsing.samples import read

SHORT = {
    "gbk": ["年假为十五天", "年假", "联通", "你好", "姓名,部门\n张三,销售", "VPN 密码已更改", "學習資訊", "单价 5 元"],
    "gb18030": ["王𬱖的年假为十五天，金额 €5"],
    "big5": ["年假為十五天", "你好", "姓名,部門\n陳大文,會計", "請備份資料", "日本", "臺北市"],
    "cp932": ["有給休暇は十五日です", "こんにちは", "氏名,住所\n髙橋,東京", "ﾔﾏﾀﾞ ﾀﾛｳ,東京都", "会議室"],
    "euc_jp": ["有給休暇は年に十五日あります。"],
    "iso2022_jp": ["こんにちは、世界"],
    "cp949": ["연차 휴가는 십오 일입니다. 문의는 인사팀으로 해 주세요."],
    "cp1252": [
        "café",
        "Größe",
        "It’s 5 €",
        "naïve résumé",
        "São João",
        "“Hi” — ok",
        "£5",
        "Müller;Köln",
        "20°C",
        "Ærø",
    ],
    "cp1251": ["Отпуск составляет пятнадцать дней"],
    "cp1250": ["Zażółć gęślą jaźń. Urlop wypoczynkowy przysługuje każdemu pracownikowi, który złożył wniosek."],
    "utf-8": ["é", "да", "ə", "Ștefan", "你好🌍"],
    "utf-16-le": ["年假为十五天", "Hi", "年假\n十五天"],
    "utf-16-be": ["年假为十五天", "Leave policy"],
    "utf-16": ["年假🌍"],
    "utf-32": ["年假🌍"],
    "utf-8-sig": ["年假"],
}


@pytest.mark.parametrize(("encoding", "text"), [(name, text) for name, texts in SHORT.items() for text in texts])
def test_short_texts(encoding, text):
    assert decode(text.encode(encoding))[0] == text


@pytest.mark.parametrize("name", ["leave.txt", "leave.csv", "LEAVE.TXT", "leave.md"])
def test_gbk_files(name):
    parsed = read("年假为十五天".encode("gbk"), name)
    assert (parsed.text, parsed.warnings) == ("年假为十五天", [])


def test_legacy_text_far_into_an_ascii_file():
    text = "plain line\n" * 20_000 + "年假为十五天\n"
    assert decode(text.encode("gbk"))[0] == text


@pytest.mark.parametrize("declared", ["utf-8", "iso-8859-1", "gb2312", "nonsense", "base64", "utf-16"])
@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_wrong_or_narrow_label_is_overruled(declared, encoding):
    text = "朱镕基说，员工的年假为十五天。"
    assert decode(text.encode(encoding), declared)[0] == text


def test_a_right_label_settles_what_the_bytes_cannot():
    assert decode("荷蘭".encode("big5"), "big5") == ("荷蘭", [])


def test_a_close_call_is_a_warning():
    assert "encoding is uncertain" in decode("邏輯".encode("big5"))[1][0]


def test_utf8_cut_in_mid_character_stays_utf8():
    text, warnings = decode("员工的年假为十五天".encode()[:-1])
    assert text == "员工的年假为十五\ufffd"
    assert "not valid UTF-8" in warnings[0]


def test_lines_in_two_encodings():
    text, warnings = decode("第一行是新的\n".encode() + "第二行的年假为十五天\n".encode("gbk"))
    assert text == "第一行是新的\n第二行的年假为十五天\n"
    assert "line 2" in warnings[0]


def test_line_ends_and_control_characters():
    assert decode(b"a\r\nb\rc\x0cd \x1b[31mred\x1b[0m\x1a\0\0\0")[0] == "a\nb\nc\nd red"


def test_binary_data_is_not_text():
    with pytest.raises(UnreadableError, match="Unsupported"):
        decode(bytes(range(256)) * 8)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.binary(max_size=60))
def test_any_bytes_give_storable_text_or_a_refusal(data):
    try:
        text, _ = decode(data)
    except UnreadableError:
        return
    assert not {0, 13} & set(text.encode())

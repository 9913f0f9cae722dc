"""How unlikely a reading of some bytes is as human text, in rough bits. Lower is better."""

import re
import unicodedata
from functools import lru_cache

# Frequent characters in simplified Chinese, then the forms that differ in traditional Chinese and in Japanese.
_FREQUENT = frozenset(
    "的一是不了在人有我他这个们中来上大为和国地到以说时要就出会可也你对生能而子那得于着下自之年过发后作里用道行所然家"
    "种事成方多经么去法学如都同现当没动面起看定天分还进好小部其些主样理心她本前开但因只从想实日军者意无力它与长把机十"
    "民第公此已工使情明性知全三又关点正业外将两高间由问很最重并物手应向头文体政美相见被利什二等产或新己制身果加西月话"
    "合回特代内信表化老给世位次度门任常先海通教儿原东声提立及比员解水名真论处走义各入几口认条平系气题活更别打女变四总"
    "何电数安少报才结反受目太量再感建务做接必场件计管期市直资命山金指许统区保至形社便空决治展科司五基书非则听白界达光"
    "放强即像难且权思王象完设式色路记南品住告类求据程北边张该交规万取格望觉术领共确传师观清今切院让识候带导运改收根造"
    "言联持组每济车亲极林服快办议往元英士证近失转令准布始存未远台单具字流备连调深商算质团集百需价花华城级整离况请技际"
    "约示复息线官精满支视消越器容照须九增研写称企八功包片委查易早除找装广显李标图念六引历首医局专费号周较注语考青选假"
    "姓测试销售客户价库码址京州省县陈刘财税额订购货项编密错误档谢"
    "這個們來為國說時會對於著過發後裡種經麼學現當沒動還進樣開從實無與長機關點業將兩間問並應頭體見產話內給門東員論處義"
    "幾認條氣題別變總電數報結務場計資許統區決書則達強難權設記類據邊張該規萬術領確傳師觀讓識帶導運聯組車辦議證轉單備連"
    "調質團價華級離況請際約線視須寫稱裝廣顯標圖歷醫專費號較語選測試銷戶庫碼臺灣縣陳劉財稅額訂購貨項編錯誤檔謝歡"
    "円様気発実対関図駅売読続験検総営歳県休暇田藤佐川村井野町郎"
)
_PUNCTUATION = frozenset("，。、：；？！（）《》“”‘’「」『』【】…—·・～　")
_WESTERN_SIGNS = frozenset("’‘“”–—…€£°©®™•«»§·\xa0½¼²³±×µ¥¢¿¡ºª„")
_WESTERN_LETTERS = frozenset("éèàçüöäßñáíóúãõêâôåøæîïûùëìòœ")
_OTHER_LATIN = {"cp1250", "cp1254", "cp1257", "iso8859-2", "utf-8"}
# For each language: an encoding that lists its everyday characters first, and where that first level ends.
_EVERYDAY = {
    "gb18030": (("gb2312", b"\xd7\xfa"),),
    "cp950": (("big5", b"\xc6\x7f"),),
    "big5hkscs": (("big5", b"\xc6\x7f"),),
    "cp932": (("shift_jis", b"\x98\x73"),),
    "euc_jp": (("shift_jis", b"\x98\x73"),),
    "cp949": (),
}
_ANY_LANGUAGE = (*_EVERYDAY["gb18030"], *_EVERYDAY["cp950"], *_EVERYDAY["cp932"])

_HAN = "\u3400-\u9fff\uac00-\ud7a3"
_OTHER_ALPHABET = "\u0370-\u06ff\u0e00-\u0e7f"
_UNLIKELY = (
    # An ideograph inside a Latin word.
    (re.compile(f"(?<=[A-Za-z])[{_HAN}\uff61-\uff9f](?![{_HAN}\u3000-\u30ff\uff00-\uffef])"), 6),
    (re.compile(f"(?<![{_HAN}\u3000-\u30ff\uff00-\uffef])[{_HAN}\uff61-\uff9f](?=[a-z])"), 6),
    # Korean puts a space every few syllables, and Chinese has none.
    (re.compile("(?<=[\uac00-\ud7a3]{4})[\uac00-\ud7a3]|(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])"), 3),
    # Accents and signs come one or two at a time.
    (re.compile("(?<=[\xa1-\u02ff\u2010-\u2122])[\xa1-\u02ff]"), 4),
    (re.compile("(?<=[a-zß-ÿа-я])[À-ÖØ-ÞА-Я]|(?<=[À-ÖØ-ÞА-Я]{2})[ß-ÿа-я]"), 6),
    (re.compile("(?<=[A-Za-z])[¡-¬®-³µ¶¸-¿×÷†‡‰‹›‚„•™](?=[A-Za-z])"), 6),
    (re.compile("[¡¿³¹¼¾±£¥](?<=[A-Za-z].)|[³¹¼¾¶](?=[a-z])"), 3),
    (re.compile(f"(?<=[A-Za-z])[{_OTHER_ALPHABET}]|[{_OTHER_ALPHABET}](?=[A-Za-z])"), 8),
)


def surprise(text: str, encoding: str) -> float:
    bits = sum(_bits(character, encoding) for character in text)
    return bits + sum(cost * len(pattern.findall(text)) for pattern, cost in _UNLIKELY)


@lru_cache(maxsize=20_000)
def _bits(character: str, encoding: str) -> float:
    if character.isascii():
        if character.isalnum() or character in " \t\r\n,.":
            return 4.5
        return 7 if character.isprintable() else 25
    category = unicodedata.category(character)
    if character == "\ufffd" or category in ("Cc", "Cn", "Co", "Cs"):
        return 35
    if character in _PUNCTUATION:
        return 7
    return _east_asian_bits(character, encoding) if character >= "\u2e80" else _alphabet_bits(character, encoding)


def _alphabet_bits(character: str, encoding: str) -> float:
    if encoding in _EVERYDAY:
        return 17
    if character in _WESTERN_LETTERS:
        return 7
    if character in _WESTERN_SIGNS:
        return 9
    if not character.isalpha() and not "\u0e00" <= character <= "\u0e7f":
        return 14
    if re.match("[\u0180-\u036f\u0460-\u058f\u0700-\u0dff\u0e80-\u1dff]", character):
        return 18
    if character < "\u0180":
        return 8.5 + 2 * character.isupper() if encoding in _OTHER_LATIN else 10
    return 6 + 2 * character.isupper()


def _east_asian_bits(character: str, encoding: str) -> float:
    if "\u3041" <= character <= "\u30fc":
        return 16 if encoding in ("gb18030", "cp950", "big5hkscs", "cp949") else 7
    if "\uac00" <= character <= "\ud7a3":
        return 10.5 if len(character.encode("euc_kr", "ignore")) == 2 else 20
    if "\uff01" <= character <= "\uff9f":
        return 10
    if not "\u4e00" <= character <= "\u9fff":
        return 20
    levels = _EVERYDAY.get(encoding, _ANY_LANGUAGE)
    if character in _FREQUENT and levels:
        return 9
    return 13 if any(b"" < character.encode(name, "ignore") < end for name, end in levels) else 19

"""Rewrites a Word file's XML before anydoc reads it."""

import re
from html import escape, unescape

from rag_ingest.parsing.exponents import raise_in_xml
from rag_ingest.parsing.numbering import mark_in_docx
from rag_ingest.parsing.word_fields import equation_text, is_equation

_RUBY = re.compile(rb"<w:ruby>.*?<w:rubyBase>(.*?)</w:rubyBase>\s*</w:ruby>", re.S)
# Table rows inside a content control would be skipped.
_CONTENT_CONTROL = re.compile(rb"<w:(sdtPr|sdtEndPr)>.*?</w:\1>|</?w:sdt(?:Content)?>", re.S)
_WORD_ART = re.compile(rb'<w:pict\b(?:(?!</?w:pict\b).)*?<v:textpath\b[^>]*? string="([^"]+)"', re.S)
_DROP_DOWN = re.compile(rb"<w:fldChar\b[^>]*>\s*<w:ffData>(?:(?!</w:ffData>).)*?<w:ddList>(.*?)</w:ddList>", re.S)
_TICK_AS_LETTER = re.compile(
    rb'(<w:rFonts\b[^>]* w:ascii="(Wingdings(?: 2)?)"[^>]*>(?:\s*<[^<>]*/>)*\s*</w:rPr>\s*<w:t\b[^>]*>)([^<]{1,3})(?=<)'
)
_SYMBOL = re.compile(rb"<w:sym\b[^>]*/>")
_CHECKBOX = re.compile(rb"(<w:fldChar\b[^>]*>\s*<w:ffData>(?:(?!</w:ffData>).)*?<w:checkBox>(.*?)</w:checkBox>)", re.S)
# By format, or lifted by hand by two points or more.
_SUPERSCRIPT = re.compile(rb'<w:vertAlign w:val="superscript"|<w:position w:val="(?:[4-9]|[1-9]\d)"')
_FIELD = re.compile(
    rb'<w:fldChar w:fldCharType="begin"[^>]*/>((?:(?!<w:fldChar).)*+)<w:fldChar w:fldCharType="end"[^>]*/>', re.S
)
_FIELD_CODE = re.compile(rb"<w:instrText\b[^>]*>([^<]*)</w:instrText>")
_TITLE_STYLE = re.compile(rb'(<w:name w:val="Title"\s*/>(?:(?!</w:style>).)*?<w:pPr>)', re.S)
# Symbol fonts put these at the places of ordinary letters.
_TICKS = {
    "wingdings": {0x6F: "☐", 0x71: "☐", 0xA8: "☐", 0x78: "☒", 0xFD: "☒", 0xFE: "☑", 0xFB: "✗", 0xFC: "✓", 0xE0: "→"},
    "wingdings 2": {0xA3: "☐", 0x2A: "☐", 0x4F: "✗", 0x50: "✓", 0x51: "☒", 0x52: "☑", 0x53: "☒", 0x54: "☒"},
    "symbol": {
        **dict(zip(b"abcdefghijklmnopqrstuvwxyzDSW", "αβχδεφγηιϕκλμνοπθρστυϖωξψζΔΣΩ", strict=True)),
        **dict(zip(b"\x2d\xa3\xa5\xae\xb0\xb1\xb3\xb4\xb8\xb9\xbb\xd6", "−≤∞→°±≥×÷≠≈√", strict=True)),
    },
}


def spell_out(part: str, xml: bytes) -> bytes:
    """Turns into plain runs what anydoc would drop: without its hyphen, part AB-12 would read as AB12."""
    if part.endswith("styles.xml"):
        return _TITLE_STYLE.sub(rb'\1<w:outlineLvl w:val="0"/>', xml)
    if b"<w:abstractNum " in xml:
        return mark_in_docx(xml)
    if not re.search(rb"<w:sdt(Content)?\s", xml):
        xml = _CONTENT_CONTROL.sub(b"", xml)
    xml = re.sub(rb"<w:noBreakHyphen\s*/>", b"<w:t>-</w:t>", xml)
    xml = _RUBY.sub(lambda match: b"".join(re.findall(rb"<w:t[ >].*?</w:t>", match[1], re.S)), xml)
    xml = _SYMBOL.sub(_symbol, xml)
    if b"<w:checkBox>" in xml:
        xml = _CHECKBOX.sub(_checkbox, xml)
    if b"<w:ddList>" in xml:
        xml = _DROP_DOWN.sub(_chosen, xml)
    if b"<v:textpath" in xml:
        xml = _WORD_ART.sub(rb'<w:t xml:space="preserve">\1 </w:t>\g<0>', xml)
    xml = _TICK_AS_LETTER.sub(_typed_tick, xml)
    return raise_in_xml(_FIELD.sub(_equation, xml), _SUPERSCRIPT)


def _equation(field: re.Match[bytes]) -> bytes:
    code = unescape(b"".join(_FIELD_CODE.findall(field[1])).decode(errors="replace"))
    if not is_equation(code):
        return field[0]
    return f"<w:t>{escape(equation_text(code))}</w:t>".encode() + _FIELD_CODE.sub(b"", field[1])


def _symbol(match: re.Match[bytes]) -> bytes:
    fields = dict(re.findall(r'w:(font|char)="([^"]*)"', match[0].decode()))
    code = int(fields.get("char") or "0", 16)
    return f"<w:t>{_TICKS.get(fields.get('font', '').lower(), {}).get(code & 0xFF, '')}</w:t>".encode()


def _typed_tick(match: re.Match[bytes]) -> bytes:
    text = match[3].decode(errors="replace")
    is_one_symbol = len(text) == 1 and ord(text) >> 8 in (0, 0xF0)
    tick = _TICKS[match[2].decode().lower()].get(ord(text) & 0xFF) if is_one_symbol else None
    return match[1] + tick.encode() if tick else match[0]


def _chosen(match: re.Match[bytes]) -> bytes:
    states = dict(re.findall(rb'<w:(result|default) w:val="(\d{1,3})"', match[1]))
    index = int(states.get(b"result", states.get(b"default", b"0")))
    entries = re.findall(rb'<w:listEntry w:val="([^"]*)"', match[1])
    return b"<w:t>%s</w:t>%s" % (b"".join(entries[index : index + 1]), match[0])


def _checkbox(match: re.Match[bytes]) -> bytes:
    states = dict(re.findall(rb'<w:(checked|default)(?: w:val="(\w+)")?\s*/>', match[2]))
    ticked = states.get(b"checked", states.get(b"default", b"0")) not in (b"0", b"false")
    return f"<w:t>{'☑' if ticked else '☐'}</w:t>".encode() + match[1]

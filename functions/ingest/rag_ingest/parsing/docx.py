"""Word documents."""

import re
from html import escape, unescape

from rag_ingest.parsing import office, ooxml
from rag_ingest.parsing.exponents import raise_in_xml
from rag_ingest.parsing.layout import join_blocks, paragraph, running_text
from rag_ingest.parsing.numbering import has_marks, mark_in_docx
from rag_ingest.parsing.package import Package
from rag_ingest.parsing.properties import describe, leading_heading
from rag_ingest.parsing.result import Parsed
from rag_ingest.parsing.word_fields import equation_text, is_equation

_RUBY = re.compile(rb"<w:ruby>.*?<w:rubyBase>(.*?)</w:rubyBase>\s*</w:ruby>", re.S)
# Table rows inside a content control would be skipped.
_CONTENT_CONTROL = re.compile(rb"<w:(sdtPr|sdtEndPr)>.*?</w:\1>|</?w:sdt(?:Content)?>", re.S)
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


def read_docx(data: bytes) -> Parsed:
    package = Package(data)
    main = package.main_part() or ""
    warnings: list[str] = []
    # Parts are stored uncompressed in the copy.
    copy = package.rewritten(_spell_out)
    body = office.Writer(office.load(copy, "docx"), marked_numbering=has_marks(copy)).markdown()
    root = package.xml(main)

    def margin(kind: str) -> str:
        return running_text(
            text for part in package.related(main, kind) for text in ooxml.paragraphs(package.xml(part))
        )

    blocks = [
        margin("header"),
        body,
        *map(paragraph, ooxml.missed(root, body)),
        margin("footer"),
        *ooxml.comments(package, main),
        *ooxml.embedded_objects(package, main, warnings),
    ]
    if not body and package.related(main, "image"):
        warnings.append("It holds only pictures, and text recognition (OCR) is not available.")
    parsed = describe(Parsed(join_blocks(blocks), warnings=warnings), package.properties())
    parsed.title = parsed.title or leading_heading(body)
    return parsed


def _spell_out(part: str, xml: bytes) -> bytes:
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


def _checkbox(match: re.Match[bytes]) -> bytes:
    states = dict(re.findall(rb'<w:(checked|default)(?: w:val="(\w+)")?\s*/>', match[2]))
    ticked = states.get(b"checked", states.get(b"default", b"0")) not in (b"0", b"false")
    return f"<w:t>{'☑' if ticked else '☐'}</w:t>".encode() + match[1]

"""Builds small documents for the readers' tests."""

import gzip
import io
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from rag_ingest.parsing.read import parse_bytes

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
WORD = (
    f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{OFFICE}" '
    'xmlns:v="urn:schemas-microsoft-com:vml" xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape"'
)
SHEET = f'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="{OFFICE}"'
SLIDE = (
    f'xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" xmlns:r="{OFFICE}" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"'
)
PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


def read(content, name):
    return parse_bytes(content.encode() if isinstance(content, str) else content, name)


def fixture(name):
    return gzip.decompress((Path(__file__).parent / "fixtures" / f"{name}.gz").read_bytes())


def archive(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return buffer.getvalue()


def links(*entries):
    """Each entry is (id, type, target)."""
    body = "".join(
        f'<Relationship Id="{link_id}" Type="{OFFICE}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if "://" in target else "/>")
        for link_id, kind, target in entries
    )
    return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{body}</Relationships>'


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def para(text):
    return f"<w:p>{run(text)}</w:p>"


def word_row(*cells):
    return "<w:tr>" + "".join(f"<w:tc>{para(cell)}</w:tc>" for cell in cells) + "</w:tr>"


def docx(body, related=(), parts=None):
    return archive(
        {
            "_rels/.rels": links(("main", "officeDocument", "word/document.xml")),
            "word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": links(*related),
            **(parts or {}),
        }
    )


def worksheet(rows, merges=(), hidden=()):
    """A cell is text, a number, (number, index of its format), None, or the XML inside <c> as bytes."""

    def cell(value, reference):
        if isinstance(value, str):
            return f'<c r="{reference}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        if isinstance(value, bytes):
            return f'<c r="{reference}"{value.decode()}</c>'
        number, style = value if isinstance(value, tuple) else (value, 0)
        return "" if value is None else f'<c r="{reference}" s="{style}"><v>{number}</v></c>'

    data = "".join(
        f'<row r="{number}" hidden="{int(number in hidden)}">'
        + "".join(cell(value, f"{chr(65 + column)}{number}") for column, value in enumerate(row))
        + "</row>"
        for number, row in enumerate(rows, 1)
    )
    merged = "".join(f'<mergeCell ref="{reference}"/>' for reference in merges)
    return f"<worksheet {SHEET}><sheetData>{data}</sheetData><mergeCells>{merged}</mergeCells></worksheet>"


def xlsx(sheets, formats=(), hidden=(), strings="", from_1904=False, parts=None):
    """`formats` are numbered from 1; each is a code, or the number of a built-in format."""
    names = "".join(
        f'<sheet name="{name}" r:id="s{n}" state="{"hidden" if name in hidden else "visible"}"/>'
        for n, name in enumerate(sheets)
    )
    numbered = [(code if isinstance(code, int) else 164 + n, code) for n, code in enumerate(formats)]
    codes = "".join(f'<numFmt numFmtId="{n}" formatCode={quoteattr(code)}/>' for n, code in numbered if n >= 164)
    styles = "".join(f'<xf numFmtId="{n}"/>' for n, _ in [(0, ""), *numbered])
    return archive(
        {
            "_rels/.rels": links(("main", "officeDocument", "xl/workbook.xml")),
            "xl/workbook.xml": f'<workbook {SHEET}><workbookPr date1904="{int(from_1904)}"/>'
            f"<sheets>{names}</sheets></workbook>",
            "xl/_rels/workbook.xml.rels": links(
                ("styles", "styles", "styles.xml"),
                ("strings", "sharedStrings", "strings.xml"),
                *((f"s{n}", "worksheet", f"/xl/sheet{n}.xml") for n in range(len(sheets))),
            ),
            "xl/styles.xml": f"<styleSheet {SHEET}><numFmts>{codes}</numFmts><cellXfs>{styles}</cellXfs></styleSheet>",
            "xl/strings.xml": f"<sst {SHEET}>{strings}</sst>",
            **{f"xl/sheet{n}.xml": xml for n, xml in enumerate(sheets.values())},
            **(parts or {}),
        }
    )


def shape(text, placeholder=""):
    role = f'<p:ph type="{placeholder}"/>' if placeholder else ""
    body = f"<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody>"
    return f"<p:sp><p:nvSpPr><p:nvPr>{role}</p:nvPr></p:nvSpPr>{body}</p:sp>"


def slide(shapes, root="sld"):
    return f"<p:{root} {SLIDE}><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:{root}>"


def pptx(slides, parts=None):
    """The parts are numbered against the order of the slides, as after slides are moved."""
    numbers = range(len(slides), 0, -1)
    order = "".join(f'<p:sldId id="{255 + n}" r:id="s{n}"/>' for n in numbers)
    return archive(
        {
            "_rels/.rels": links(("main", "officeDocument", "ppt/presentation.xml")),
            "ppt/presentation.xml": f"<p:presentation {SLIDE}><p:sldIdLst>{order}</p:sldIdLst></p:presentation>",
            "ppt/_rels/presentation.xml.rels": links(*((f"s{n}", "slide", f"slide{n}.xml") for n in numbers)),
            **{f"ppt/slide{n}.xml": xml for n, xml in zip(numbers, slides, strict=True)},
            **(parts or {}),
        }
    )


SCAN = "q 595 0 0 842 0 0 cm /Picture Do Q "


def lines(*texts, x=72, y=700, size=11):
    """Drawing commands for lines of text, one below another."""
    commands = ""
    for index, text in enumerate(texts):
        try:
            font, codes = "Latin", text.encode("cp1252")
        except UnicodeEncodeError:
            font, codes = "Chinese", text.encode("utf-16-be")
        commands += f"BT /{font} {size} Tf {x} {y - index * (size + 2)} Td <{codes.hex()}> Tj ET "
    return commands


def pdf(*pages, info="", annotations="", catalog=""):
    chinese = (
        "<< /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H /DescendantFonts [<< "
        "/Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light /DW 1000 "
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >> /FontDescriptor << /Type /FontDescriptor "
        "/FontName /STSong-Light /Flags 6 /Ascent 750 /Descent -250 /FontBBox [0 -250 1000 880] >> >>] >>"
    )
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{' '.join(f'{7 + 2 * n} 0 R' for n in range(len(pages)))}] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        chinese,
        "<< /Subtype /Image /Width 2 /Height 2 /ColorSpace /DeviceGray /BitsPerComponent 8 /Length 4 >>\n"
        "stream\nAzzA\nendstream",
        f"<< {info} >>",
    ]
    for content in pages:
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents {len(objects) + 2} 0 R "
            f"/Annots [{annotations}] "
            "/Resources << /Font << /Latin 3 0 R /Chinese 4 0 R >> /XObject << /Picture 5 0 R >> >> >>"
        )
        objects.append(f"<< /Length {len(content)} >>\nstream\n{content}\nendstream")
    body, table = "%PDF-1.7\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R /Info 6 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + trailer).encode()

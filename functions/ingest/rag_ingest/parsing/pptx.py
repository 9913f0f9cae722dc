"""PowerPoint presentations."""

import re
import uuid

import anydoc

from rag_ingest.parsing import office, ooxml
from rag_ingest.parsing.exponents import raise_in_xml
from rag_ingest.parsing.layout import check_page_count, join_blocks, name_pages, paged, paragraph
from rag_ingest.parsing.package import Package, attribute
from rag_ingest.parsing.properties import describe
from rag_ingest.parsing.result import Parsed

_SHAPE_TREE = re.compile(rb"<(\w+:|)spTree\b[^>]*(?<!/)>")
_SUPERSCRIPT = re.compile(rb'<a:rPr\b[^>]* baseline="[1-9]')
_MARKER_SHAPE = (
    '<{p}sp xmlns:m="{drawing}"><{p}txBody><m:p><m:pPr><m:buNone/></m:pPr><m:r><m:t>{text}</m:t></m:r></m:p>'
    "</{p}txBody></{p}sp>"
)
_DRAWING = "http://schemas.openxmlformats.org/drawingml/2006/main"


def read_pptx(data: bytes) -> Parsed:
    package = Package(data)
    main = package.main_part() or ""
    targets = {link_id: target for link_id, _, target in package.relationships(main)}
    slides = [targets.get(attribute(slide, "id"), "") for slide in package.xml(main).iterfind("{*}sldIdLst/{*}sldId")]
    check_page_count(len(slides), "slides")
    blocks = _blocks_by_slide(package, slides)

    pages, pictures, damaged = [], [], []
    warnings: list[str] = []
    footers: set[str] = set()
    for number, slide in enumerate(slides, 1):
        if number not in blocks:
            damaged.append(number)
            continue
        # The title leads, wherever it lies in the order of drawing.
        text = join_blocks(sorted(blocks[number], key=lambda block: not block.startswith("#")))
        extra = [line for line in ooxml.missed(package.xml(slide), text) if line not in footers]
        footers.update(extra)
        rest = [
            *map(paragraph, extra),
            *ooxml.comments(package, slide),
            *ooxml.embedded_objects(package, slide, warnings),
        ]
        pages.append((number, join_blocks([text, *rest])))
        if not text and package.related(slide, "image"):
            pictures.append(number)
    if pictures:
        warnings.append(
            f"There are only pictures on {name_pages(pictures, 'slide')}, and text recognition (OCR) is not available."
        )
    if damaged:
        warnings.append(f"The file is damaged: {name_pages(damaged, 'slide')} could not be read.")
    parsed = paged(pages)
    parsed.warnings = warnings
    return describe(parsed, package.properties())


def _blocks_by_slide(package: Package, slides: list[str]) -> dict[int, list[str]]:
    """anydoc runs the slides together, so each is first given a shape that states its number."""
    marker = uuid.uuid4().hex
    numbers = {slide.lower(): number for number, slide in enumerate(slides, 1)}

    def mark(part: str, xml: bytes) -> bytes:
        xml = raise_in_xml(xml, _SUPERSCRIPT)
        if part not in numbers or not (tree := _SHAPE_TREE.search(xml)):
            return xml
        shape = _MARKER_SHAPE.format(p=tree[1].decode(), drawing=_DRAWING, text=f"{marker}{numbers[part]}")
        return xml[: tree.end()] + shape.encode() + xml[tree.end() :]

    document: anydoc.Document = office.load(package.rewritten(mark), "pptx")
    writer = office.Writer(document)
    blocks: dict[int, list[str]] = {}
    current: list[str] = []
    for text in map(writer.block, document.blocks):
        if text.startswith(marker):
            current = blocks.setdefault(int(text.removeprefix(marker)), [])
        else:
            current.append(text)
    return blocks

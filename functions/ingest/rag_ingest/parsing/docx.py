"""Word documents."""

from rag_ingest.parsing import office, ooxml
from rag_ingest.parsing.docx_runs import spell_out
from rag_ingest.parsing.layout import join_blocks, paragraph, running_text
from rag_ingest.parsing.numbering import has_marks
from rag_ingest.parsing.package import Package
from rag_ingest.parsing.properties import describe, leading_heading
from rag_ingest.parsing.result import Parsed


def read_docx(data: bytes) -> Parsed:
    package = Package(data)
    main = package.main_part() or ""
    warnings: list[str] = []
    # Parts are stored uncompressed in the copy.
    copy = package.rewritten(spell_out)
    body = office.Writer(office.load(copy, "docx"), marked_numbering=has_marks(copy)).markdown()
    root = Package(copy).xml(main)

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

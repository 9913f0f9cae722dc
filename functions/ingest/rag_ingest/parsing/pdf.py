"""PDF."""

from liteparse import LiteParse, ParseError

from rag_ingest.parsing.layout import paged
from rag_ingest.parsing.result import Parsed, UnreadableError


def read_pdf(data: bytes) -> Parsed:
    parser = LiteParse(ocr_enabled=False, keep_headers_footers=True, output_format="markdown", quiet=True)
    try:
        pages = parser.parse(data).pages
    except ParseError as error:
        cause = "protected by a password" if "password" in str(error) else "damaged"
        raise UnreadableError(f"The PDF is {cause}.") from error
    return paged((page.page_num, page.markdown) for page in pages if page.text.strip())

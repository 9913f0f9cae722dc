"""PDF: liteparse finds the reading order and the tables, and each page is checked against its raw text."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import pypdfium2  # type: ignore[import-untyped]
from liteparse import LiteParse, ParseError
from liteparse.types import ParsedPage

from rag_ingest.parsing import layout, limits
from rag_ingest.parsing.characters import squeeze
from rag_ingest.parsing.embedded import read_embedded
from rag_ingest.parsing.pdf_exponents import Exponent, find_exponents, raise_exponents
from rag_ingest.parsing.pdf_layout import page_text
from rag_ingest.parsing.pdf_text import Mender
from rag_ingest.parsing.properties import describe
from rag_ingest.parsing.result import Parsed, UnreadableError

_UNMAPPED = re.compile("[\ufffd\ue000-\uf8ff\x00-\x08\x0e-\x1f]")
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(?:(Z)|([+-]\d\d)'?(\d\d))?)?")
# A scan may carry a stamp, a page number or a scanner's watermark as text.
_STAMP_CHARACTERS = 100
# These break lines only at hyphens that the author typed, unless told otherwise.
_NEVER_HYPHENATES = re.compile("Microsoft|Word|Skia|WPS|LibreOffice|wkhtml")
_TABLE_HEAD = re.compile(r"^(\|.*)\n(\|(?: --- \|)+)$", re.M)
_PDFIUM = threading.RLock()
_FAULTS = {
    "scanned": "There is only a scan or picture on {pages}, and text recognition (OCR) is not available.",
    "garbled": "The fonts on {pages} do not say which characters they draw, so text there may be wrong or missing.",
    "unordered": "The layout of {pages} could not be analysed, so its tables and columns may be out of order.",
    "damaged": "The file is damaged: {pages} could not be read.",
}


def read_pdf(data: bytes) -> Parsed:
    # PDFium, and so liteparse, is not safe to use from two threads at once.
    with _PDFIUM, closing(_open(data)) as document:
        layout.check_page_count(len(document))
        properties = _properties(document)
        hyphenates = not _NEVER_HYPHENATES.search(properties.pop("producer", ""))
        pages = []
        faults: dict[str, list[int]] = {fault: [] for fault in _FAULTS}
        for number, page in _pages(data, len(document)):
            raw, exponents = _raw_text(document, number)
            mender = Mender(raw, [item.text for item in page.text_items] if page else [raw], hyphenates=hyphenates)
            text = page_text(page, mender) if page else layout.paragraph(mender.mend(mender.raw))
            pages.append((number, raise_exponents(text, raw, exponents)))
            if fault := _fault(page) if page else ("unordered" if raw.strip() else "damaged"):
                faults[fault].append(number)
        warnings = [_FAULTS[fault].format(pages=layout.name_pages(found)) for fault, found in faults.items() if found]
        attachments = _attachments(document, warnings)
    scanned = set(faults["scanned"])
    if scanned and not attachments and _has_only_stamps(pages, scanned):
        raise UnreadableError("The PDF is a scan with no text layer, and text recognition (OCR) is not available.")
    parsed = layout.paged(_with_continued_headers(pages))
    if parsed.text.startswith("Please wait...") and len(pages) == 1:
        raise UnreadableError("The PDF is a dynamic (XFA) form, which only Adobe's reader shows. Print it to PDF.")
    parsed.text = layout.join_blocks([parsed.text, *attachments])
    parsed.warnings = warnings
    return describe(parsed, properties)


def _pages(data: bytes, count: int) -> Iterator[tuple[int, ParsedPage | None]]:
    parser = LiteParse(
        ocr_enabled=False,
        quiet=True,
        max_pages=limits.MAX_PAGES + 1,
        continue_on_page_error=True,
        keep_headers_footers=True,
        preserve_very_small_text=True,
        extract_links=False,
        extract_blocks=True,
        extract_vector_graphics=True,
        extract_annotations=True,
        extract_form_fields=True,
        include_complexity=True,
    )
    done = 0
    with suppress(ParseError):
        for batch in parser.parse_batches(data, batch_size=50):
            pages = {page.page_num: page for page in batch.result.pages}
            yield from ((number, pages.get(number)) for number in range(batch.start_page, batch.end_page + 1))
            done = batch.end_page
    yield from ((number, None) for number in range(done + 1, count + 1))


def _fault(page: ParsedPage) -> str | None:
    facts = page.complexity
    assert facts
    length = len(squeeze(page.text))
    # liteparse judges by the share of vowels, which says nothing about a Chinese page with a few abbreviations.
    scrambled = facts.is_garbled and 2 * len(re.findall("[A-Za-z]", page.text)) > length
    if scrambled or len(_UNMAPPED.findall(page.text)) > max(10, length // 5):
        return "garbled"
    if length < _STAMP_CHARACTERS and (facts.full_page_image or facts.image_coverage > 0.5):
        return "scanned"
    drawn = facts.has_substantial_images or "vector-text" in facts.reasons
    return "scanned" if length < 10 and drawn else None


def _has_only_stamps(pages: list[tuple[int, str]], scanned: set[int]) -> bool:
    """Slides with a picture behind a few words also look scanned, but their words differ from page to page."""
    if any(text for number, text in pages if number not in scanned):
        return False
    stamps = {re.sub(r"\d", "", squeeze(text)) for _, text in pages} - {""}
    return not stamps or (
        len(stamps) == 1 and (len(pages) > 1 or bool(re.search("scan|扫描|^page$", min(stamps), re.I)))
    )


def _with_continued_headers(pages: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """A table that runs on from the page before, with no header of its own, is given that page's."""
    carried = ("", "")
    for number, text in pages:
        first = _TABLE_HEAD.search(text)
        if first and first.start() < 200 and not first[1].strip("| ") and first[2] == carried[1]:
            text = text[: first.start()] + carried[0] + text[first.end(1) :]
        heads = _TABLE_HEAD.findall(text)
        carried = heads[-1] if heads and "|" in text[-200:] else ("", "")
        yield number, text


def _open(data: bytes) -> Any:
    """liteparse gives no properties, attachments or untouched text, so the file is also opened directly."""
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.I):
            raise UnreadableError("The PDF is protected by a password. Save a copy without one.") from error
        raise UnreadableError("The PDF is damaged or incomplete, and cannot be opened.") from error


def _raw_text(document: Any, number: int) -> tuple[str, list[Exponent]]:
    try:
        with closing(document[number - 1]) as page:
            characters = page.get_textpage()
            raw = str(characters.get_text_range())
            return raw, find_exponents(characters, raw)
    except pypdfium2.PdfiumError:
        return "", []


def _properties(document: Any) -> dict[str, Any]:
    properties: dict[str, Any] = {}
    with suppress(UnicodeError):
        for key in ("Title", "Author", "Subject", "Keywords", "Producer"):
            properties[key.lower()] = document.get_metadata_value(key)
        for key, name in (("CreationDate", "created"), ("ModDate", "modified")):
            properties[name] = _iso_date(document.get_metadata_value(key))
    return properties


def _attachments(document: Any, warnings: list[str]) -> list[str]:
    texts = []
    for index in range(document.count_attachments()):
        try:
            attachment = document.get_attachment(index)
            texts.append(read_embedded(bytes(attachment.get_data()), attachment.get_name(), warnings))
        except pypdfium2.PdfiumError:
            warnings.append(f"Attachment {index + 1} is damaged and was not read.")
    return [text for text in texts if text]


def _iso_date(written: str) -> str | None:
    if not (match := _DATE.match(written)):
        return None
    year, month, day, hour, minute, second, utc, zone_hours, zone_minutes = match.groups()
    zone = utc or (f"{zone_hours}:{zone_minutes}" if zone_hours else "")
    return f"{year}-{month}-{day}" + (f"T{hour}:{minute}:{second}{zone}" if hour else "")

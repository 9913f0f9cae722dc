"""Plain text and Markdown, which keep their own words and layout."""

import re

from rag_ingest.parsing.decoding import decode
from rag_ingest.parsing.front_matter import split_front_matter
from rag_ingest.parsing.properties import leading_heading
from rag_ingest.parsing.result import Parsed

_INLINE_IMAGE = re.compile(r"data:image/[\w.+-]+;base64,[A-Za-z0-9+/=]+")


def read_text(data: bytes) -> Parsed:
    text, warnings = decode(data)
    return _with_front_matter(Parsed(text, is_markdown=False, warnings=warnings))


def read_other_text(data: bytes) -> Parsed:
    """Source code and settings, where a leading `---` block is content: YAML separates its documents that way."""
    text, warnings = decode(data)
    return Parsed(text, is_markdown=False, warnings=warnings)


def read_markdown(data: bytes) -> Parsed:
    text, warnings = decode(data)
    parsed = _with_front_matter(Parsed(without_image_data(text), warnings=warnings))
    parsed.title = parsed.title or leading_heading(parsed.text)
    return parsed


def without_image_data(markdown: str) -> str:
    return _INLINE_IMAGE.sub("", markdown)


def _with_front_matter(parsed: Parsed) -> Parsed:
    body, parsed.metadata, warnings = split_front_matter(parsed.text)
    parsed.warnings += warnings
    # A note that is all front matter has nothing else to be found by.
    if body and not body.isspace():
        parsed.text = body
    for key, value in parsed.metadata.items():
        if key.lower() == "title" and isinstance(value, str | int | float):
            parsed.title = str(parsed.metadata.pop(key))
            break
    return parsed

"""Compound files: the container of .doc, .xls and .ppt, and of any Office file with a password."""

import datetime
import io
from typing import Any

import olefile  # type: ignore[import-untyped]

from rag_ingest.parsing import doc, office, xls
from rag_ingest.parsing.decoding import decode
from rag_ingest.parsing.package import DAMAGED
from rag_ingest.parsing.properties import describe
from rag_ingest.parsing.read import parse_bytes
from rag_ingest.parsing.result import Parsed, UnreadableError

_PPT_OBJECT_RECORD = b"\x01\x00\xc3\x0f\x18\x00\x00\x00"
_SUMMARY = {2: "title", 3: "subject", 4: "author", 5: "keywords", 6: "description", 12: "created", 13: "modified"}


def read_compound(data: bytes) -> Parsed:
    buffer = io.BytesIO(data)
    try:
        container = olefile.OleFileIO(buffer)
    except (OSError, ValueError) as error:
        raise UnreadableError(DAMAGED) from error

    # Some programs leave out unused sectors at the end, which Office accepts and anydoc does not.
    padding = bytes(-len(data) % 512 + 512 * 128)

    def stream(name: str) -> bytes:
        return bytes(container.openstream(name).read()) if container.exists(name) else b""

    def with_streams(changed: dict[str, bytes]) -> bytes:
        for name, content in changed.items():
            if content != stream(name):
                container.write_stream(name, content)
        return buffer.getvalue() + padding

    if container.exists("EncryptedPackage"):
        raise UnreadableError(office.PASSWORD)
    if word := stream("WordDocument"):
        parsed = doc.read_doc(word, stream, with_streams)
    elif name := next((name for name in ("Workbook", "Book") if container.exists(name)), None):
        parsed = xls.read_xls(stream(name), lambda content: with_streams({name: content}))
    elif container.exists("PowerPoint Document"):
        parsed = Parsed(office.Writer(office.load(data + padding, "ppt")).markdown())
    elif inner := stream("Package") or stream("CONTENTS"):
        return parse_bytes(inner, "embedded")
    else:
        raise UnreadableError("Unsupported file type: it is not a Word, Excel or PowerPoint file.")
    has_objects = any(entry[0] == "ObjectPool" or entry[0].startswith("MBD") for entry in container.listdir())
    if has_objects or _PPT_OBJECT_RECORD in stream("PowerPoint Document"):
        parsed.warnings.append("Embedded objects, such as charts or equations, were not read from this old format.")
    title = parsed.title
    describe(parsed, _properties(container))
    parsed.title = parsed.title or title
    return parsed


def _properties(container: Any) -> dict[str, Any]:
    try:
        summary = container.getproperties("\x05SummaryInformation", convert_time=True)
        code_page = summary.get(1, 1252) & 0xFFFF
        found = {}
        for number, key in _SUMMARY.items():
            value = summary.get(number)
            if isinstance(value, bytes):
                value = decode(value, f"cp{code_page}")[0]
            elif isinstance(value, datetime.datetime):
                value = f"{value:%Y-%m-%dT%H:%M:%S}Z" if value.year > 1980 else None
            found[key] = value
    except (OSError, ValueError, TypeError, OverflowError, UnreadableError):
        return {}
    return found

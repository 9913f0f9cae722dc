"""ZIP containers (Office Open XML, OpenDocument, EPUB), opened within limits."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rag_ingest.parsing import limits
from rag_ingest.parsing.result import UnreadableError

DAMAGED = "The file is damaged or incomplete, and cannot be opened."

_PROPERTIES = {
    "title": "title",
    "creator": "author",
    "initial-creator": "author",
    "subject": "subject",
    "description": "description",
    "keywords": "keywords",
    "category": "category",
    "created": "created",
    "creation-date": "created",
    "modified": "modified",
}
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".emf", ".wmf", ".mp4", ".mov", ".wmv", ".mp3")


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Element, name: str) -> str:
    """By its local name, for the strict and the transitional forms of a format differ in their namespaces."""
    return next((value for key, value in element.attrib.items() if key.endswith("}" + name)), element.get(name, ""))


class Package:
    def __init__(self, data: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except (zipfile.BadZipFile, ValueError) as error:
            raise UnreadableError(DAMAGED) from error
        entries = self._zip.infolist()
        if len(entries) > limits.MAX_ARCHIVE_ENTRIES:
            raise UnreadableError(f"The file is too large: it has over {limits.MAX_ARCHIVE_ENTRIES:,} parts.")
        # zipfile never inflates an entry past its stated size, so the stated sizes bound the real ones.
        if sum(entry.file_size for entry in entries) > limits.MAX_UNPACKED_BYTES:
            raise UnreadableError(
                f"The file is too large: it unpacks to over {limits.MAX_UNPACKED_BYTES // limits.MIB} MiB. Split it."
            )
        if any(entry.flag_bits & 1 for entry in entries):
            raise UnreadableError("The file is protected by a password. Save a copy without one.")
        self._entries = {entry.filename.replace("\\", "/").lstrip("/").lower(): entry for entry in entries}

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._entries

    def kind(self) -> str | None:
        if "META-INF/container.xml" in self:
            return "epub"
        if "content.xml" in self and "mimetype" in self:
            return "opendocument"
        if not (main := self.main_part()):
            return None
        if main.endswith(".bin"):
            raise UnreadableError("Unsupported file type: it is a binary workbook (.xlsb). Save it as .xlsx.")
        kinds = {b"wordprocessingml": "docx", b"presentationml": "pptx", b"spreadsheetml": "xlsx"}
        with self.open(main) as stream:
            head = stream.read(16_384).replace(b"\0", b"")
        # The root's own namespace need not be the first declared, but only Word's parts declare Word's.
        return next((kind for mark, kind in kinds.items() if mark in head), None)

    def main_part(self) -> str | None:
        usual = ("word/document.xml", "xl/workbook.xml", "ppt/presentation.xml")
        return next(iter(self.related("", "officeDocument") or [part for part in usual if part in self]), None)

    def open(self, part: str) -> Any:
        if part not in self:
            raise UnreadableError(DAMAGED)
        return self._zip.open(self._entries[part.lower()])

    def read(self, part: str) -> bytes:
        try:
            with self.open(part) as stream:
                return bytes(stream.read())
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise UnreadableError(DAMAGED) from error

    def xml(self, part: str) -> Element:
        try:
            return ElementTree.fromstring(self.read(part))
        except ElementTree.ParseError as error:
            raise UnreadableError(DAMAGED) from error

    def relationships(self, part: str) -> Iterator[tuple[str, str, str]]:
        """The id, the last word of the type, and the target of each link from `part` to another part."""
        for link in self._links(part):
            if link.get("TargetMode") != "External":
                target = self.resolve(part, link.get("Target", ""))
                yield link.get("Id", ""), link.get("Type", "").rpartition("/")[2], target

    def addresses(self, part: str) -> dict[str, str]:
        return {link.get("Id", ""): link.get("Target", "") for link in self._links(part)}

    def _links(self, part: str) -> list[Element]:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        return list(self.xml(listing)) if listing in self else []

    def resolve(self, base: str, reference: str) -> str:
        target = posixpath.normpath(posixpath.join("/", posixpath.dirname(base), reference)).lstrip("/")
        return target if target in self else unquote(target)

    def related(self, part: str, *types: str) -> list[str]:
        targets = (target for _, kind, target in self.relationships(part) if kind in types and target in self)
        return list(dict.fromkeys(targets))

    def properties(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for part in ("docProps/core.xml", "meta.xml"):
            try:
                elements = list(self.xml(part).iter())
            except UnreadableError:
                continue
            for element in elements:
                if (key := _PROPERTIES.get(local_name(element))) and element.text:
                    found.setdefault(key, element.text)
        # These are the dates of python-docx's and python-pptx's template, not of the document.
        if found.get("created", "").startswith(("2013-12-23T23:15", "2013-01-27T09:14")):
            found = {key: value for key, value in found.items() if not value.startswith(("2013-12-23T", "2013-01-27T"))}
        return found

    def rewritten(self, edit: Callable[[str, bytes], bytes]) -> bytes:
        """A copy with every XML part passed through `edit`, and with pictures and films emptied to save memory."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as copy:
            for part, entry in self._entries.items():
                data = b"\0" if part.endswith(_MEDIA) else self.read(part)
                copy.writestr(entry.filename.replace("\\", "/"), edit(part, data) if part.endswith(".xml") else data)
        return buffer.getvalue()

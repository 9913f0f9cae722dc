"""EPUB books: the chapters, in reading order."""

from rag_ingest.parsing.layout import join_blocks
from rag_ingest.parsing.package import DAMAGED, Package, local_name
from rag_ingest.parsing.properties import describe
from rag_ingest.parsing.result import Parsed, UnreadableError
from rag_ingest.parsing.webpage import read_html

_PROPERTIES = {"title": "title", "creator": "author", "date": "date", "publisher": "publisher", "subject": "subject"}


def read_epub(data: bytes) -> Parsed:
    package = Package(data)
    root_file = package.xml("META-INF/container.xml").find(".//{*}rootfile")
    if root_file is None:
        raise UnreadableError(DAMAGED)
    index = root_file.get("full-path", "")
    book = package.xml(index)
    parts = {item.get("id"): package.resolve(index, item.get("href", "")) for item in book.iterfind(".//{*}item")}
    chapters = [parts.get(item.get("idref"), "") for item in book.iterfind(".//{*}itemref")]
    if "META-INF/encryption.xml" in package:
        references = package.xml("META-INF/encryption.xml").iterfind(".//{*}CipherReference")
        if {package.resolve("", reference.get("URI", "")) for reference in references} & set(chapters):
            raise UnreadableError("The book is encrypted (DRM). Add a copy without protection.")

    texts, warnings = [], []
    for chapter in dict.fromkeys(chapters):
        try:
            parsed = read_html(package.read(chapter))
        except UnreadableError:
            warnings.append(f"The book is damaged: chapter {chapter} could not be read.")
            continue
        texts.append(parsed.text)
        warnings += [f"Chapter {chapter}: {warning}" for warning in parsed.warnings]
    properties: dict[str, str] = {}
    for element in book.iterfind("{*}metadata//*"):
        if (key := _PROPERTIES.get(local_name(element))) and element.text:
            properties.setdefault(key, element.text)
    return describe(Parsed(join_blocks(texts), warnings=warnings), properties)

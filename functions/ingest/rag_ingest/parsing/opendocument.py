"""OpenDocument text, spreadsheets and presentations."""

import re

from rag_ingest.parsing import office
from rag_ingest.parsing.exponents import raise_in_xml
from rag_ingest.parsing.layout import join_blocks, running_text
from rag_ingest.parsing.package import Package
from rag_ingest.parsing.properties import describe
from rag_ingest.parsing.result import Parsed, UnreadableError
from rag_ingest.parsing.xls import write_sheets

_RAISING_STYLE = re.compile(
    rb'style:name="(\w+)"[^>]*>\s*<style:text-properties[^>]* style:text-position="(?:super|[1-9])'
)


def read_opendocument(data: bytes) -> Parsed:
    package = Package(data)
    if "META-INF/manifest.xml" in package and b"encryption-data" in package.read("META-INF/manifest.xml"):
        raise UnreadableError(office.PASSWORD)
    kind = package.read("mimetype")
    document = office.load(package.rewritten(_set_apart))
    text = write_sheets(document) if b"spreadsheet" in kind else office.Writer(document).markdown()
    if b".text" in kind and "styles.xml" in package:
        styles = package.xml("styles.xml")
        header, footer = (
            running_text("".join(line.itertext()) for line in styles.iterfind(f".//{{*}}{margin}//{{*}}p"))
            for margin in ("header", "footer")
        )
        text = join_blocks([header, text, footer])
    return describe(Parsed(text), package.properties())


def _set_apart(part: str, xml: bytes) -> bytes:
    """anydoc would run comments, frames, readings and exponents into the words beside them."""
    if part != "content.xml":
        return xml

    def comment(match: re.Match[bytes]) -> bytes:
        lines = re.findall(rb"<text:p[ >].*?</text:p>", match[0], re.S)
        return b" (Comment: %s) " % b" ".join(re.sub(rb"<[^>]*>", b"", line) for line in lines)

    xml = re.sub(rb"<office:annotation[ >].*?</office:annotation>", comment, xml, flags=re.S)
    xml = re.sub(rb"<(text:ruby-text|text:page-number)\b[^>]*>[^<]*</\1>", b"", xml)
    if raising := _RAISING_STYLE.findall(xml):
        xml = raise_in_xml(xml, re.compile(rb'<text:span text:style-name="(?:%s)"' % b"|".join(raising)))
    return re.sub(rb"<draw:(?:frame|custom-shape) ", rb"<text:s/>\g<0>", xml)

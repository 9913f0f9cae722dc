"""Rich Text Format, often met under the name .doc."""

import re

from rag_ingest.parsing import office
from rag_ingest.parsing.properties import describe
from rag_ingest.parsing.result import Parsed

_DELETED = re.compile(rb"(?<!\\)\{(?:\\[a-z]++-?\d*+|\s)*?\\deleted(?![a-z0])")
_MARGIN = re.compile(rb"(?<!\\)\{\\(?:header|footer)[lrf]?(?![a-z])")


def read_rtf(data: bytes) -> Parsed:
    # anydoc skips page headers and footers, but reads them once they are ordinary groups.
    data = _MARGIN.sub(b"{", data[data.index(b"{") :])
    if b"\\deleted" in data:
        # A group that starts with a star and an unknown word is skipped.
        data = _DELETED.sub(rb"{\\*\\skipped ", data)
    document = office.load(data, "rtf")
    return describe(Parsed(office.Writer(document).markdown()), {})

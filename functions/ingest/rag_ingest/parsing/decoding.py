"""Bytes to text."""

from rag_ingest.parsing.characters import clean
from rag_ingest.parsing.result import UnreadableError


def decode(data: bytes, declared: str | None = None) -> tuple[str, list[str]]:
    try:
        return clean(data.decode("utf-8-sig")), []
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        if best := from_bytes(data).best():
            return clean(str(best)), []
        raise UnreadableError("Unsupported file type: it is not text.") from None

"""Reading a file that the user names on the command line, however it was saved."""

from pathlib import Path

from rag_core.errors import InvalidInputError
from rag_ingest.parsing.decoding import decode
from rag_ingest.parsing.result import UnreadableError


def read_text(path: Path) -> str:
    try:
        text, _ = decode(path.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnreadableError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")

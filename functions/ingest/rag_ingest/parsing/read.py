"""Chooses the reader for a file, by its content first and its name second."""

from contextvars import ContextVar
from importlib import import_module
from pathlib import Path

from rag_ingest.parsing import limits
from rag_ingest.parsing.characters import clean, one_line
from rag_ingest.parsing.kinds import extension_of, kind_of, refuse_by_name
from rag_ingest.parsing.properties import json_safe
from rag_ingest.parsing.result import Parsed, UnreadableError

# Named rather than imported: each reader's libraries load with the first file that needs them.
_READERS = {
    "text": "plain:read_text",
    "other-text": "plain:read_other_text",
    "markdown": "plain:read_markdown",
    "json": "json_text:read_json",
    "notebook": "json_text:read_notebook",
    "csv": "delimited:read_csv",
    "tsv": "delimited:read_tsv",
    "html": "webpage:read_html",
    "mail": "mail:read_mail",
    "pdf": "pdf:read_pdf",
    "epub": "epub:read_epub",
    "docx": "docx:read_docx",
    "pptx": "pptx:read_pptx",
    "xlsx": "xlsx:read_xlsx",
    "xml-sheet": "xml_sheet:read_xml_sheet",
    "compound": "compound:read_compound",
    "opendocument": "opendocument:read_opendocument",
    "rtf": "rtf:read_rtf",
}

_depth: ContextVar[int] = ContextVar("depth", default=0)


def refuse_early(name: str, size: int) -> None:
    """Raises UnreadableError for a file that is not worth downloading."""
    refuse_by_name(name)
    _check_size(size)


def parse(path: Path, name: str) -> Parsed:
    """Reads the file at `path`, whose owner calls it `name`. Raises UnreadableError with the cause."""
    refuse_early(name, path.stat().st_size)
    return parse_bytes(path.read_bytes(), name)


def parse_bytes(data: bytes, name: str) -> Parsed:
    """As `parse`. Readers call it too, for the files inside a file."""
    refuse_early(name, len(data))
    if _depth.get() > limits.MAX_EMBEDDING_DEPTH:
        raise UnreadableError(f"Files are nested in one another more than {limits.MAX_EMBEDDING_DEPTH} deep.")
    token = _depth.set(_depth.get() + 1)
    try:
        module, function = _READERS[kind_of(data, extension_of(name))].split(":")
        reader = getattr(import_module(f"rag_ingest.parsing.{module}"), function)
        return _finish(reader(data))
    except (UnreadableError, ImportError):
        raise
    except MemoryError:
        raise UnreadableError("The file is too large to read in the memory available. Split it.") from None
    except RecursionError:
        raise UnreadableError("The file's content is nested too deeply.") from None
    except Exception as error:
        # Libraries meet damage with every kind of exception. Its text may quote the document, so it is left out.
        raise UnreadableError(f"The file is damaged or of an unusual kind ({type(error).__name__}).") from error
    finally:
        _depth.reset(token)


def _check_size(size: int) -> None:
    if size == 0:
        raise UnreadableError("The file is empty.")
    if size > limits.MAX_FILE_BYTES:
        raise UnreadableError(
            f"The file is too large: {size / limits.MIB:,.1f} MiB, "
            f"and the limit is {limits.MAX_FILE_BYTES // limits.MIB} MiB. Split it."
        )


def _finish(parsed: Parsed) -> Parsed:
    # Paged text was cleaned page by page, before its offsets were taken.
    if not parsed.page_starts:
        parsed.text = clean(parsed.text)
    if not parsed.text or parsed.text.isspace():
        raise UnreadableError(" ".join(["The file has no text.", *parsed.warnings]))
    if len(parsed.text) > limits.MAX_TEXT_CHARACTERS:
        raise UnreadableError(f"The file is too large: over {limits.MAX_TEXT_CHARACTERS:,} characters. Split it.")
    parsed.title = one_line(clean(parsed.title or ""))[:300] or None
    parsed.metadata = json_safe(parsed.metadata)
    parsed.warnings = list(dict.fromkeys(one_line(clean(warning)) for warning in parsed.warnings))
    return parsed

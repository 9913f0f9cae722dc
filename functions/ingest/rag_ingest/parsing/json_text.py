"""JSON, JSON Lines and Jupyter notebooks. A value is written with its path, so that any passage explains itself."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rag_ingest.parsing import limits
from rag_ingest.parsing.characters import clean, unfenced
from rag_ingest.parsing.decoding import decode
from rag_ingest.parsing.layout import fenced, join_blocks
from rag_ingest.parsing.plain import without_image_data
from rag_ingest.parsing.properties import leading_heading
from rag_ingest.parsing.result import Parsed, UnreadableError

# Objects become tuples of pairs, which keeps repeated keys; numbers stay as they were typed.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str, strict=False)
_BETWEEN = re.compile(r"[\s,]*")
_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.S)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[\]}])", re.S)


def read_json(data: bytes) -> Parsed:
    text, warnings = decode(data)
    try:
        return Parsed(_write(unfenced(text)), is_markdown=False, warnings=warnings)
    except json.JSONDecodeError as error:
        fault = f"The file is not valid JSON (line {error.lineno}: {error.msg}), so it was read as plain text."
    try:
        # As in settings files. Comments often say the most, so they are kept.
        comments = [match[0] for match in _COMMENT.finditer(text) if not match[1]]
        text = join_blocks([_write(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))), "\n".join(comments)])
    except json.JSONDecodeError:
        warnings.append(fault)
        text = re.sub(r"(?<!\\)\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text)
    return Parsed(text, is_markdown=False, warnings=warnings)


def _write(text: str) -> str:
    records = ("\n".join(_lines(record, "", 0)) for record in _records(text))
    return without_image_data(join_blocks(re.sub(r"\n{3,}", "\n\n", record).strip("\n") for record in records))


def _records(text: str) -> Iterator[Any]:
    """The items of a top-level array, or the values of JSON Lines, one at a time to save memory."""
    position, in_array = 0, False
    while (between := _BETWEEN.match(text, position)) and (position := between.end()) < len(text):
        if text[position] == ("]" if in_array else "["):
            position, in_array = position + 1, not in_array
        else:
            record, position = _DECODER.raw_decode(text, position)
            yield record
    if in_array:
        raise json.JSONDecodeError("The array is never closed", text, position)


def _lines(value: Any, path: str, depth: int) -> Iterator[str]:
    if depth > limits.MAX_NESTING:
        raise UnreadableError(f"The JSON is nested more than {limits.MAX_NESTING} levels deep.")
    if isinstance(value, tuple) and value:
        for key, item in value:
            yield from _lines(item, f"{path}.{key}" if path else key, depth + 1)
    elif isinstance(value, list) and any(isinstance(item, tuple | list) or len(str(item)) > 60 for item in value):
        for index, item in enumerate(value):
            yield ""
            yield from _lines(item, f"{path}[{index}]", depth + 1)
        yield ""
    else:
        items = value if isinstance(value, tuple | list) else [value]
        shown = ", ".join(item if isinstance(item, str) else json.dumps(item) for item in items)
        yield f"{path}: {shown}".rstrip() if path else shown


def read_notebook(data: bytes) -> Parsed:
    text, warnings = decode(data)
    try:
        notebook = json.loads(text)
        language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
        markdown = join_blocks(block for cell in notebook["cells"] for block in _cell_blocks(cell, language))
    except (ValueError, LookupError, AttributeError, TypeError):
        return read_json(data)
    return Parsed(without_image_data(markdown), title=leading_heading(markdown), warnings=warnings)


def _cell_blocks(cell: dict[str, Any], language: str) -> Iterator[str]:
    source = "".join(cell.get("source", ""))
    yield source.strip() if cell.get("cell_type") == "markdown" else fenced(source, language)
    for output in cell.get("outputs", []):
        shown = output.get("text") or output.get("data", {}).get("text/plain") or output.get("evalue", "")
        yield fenced(clean("".join(shown)))

"""Metadata from `<file>.metadata.json`: a flat object, or Amazon Bedrock's `metadataAttributes`."""

import json
from typing import Any

from rag_ingest.parsing import limits
from rag_ingest.parsing.decoding import decode
from rag_ingest.parsing.properties import json_safe
from rag_ingest.parsing.result import UnreadableError

_TYPED_FIELDS = {
    "STRING": "stringValue",
    "NUMBER": "numberValue",
    "BOOLEAN": "booleanValue",
    "STRING_LIST": "stringListValue",
}


def read_sidecar(data: bytes) -> tuple[dict[str, Any], list[str]]:
    """Returns the metadata and warnings. A broken sidecar gives no metadata and a warning that says why."""
    if len(data) > limits.MAX_SIDECAR_BYTES:
        return _ignored(f"it is larger than {limits.MAX_SIDECAR_BYTES // limits.MIB} MiB")
    try:
        text, notes = decode(data)
        fields = json_safe(json.loads(text, strict=False))
    except json.JSONDecodeError as error:
        return _ignored(f"it is not valid JSON (line {error.lineno}, column {error.colno}: {error.msg})")
    except RecursionError:
        return _ignored("it is nested too deeply")
    except (UnreadableError, ValueError):
        return _ignored("it is not JSON text")
    warnings = [f"In the metadata file: {note}" for note in notes]
    if not isinstance(fields, dict):
        return _ignored('it must be a JSON object, such as {"team": "HR"}')
    if "metadataAttributes" not in fields:
        return fields, warnings
    attributes = fields.pop("metadataAttributes")
    if not isinstance(attributes, dict):
        return _ignored("its metadataAttributes must be a JSON object")
    # Bedrock's instructions for splitting a CSV file are not metadata.
    fields.pop("documentStructureConfiguration", None)
    for name, attribute in attributes.items():
        try:
            fields[name] = _attribute_value(attribute)
        except KeyError:
            warnings.append(f"The metadata field {name[:80]!r} was ignored: it has no value of its stated type.")
    return fields, warnings


def _attribute_value(attribute: Any) -> Any:
    if not isinstance(attribute, dict) or "value" not in attribute:
        return attribute
    value = attribute["value"]
    if not isinstance(value, dict):
        return value
    stated = _TYPED_FIELDS.get(str(value.get("type")).upper())
    return value[stated or next((field for field in _TYPED_FIELDS.values() if field in value), "")]


def _ignored(cause: str) -> tuple[dict[str, Any], list[str]]:
    return {}, [f"The metadata file was ignored: {cause}."]

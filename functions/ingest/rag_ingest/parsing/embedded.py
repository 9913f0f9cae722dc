"""Files inside files: attachments and embedded objects."""

from rag_ingest.parsing.layout import fenced, heading, join_blocks, paragraph
from rag_ingest.parsing.read import parse_bytes
from rag_ingest.parsing.result import UnreadableError


def read_embedded(data: bytes, name: str, warnings: list[str], label: str = "Attachment") -> str:
    """The inner file as a section of the outer one. What cannot be read is named in `warnings`."""
    try:
        parsed = parse_bytes(data, name)
    except UnreadableError as error:
        warnings.append(f"{label} {name} was not read. {error}")
        return ""
    warnings.extend(f"{label} {name}: {warning}" for warning in parsed.warnings)
    if parsed.is_markdown:
        body = parsed.text.strip()
    else:
        body = fenced(parsed.text) if "```" in parsed.text else paragraph(parsed.text)
    return join_blocks([heading(1, f"{label}: {name}"), body])

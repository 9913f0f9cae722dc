"""What every reader returns or raises."""

from dataclasses import dataclass, field
from typing import Any


class UnreadableError(Exception):
    """The file itself is at fault, so trying again cannot help. The message names the cause for its owner."""


@dataclass
class Parsed:
    # With "\n" line ends. Citations are offsets into this, so it is what a reader is shown.
    text: str
    # Whether "#" headings, fences and pipe tables in the text are structure.
    is_markdown: bool = True
    # (offset in text, 1-based page or slide number), ascending; empty for formats without pages.
    page_starts: list[tuple[int, int]] = field(default_factory=list)
    title: str | None = None
    # JSON values from front matter and file properties, as found; the pipeline bounds and normalises them.
    metadata: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

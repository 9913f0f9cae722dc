"""Pieces of the Markdown that readers write."""

import re
from collections.abc import Iterable

from rag_ingest.parsing import limits
from rag_ingest.parsing.characters import clean, one_line
from rag_ingest.parsing.result import Parsed, UnreadableError

# What the chunker would take for a heading, a fence or a heading's underline.
_FALSE_STRUCTURE = re.compile(r"^( {0,3})(#{1,6}(?=\s|$)|```|~~~|=+$|--+$)", re.M)
_PAGE_NUMBER = re.compile(r"(?:page|of|[第共页頁]|\d{1,4}(?!\d)|[\W_])*", re.I)


def heading(level: int, text: str) -> str:
    text = one_line(text)
    return f"{'#' * min(max(level, 1), 6)} {text}" if text else ""


def paragraph(text: str) -> str:
    text = "\n".join(line.strip() for line in text.strip().split("\n"))
    return _FALSE_STRUCTURE.sub(r"\1\\\2", re.sub(r"\n{3,}", "\n\n", text))


def fenced(code: str, language: str = "") -> str:
    if not code.strip():
        return ""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return "\n".join([fence + language, code.strip("\n").rstrip(), fence])


def list_marker(style: str, number: int) -> str:
    if style == "bullet":
        return "-"
    label = str(number)
    if style.endswith("alpha") and number > 0:
        label = chr(ord("a") + (number - 1) % 26) * min((number + 25) // 26, 5)
    elif style.endswith("roman") and 0 < number < 40:
        label = "x" * (number // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
    return f"{label.upper() if style.startswith('upper') else label}."


def list_item(marker: str, body: str) -> str:
    # Headings and tables stay at the margin, where the chunker looks for them.
    if not body or body.startswith(("#", "|", "```")):
        return body
    first, *rest = body.split("\n")
    if "\n|" not in body and "\n```" not in body:
        rest = [line and " " * (len(marker) + 1) + line for line in rest]
    return "\n".join([f"{marker} {first}", *rest])


def quoted(body: str) -> str:
    if not body or re.search(r"^(#|\||```)", body, re.M):
        return body
    return "\n".join(f"> {line}".rstrip() for line in body.split("\n"))


def with_addresses(text: str, addresses: Iterable[str]) -> str:
    """Adds the addresses of the links in `text` after it, where they break no sentence."""
    if not text.strip():
        return text
    for address in addresses:
        match = re.fullmatch(r"(?:https?://|mailto:)(\S{1,300}?)/?", address)
        if match and match[1] not in text:
            text = f"{text.rstrip()} <{address}>"
    return text


def join_blocks(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block)


def check_page_count(count: int, unit: str = "pages") -> None:
    if count > limits.MAX_PAGES:
        raise UnreadableError(
            f"The file is too large: {count:,} {unit}, and the limit is {limits.MAX_PAGES:,}. Split it."
        )


def paged(pages: Iterable[tuple[int, str]]) -> Parsed:
    """Joins numbered pages, noting where each one that has text starts."""
    texts, starts, offset = [], [], 0
    for number, page in pages:
        if text := clean(page).strip():
            starts.append((offset, number))
            texts.append(text)
            offset += len(text) + 2
    return Parsed("\n\n".join(texts), page_starts=starts)


def name_pages(numbers: list[int], unit: str = "page") -> str:
    """Such as "page 2" or "pages 2-4, 9"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    named = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs[:30])
    return f"{unit}{'s' * (len(numbers) > 1)} {named}{' and more' * (len(runs) > 30)}"


def running_text(lines: Iterable[str]) -> str:
    """Page headers or footers: each once, and none that is only a page number."""
    unique = dict.fromkeys(map(one_line, lines))
    return join_blocks(paragraph(line) for line in unique if not _PAGE_NUMBER.fullmatch(line))

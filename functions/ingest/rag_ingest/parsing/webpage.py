"""HTML, parsed as a browser parses it."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from rag_ingest.parsing import limits, tables
from rag_ingest.parsing.characters import UNSPACED, clean, one_line
from rag_ingest.parsing.decoding import decode
from rag_ingest.parsing.exponents import raised
from rag_ingest.parsing.layout import fenced, heading, join_blocks, list_item, list_marker, paragraph, quoted
from rag_ingest.parsing.properties import describe
from rag_ingest.parsing.result import Parsed

_CHARSET = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?\s*([\w-]+)""", re.I)
# XHTML may write <script/>, which to an HTML parser opens a script that runs to the end of the file.
_SELF_CLOSED = re.compile(r"<(script|title|style|textarea|iframe|a|div|span|p|h[1-6]|td|th|pre)(\s[^<>]*)?/>", re.I)
_UNSEEN = re.compile("script|style|template|head|title|rt|rp|iframe|datalist|annotation(-xml)?|xml|-comment")
_BLOCK = re.compile(
    "address|article|aside|body|caption|center|dd|details|dialog|div|dl|dt|fieldset|figcaption|figure|footer|form"
    "|header|hr|legend|li|main|nav|p|section|summary|td|th|tr"
)
_SHOWN_APART = re.compile(r"display\s*:\s*(?:block|flex|grid|table-cell|none)", re.I)
_LIST_STYLES = {"a": "lower_alpha", "A": "upper_alpha", "i": "lower_roman", "I": "upper_roman"}
_MATH_JOINTS = {"mfrac": "/", "msup": "^"}
_SET_APART = {"button", "label", "option", "select", "textarea", "text", "tspan"}
_WRAPPED_IN_WORD = re.compile(f"(?<=[{UNSPACED}])[ \t]*\n[ \t\n]*(?=[{UNSPACED}])")
_META = {
    "author": "author",
    "description": "description",
    "keywords": "keywords",
    "date": "date",
    "dc.date": "date",
    "dc.creator": "author",
    "article:published_time": "date",
    "article:modified_time": "modified",
}


def read_html(data: bytes) -> Parsed:
    declared = _CHARSET.search(data[:8192])
    text, warnings = decode(data, declared[1].decode() if declared else None)
    parsed = from_html(text)
    parsed.warnings += warnings
    if len(parsed.text) < 200 and re.search(r"<frameset|id=.?(root|app)\b|enable javascript", text, re.I):
        parsed.warnings.append("The page's content seems to be loaded by scripts or frames. Print it to PDF instead.")
    return parsed


def from_html(html: str) -> Parsed:
    tree = LexborHTMLParser(_SELF_CLOSED.sub(r"<\1\2></\1>", html))
    properties = {}
    for meta in tree.css("meta[content]"):
        name = (meta.attributes.get("name") or meta.attributes.get("property") or "").lower()
        if name in _META:
            properties[_META[name]] = meta.attributes["content"]
    if title := tree.css_first("head title"):
        properties["title"] = title.text()
    return describe(Parsed(join_blocks(_blocks(tree.body, 0)) if tree.body else ""), properties)


def _blocks(node: LexborNode, depth: int) -> list[str]:
    writer = _Writer()
    writer.children(node, depth)
    writer.end_paragraph()
    return [block for block in writer.blocks if block]


def _inline(node: LexborNode, depth: int) -> str:
    text = join_blocks(_blocks(node, depth))
    return one_line(re.sub(r"^(#+ |```.*|\|( --- \|)+$|\\(?=[#`~=-]))", "", text, flags=re.M))


class _Writer:
    def __init__(self) -> None:
        self.blocks: list[str] = []
        self._pieces: list[str] = []

    def end_paragraph(self) -> None:
        if self._pieces:
            self.blocks.append(paragraph(re.sub(" {2,}", " ", "".join(self._pieces))))
            self._pieces = []

    def children(self, parent: LexborNode, depth: int) -> None:
        if depth > limits.MAX_NESTING:
            # Old pages get this deep by never closing a tag. The words are kept, without their layout.
            parent.strip_tags(["script", "style"])
            self._pieces.append(one_line(clean(parent.text(separator=" "))))
            return
        for node in parent.iter(include_text=True):
            tag = node.tag or "-comment"
            if tag == "-text":
                text = _WRAPPED_IN_WORD.sub("", clean(node.text_content or "")).replace("\xad", "")
                self._pieces.append(re.sub(r"[ \t\n\xa0]+", " ", text))
            elif _UNSEEN.fullmatch(tag):
                continue
            elif _BLOCK.fullmatch(tag):
                self.end_paragraph()
                self.children(node, depth + 1)
                self.end_paragraph()
            elif (blocks := _structure(node, tag, depth + 2)) is not None:
                self.end_paragraph()
                self.blocks += blocks
            elif (text_of_tag := self._inline_text(node, tag, depth + 2)) is not None:
                self._pieces.append(text_of_tag)
            else:
                self.children(node, depth + 1)

    def _inline_text(self, node: LexborNode, tag: str, depth: int) -> str | None:
        if tag == "br":
            return "\n"
        if tag == "img":
            return f" {one_line(node.attributes.get('alt') or '')} "
        if tag == "input":
            return _input_text(node)
        if tag in _SET_APART:
            return f" {_inline(node, depth)} "
        style = node.attributes.get("style") or ""
        if (tag in ("del", "s", "strike") or "line-through" in style) and (text := _inline(node, depth)):
            return f" ~~{text}~~ "
        if tag == "span" and _SHOWN_APART.search(style) and not node.css_first("div, p, table, pre, ul, ol"):
            return f" {_inline(node, depth)} "
        if tag in _MATH_JOINTS and depth < limits.MAX_NESTING:
            texts = (self._inline_text(part, part.tag or "", depth + 2) or _inline(part, depth) for part in node.iter())
            parts = map(str.strip, texts)
            return f" {_MATH_JOINTS[tag].join(part if part.isalnum() else f'({part})' for part in parts)} "
        if tag == "sup" and self._pieces and self._pieces[-1][-1:].isdigit():
            return raised(_inline(node, depth))
        if tag in ("a", "span") and not self._pieces and node.text().strip() in ("#", "¶"):
            return ""
        if tag == "a" and (before := node.prev) and before.tag == "a":
            self._pieces.append(" ")
        return None


def _input_text(node: LexborNode) -> str:
    kind = (node.attributes.get("type") or "text").lower()
    if kind in ("checkbox", "radio"):
        return "☑ " if "checked" in node.attributes else "☐ "
    return "" if kind in ("hidden", "password") else f" {node.attributes.get('value') or ''} "


def _structure(node: LexborNode, tag: str, depth: int) -> list[str] | None:
    if re.fullmatch("h[1-6]", tag):
        return [heading(int(tag[1]), _inline(node, depth).strip("¶\u200b "))]
    if tag == "pre":
        return [_code(node)]
    if tag in ("ul", "ol"):
        return [_list(node, depth)]
    if tag == "blockquote":
        return [quoted(join_blocks(_blocks(node, depth)))]
    return _table(node, depth) if tag == "table" else None


def _code(node: LexborNode) -> str:
    language = re.search(r"\blang(?:uage)?-([\w+#]+)", (node.html or "")[:300])
    for line_break in node.css("br"):
        line_break.replace_with("\n")
    for line in node.css("div, li"):
        if not line.text().endswith("\n"):
            line.insert_after("\n")
    return fenced(node.text(), language[1] if language else "")


def _list(node: LexborNode, depth: int) -> str:
    step = -1 if "reversed" in node.attributes else 1
    number = _number(node, "start", 1 if step > 0 else sum(child.tag == "li" for child in node.iter()))
    style = _LIST_STYLES.get(node.attributes.get("type") or "", "decimal") if node.tag == "ol" else "bullet"
    items = []
    for child in node.iter(include_text=True):
        if child.tag == "li":
            number = _number(child, "value", number)
            blocks = _blocks(child, depth)
            apart = any(block.startswith(("#", "|", "```")) for block in blocks)
            item = list_item(list_marker(style, number), ("\n\n" if apart else "\n").join(blocks))
            items.append(f"\n{item}\n" if apart else item)
            number += step
        elif child.tag == "-text":
            items.append(one_line(child.text_content or ""))
        elif child.tag and not _UNSEEN.fullmatch(child.tag):
            items.append("\n".join(_structure(child, child.tag, depth + 2) or _blocks(child, depth)))
    return "\n".join(item for item in items if item).strip("\n")


def _number(node: LexborNode, attribute: str, default: int) -> int:
    match = re.match(r"\s*([0-9]{1,6})", node.attributes.get(attribute) or "")
    return int(match[1]) if match else default


def _rows(table: LexborNode) -> Iterator[LexborNode]:
    for section in table.iter():
        yield from (row for row in section.iter() if row.tag == "tr")


def _table(node: LexborNode, depth: int) -> list[str]:
    rows = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in _rows(node)]
    marked = next((index for index, row in enumerate(rows) if any(cell.tag == "td" for cell in row)), len(rows))
    lays_out_page = not marked and node.css_first("td table, td h1, td h2, td h3, td pre") is not None
    if lays_out_page or len(rows) < 2 or max(map(len, rows)) < 2 or node.attributes.get("role") == "presentation":
        return _blocks(node, depth)
    grid: list[tables.Row] = [[] for _ in rows]
    taken: set[tuple[int, int]] = set()
    spans = []
    for top, row in enumerate(rows):
        for cell in row:
            while (top, len(grid[top])) in taken:
                grid[top].append("")
            left = len(grid[top])
            height = min(_number(cell, "rowspan", 1) or len(rows), len(rows) - top)
            width = min(_number(cell, "colspan", 1) or 1, 100)
            grid[top].append(_inline(cell, depth))
            if height * width > 1:
                spans.append((top, left, height, width))
                taken.update((top + down, left + across) for down in range(height) for across in range(width))
    for span in spans:
        tables.merge(grid, *span)
    captions = [paragraph(_inline(child, depth)) for child in node.iter() if child.tag == "caption"]
    return [*captions, tables.table(grid, marked)]

"""Titles and metadata, kept only where they say something."""

import datetime
import math
import re
from collections.abc import Mapping
from typing import Any

from rag_ingest.parsing.characters import clean, one_line
from rag_ingest.parsing.result import Parsed

_JUNK_TITLE = re.compile(
    r"microsoft (office )?(word|powerpoint|excel) - .*"
    r"|.*\.(docx?|pptx?|xlsx?|pdf|rtf|txt|dvi|tex|indd|qxd|odt|html?|wps|cdr|ai|tmp)"
    r"|(powerpoint|wps)[ -](presentation|präsentation|演示文稿|演示|簡報|プレゼンテーション)|présentation powerpoint"
    r"|\(?(untitled|unknown|unspecified|anonymous|none|null|no title|title|no slide title)\)?( document)?[ -]?\d*"
    r"|(word )?(document|presentation|slide|book|workbook|sheet|幻灯片|投影片|演示文稿|文档|工作簿) ?\d*"
    r"|无标题(文档)?|未命名|标题|about:blank|[a-z]:\\.*|[\W_]*",
    re.I,
)
_JUNK_VALUE = re.compile(
    r"\(?(unknown|unspecified|anonymous|none|null|admin|administrator|user|owner|author|windows user"
    r"|microsoft office user|windows 用户|微软用户|microsoft office 用户|作者|openpyxl|python-docx|apache poi"
    r"|generated (by|using) .*)\)?|[\W_]*",
    re.I,
)
_LEADING_HEADING = re.compile(r"\s*(?:<!--.*?-->\s*)*(?:#[ \t]+([^\n]+)|([^\n]+)\n={3,}[ \t]*(?:\n|$))", re.S)


def real_title(value: object) -> str | None:
    """The value, unless it is what a program fills in when the author gives no title."""
    title = one_line(clean(value)) if isinstance(value, str) else ""
    return None if _JUNK_TITLE.fullmatch(title) else title


def leading_heading(markdown: str) -> str | None:
    match = _LEADING_HEADING.match(markdown[:2000])
    if not match:
        return None
    heading = re.sub(r"\s+#+\s*$|\s*\{#[\w-]+\}\s*$", "", match[1] or match[2])
    heading = re.sub(r"!\[[^\]]*\]\([^)]*\)", "", heading)
    heading = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", heading)
    return one_line(re.sub(r"\*\*|`", "", heading)) or None


def describe(parsed: Parsed, properties: Mapping[str, Any]) -> Parsed:
    """Gives `parsed` its title and metadata from a file's own properties."""
    parsed.title = real_title(properties.get("title")) or leading_heading(parsed.text)
    for key, value in properties.items():
        if isinstance(value, str):
            value = one_line(clean(value))
        if key != "title" and value not in (None, []) and not _JUNK_VALUE.fullmatch(str(value)):
            parsed.metadata[key] = value
    if isinstance(keywords := parsed.metadata.get("keywords"), str):
        parsed.metadata["keywords"] = [word.strip() for word in re.split("[,;，；、]", keywords) if word.strip()]
    return parsed


def json_safe(value: Any) -> Any:
    if isinstance(value, dict):
        return {clean(str(key)): json_safe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(item) for item in value]
    if isinstance(value, datetime.date):
        return value.isoformat()
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return clean(str(value))

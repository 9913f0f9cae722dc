"""The server's causes and warnings, on the Chinese page."""

import ast
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import rag_ingest
from tests.parsing.samples import SCAN, lines, pdf

pytestmark = pytest.mark.browser

# For logs and programmers: no page shows them.
NEVER_SHOWN = ("The parser ", "A parser pool ", "Another worker ")


def sentences_in(folder):
    """Each text that reads as a sentence and is no docstring, with 7 in place of its fields."""
    for path in folder.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        passed_over = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        passed_over |= {id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
        for node in nodes:
            if isinstance(node, ast.JoinedStr | ast.Constant) and id(node) not in passed_over:
                parts = node.values if isinstance(node, ast.JoinedStr) else [node]
                text = "".join(str(part.value) if isinstance(part, ast.Constant) else "7" for part in parts)
                if re.fullmatch(r"[A-Z7][\w']* .* .*\.", text) and not text.startswith(NEVER_SHOWN):
                    yield text.replace("{pages}", "pages 2-4, 9")


def test_all_that_ingestion_can_say_of_a_file_has_a_translation(new_tab, key):
    sentences = sorted(set(sentences_in(Path(rag_ingest.__file__).parent)))
    assert len(sentences) > 50
    translate = "async (texts) => texts.map((await import('/static/base/causes.js')).cause)"
    translated = new_tab(key, locale="zh-CN").visit().page.evaluate(translate, sentences)
    assert [text for text in translated if re.search("[a-z]{2,} [a-z]{2,} ", text)] == []


def test_a_failure_and_a_warning_are_shown_in_chinese(new_tab, key, stack, library):
    mail = 'Subject: x\nContent-Type: image/png; name="<b>$&.png"\n\nnot text'
    stack.ingest(
        {f"{library}/a.pdf": pdf(lines("Some words"), SCAN), f"{library}/b.zip": "x", f"{library}/c.eml": mail}
    )
    tab = new_tab(key, locale="zh-CN").visit(f"#/documents/{library}")
    expect(tab.documents.locator(".problem")).to_have_text(
        [
            "第 2 页只有扫描件或图片，而本系统不提供文字识别（OCR）。",
            "不支持 .zip 文件：它是压缩包，请解压后再添加。",
            "附件 <b>$&.png 未读取。不支持 .png 文件：它是图片，而本系统不提供文字识别（OCR）。",
        ]
    )

"""A question and its labels, from a JSON object or a row of a table."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from rag_core.errors import InvalidInputError
from rag_core.filters import filter_clauses
from rag_core.text import comparable, well_formed

MAX_QUESTION_CHARS = 8_000

_SPELLINGS = {
    "question": "question questions query 问题 問題 提问 题目",
    "id": "id questionid qid 编号 編號 序号 序號 问题编号",
    "answers": "answers answer expectedanswer expectedanswers groundtruth 答案 标准答案 標準答案 参考答案 參考答案",
    "evidence": "evidence sources source documents document 证据 證據 来源 來源 出处 依据 文档 文件 相关文档 来源文档",
    "type": "type questiontype category 类型 類型 类别 类別 分类 题型 问题类型",
    "library_ids": "libraryids libraryid libraries library 知识库 知識庫 文档库",
    "filters": "filters filter 筛选 篩選 筛选条件 过滤 过滤条件",
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings.split()}
# An answer may well hold a semicolon; a document's name hardly does.
_LIST_SEPARATORS = {"answers": "[|｜\n]", "evidence": "[|｜\n;；]", "library_ids": "[|｜\n;；]"}
_UNANSWERABLE = {"unanswerable", "无法回答", "無法回答", "不可回答", "无答案", "無答案"}


class Question(BaseModel):
    id: str
    question: str
    # Any one is right.
    answers: list[str] = []
    # All are needed.
    evidence: list[str] = []
    type: str = ""
    library_ids: list[str] = []
    filters: dict[str, Any] = {}

    @property
    def is_unanswerable(self) -> bool:
        return not self.evidence and comparable(self.type).rstrip(".。") in _UNANSWERABLE


def field_named(name: str) -> str | None:
    """Case, spacing, a remark in brackets and a number (`Answer 2`) make no difference."""
    return _FIELDS.get(re.sub(r"\(.*\)|[\W_\d]", "", comparable(name)))


def question_from(record: Iterable[tuple[str, object]], default_id: str, *, is_row: bool) -> Question:
    """Fields of other names are passed over. Only in a row does one text hold several values."""
    fields: dict[str, Any] = {}
    for name, value in record:
        if not (field := field_named(name)) or value is None or (isinstance(value, str) and not value.strip()):
            continue
        if field in _LIST_SEPARATORS:
            values = _split(value, field) if is_row and isinstance(value, str) else value
            texts = [_text(one, field) for one in (values if isinstance(values, list) else [values])]
            fields[field] = list(dict.fromkeys([*fields.get(field, []), *filter(None, texts)]))
            continue
        read = _filters(value) if field == "filters" else _text(value, field)
        if fields.setdefault(field, read) != read:
            raise InvalidInputError(f"{field} is given twice, the second time as {name!r}")
    if not comparable(fields.get("question", "")):
        raise InvalidInputError("there is no question")
    if len(fields["question"]) > MAX_QUESTION_CHARS:
        raise InvalidInputError(f"a question has at most {MAX_QUESTION_CHARS:,} characters")
    return Question(**{"id": default_id} | fields)


def _text(value: object, field: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InvalidInputError(f"{field}: expected text, not {str(value)[:40]}")
    return well_formed(str(value)).strip()


def _split(cell: str, field: str) -> object:
    if (cell := cell.strip()).startswith("[") and cell.endswith("]"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        # As pandas writes a list.
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(cell)
        if re.match(r"\[\s*[\"'“‘]", cell):
            raise InvalidInputError(f'{field}: {cell[:40]} is not a list such as ["a", "b"]')
    return re.split(_LIST_SEPARATORS[field], cell)


def _filters(value: object) -> dict[str, Any]:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, dict):
        raise InvalidInputError('filters: expected a JSON object such as {"team": "HR"}')
    filter_clauses(value)
    return value

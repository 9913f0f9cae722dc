import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag_cli.evaluation.question_file import read_questions
from rag_core.errors import InvalidInputError

RECORDS = [
    {"question": "住宿每晚多少钱，一线城市？", "answers": ["600 元", "六百元"], "evidence": ["差旅.md", "b.md"]},
    {"question": 'Is "leave" paid, and for how long?', "answers": ["25"], "evidence": ["leave.md"]},
]


def table(separator=",", header=("question", "answers", "evidence"), join="|".join):
    out = io.StringIO()
    rows = [[record["question"], join(record["answers"]), join(record["evidence"])] for record in RECORDS]
    csv.writer(out, delimiter=separator).writerows([header, *rows])
    return out.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("questions") / "questions.txt"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_questions(path, **options)

    return read


SAVED = {
    "jsonl": "\n\n".join(json.dumps(record) for record in RECORDS),
    "array": json.dumps(RECORDS, indent=2, ensure_ascii=False).encode("utf-8-sig"),
    "wrapped": json.dumps({"questions": RECORDS}),
    "fenced": f"```json\n{json.dumps(RECORDS)}\n```\n",
    "csv": table(),
    "excel-unicode-text": table("\t").encode("utf-16"),
    "semicolons": "sep=;\n" + table(";", (" Question ", "ANSWER", "Evidence (file)")),
    "chinese": ("问题\n\n" + table(header=("问题", "参考答案", "来源")) + ",,\n").encode("gbk"),
    "json-cells": table(join=json.dumps),
    "pandas-cells": table(join=repr),
    "lines-in-cells": table(join="\n".join),
    "two-files-joined": table().replace('"Is', 'question,answers,evidence\n"Is'),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_reads_alike(read, form):
    assert [question.model_dump(include=set(RECORDS[0])) for question in read(SAVED[form])] == RECORDS


def test_a_plain_list_keeps_its_commas(read):
    assert [question.question for question in read('Question\nRedis, or not?\n"a, b"\n')] == ["Redis, or not?", "a, b"]


def test_optional_fields_and_numbered_columns(read):
    warnings = []
    text = 'ID,question,Answer 1,Answer 2,library,filters,anwser\n007,Q,a;b,c,hr,"{""year"": 2025}",x\n'
    [question] = read(text, warn=warnings.append)
    assert (question.id, question.answers, question.library_ids) == ("007", ["a;b", "c"], ["hr"])
    assert question.filters == {"year": 2025}
    assert "not used: 'anwser'" in warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"question": "a"}\n\n{"question": "b\n{"question": "c"}', "line 3: not valid JSON"),
        ('[\n{"question": "a"},\n{"answers": ["b"]}\n]', "line 3: there is no question"),
        ('[\n{"question": "a"},', "line 2: the list is never closed"),
        ('[{"question": "a"}]\n[{"question": "b"}]', "more after the list"),
        ('{"id": 1, "question": "a"}\n{"id": "1", "question": "b"}', "line 2: the id '1' is also on line 1"),
        ('{"question": "a", "evidence": [{"key": "b"}]}', "line 1: evidence: expected text"),
        ('{"question": "a", "filters": {"year": {"from": 1}}}', "line 1: filters.year"),
        ('Title\nquestion,answers\n"a\nb",c\nd, e,f\n', "line 5: there are more cells than headings"),
        ('question,answers\n"a,b\nc,d\n', "line 2: a quotation mark is never closed"),
        ("prompt,answers\na,b\n", "a column named `question`"),
        ("question,answers\n", "holds no questions"),
        ("", "holds no questions"),
        (b"PK\x03\x04", "Save the sheet as CSV"),
    ],
)
def test_bad_input_is_named(read, content, message):
    with pytest.raises(InvalidInputError, match=message):
        read(content)


@settings(max_examples=60)
@given(
    st.lists(st.text('ab问,;|\t"\n[{ ', max_size=12).map(lambda text: f"x{text}?"), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_table(read, texts, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([["question", "type"], *([text, "t"] for text in texts)])
    assert [question.question for question in read(out.getvalue())] == texts

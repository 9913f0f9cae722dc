import json
from pathlib import Path

import pytest

from rag_cli.evaluation.advice import recommend
from rag_cli.evaluation.comparison import compare
from rag_cli.evaluation.evidence import DocumentNames, resolve_evidence
from rag_cli.evaluation.matching import answer_matches
from rag_cli.evaluation.question_file import read_questions
from rag_cli.evaluation.questions import Question
from rag_cli.evaluation.results import Outcome, Results, Source, Variant, load_results
from rag_cli.evaluation.scoring import as_json, score_answer, score_search, summaries
from rag_core.documents import document_id
from rag_core.errors import InvalidInputError

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("answer", "expected", "matches"),
    [
        ("It was **John  Lennon**'s wife [1].", "john lennon", True),
        ("Beatles, of course", "The Beatles", True),
        ("Beyoncé", "Beyonce", True),
        ("Plan B", "Plan A", False),
        ("a party", "art", False),
        ("125 or 2.5 or 25.5 or -25", "25", False),
        ("20-25 days.", "25", True),
        ("$5,000.00", "5000", True),
        ("It is unknown [2].", "2", False),
        ("Amazon S3", "3", False),
        ("C#", "C++", False),
        ("No, it does not.", "No", True),
        ("There is no information.", "No", False),
        ("每晚６００元。", "600 元", True),
        ("每晚1600元", "600元", False),
        ("每年600万", "600", False),
        ("使用Lua脚本", "lua", True),
        ("来自一种天生的普适的语法", "“天生的”、普适的语法。", True),
        ("需要十三天", "三天", False),
        ("不可以报销", "可以", False),
        ("但是文档没有说", "是", False),
        ("是的，可以。", "是", True),
        ("anything", "?", False),
    ],
)
def test_answer_match(answer, expected, matches):
    assert answer_matches(answer, ["something else", expected]) is matches


KEYS = ["hr/2025/Leave.md", "hr/faq.md", "it/faq.md", "it/v1.2.pdf", "it/café.txt"]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("it/faq.md", ["it/faq.md"]),
        ("2025/leave.md", KEYS[:1]),
        ("LEAVE", KEYS[:1]),
        (r"C:\docs\hr\2025\Leave.md", KEYS[:1]),
        (document_id(KEYS[0]), KEYS[:1]),
        ("v1.2", ["it/v1.2.pdf"]),
        ("cafe\u0301.txt", ["it/café.txt"]),
        ("faq.md", KEYS[1:3]),
        ("eave.md", []),
        ("sales/faq.md", []),
    ],
)
def test_names_of_evidence(name, keys):
    assert DocumentNames(KEYS).keys_for(name) == keys


def test_unclear_evidence_is_warned_about_unless_the_library_settles_it():
    questions = [
        Question(id="a", question="?", evidence=["faq", "gone.md"]),
        Question(id="b", question="?", evidence=["faq", "it/faq.md"], library_ids=["it"]),
    ]
    resolved, (several, none) = resolve_evidence(questions, KEYS)
    assert resolved == {"a": [KEYS[1:3], []], "b": [["it/faq.md"]]}
    assert "'faq' names 2 documents" in several
    assert "'gone.md' names no indexed document" in none


def test_the_example_questions_name_the_example_documents():
    folder = EXAMPLES / "documents"
    keys = [path.relative_to(folder).as_posix() for path in folder.rglob("*.*")]
    resolved, warnings = resolve_evidence(read_questions(EXAMPLES / "questions.jsonl", pytest.fail), keys)
    assert (len(resolved), warnings) == (18, [])


def test_ranks_count_passages():
    scores = score_search([["a"], ["b", "c"]], ["x", "a", "a", "c"], [1, 3, 4])
    assert [scores[name] for name in ("recall@1", "recall@3", "recall@4", "mrr")] == [0, 0.5, 1, 0.5]
    assert (scores["all_evidence@3"], scores["all_evidence@4"]) == (0, 1)


def test_an_unanswerable_question_is_scored_on_abstaining_alone():
    question = Question(id="q", question="?", answers=["Insufficient information."], type="Unanswerable.")
    outcome = Outcome(question_id="q", variant="auto", answer="The documents do not say.")
    assert score_answer(question, [], outcome) == {"abstained": 1, "overall": 1}
    for change in ({"sources": [Source(n=1, key="a", text="")]}, {"error_code": "deadline"}):
        assert score_answer(question, [], outcome.model_copy(update=change)) == {"abstained": 0, "overall": 0}


def results(count, **right):
    """Each mode is right on its first so many questions, and costs twice the one before."""
    return Results(
        variants=[Variant(mode=mode) for mode in right],
        questions=[Question(id=str(n), question=f"Q{n}", answers=["right"]) for n in range(count)],
        outcomes=[
            Outcome(
                question_id=str(n),
                variant=mode,
                answer="right" if n < right[mode] else "wrong",
                usage={"input_tokens": 100 * 2**at},
                total_ms=n + 1,
            )
            for at, mode in enumerate(right)
            for n in range(count)
        ],
    )


def test_a_failed_run_is_a_miss_but_not_a_fast_one():
    run = results(21, auto=21)
    run.outcomes[-1].error_code, run.outcomes[-1].total_ms = "model_failed", 0
    metrics = summaries(run)["auto"].metrics
    assert metrics["answer_match"] == pytest.approx(20 / 21)
    assert (metrics["total_ms_median"], metrics["total_ms_p95"]) == (10.5, 19)


@pytest.mark.parametrize(
    ("run", "words", "is_small"),
    [
        (results(10, standard=5, agent=8), ["No clear winner", "could be chance (p = 0.25)", "2.0× the tokens"], True),
        (results(10, standard=8, agent=8), ["Use standard"], True),
        (results(60, standard=30, agent=45), ["Use agent", "better on 15 questions and worse on 0"], False),
        (results(60, standard=30, auto=44, agent=45), ["No clear winner", "Take auto"], False),
        (results(60, standard=0, agent=0), ["No recommendation"], False),
    ],
)
def test_the_recommendation_claims_no_more_than_the_sample_shows(run, words, is_small):
    advice = " ".join(recommend(run))
    assert [word for word in words if word not in advice] == []
    assert ("small sample" in advice) is is_small


def test_a_comparison_uses_shared_questions_only():
    before, after = results(6, auto=2), results(5, auto=4)
    after.outcomes[0].answer = "wrong"
    after.questions[4].answers = ["wrong"]
    comparison = compare(before, after)
    [change] = comparison.changes
    assert ["Answer match", "50.0%", "75.0%", "+25.0 points"] in change.deltas.rows
    assert [row[:2] for row in change.moved.rows] == [["worse", "0"], ["better", "2"], ["better", "3"]]
    assert comparison.notes[0].startswith("A: left out 2 questions")


def test_saved_results_load_unless_they_are_newer_or_cut_short(tmp_path):
    path, run = tmp_path / "run.json", results(2, auto=1)
    path.write_text(text := as_json(run))
    assert load_results(path) == run
    for bad, message in ((json.dumps(json.loads(text) | {"format_version": 2}), "has format 2"), (text[:-9], "whole")):
        path.write_text(bad)
        with pytest.raises(InvalidInputError, match=message):
            load_results(path)

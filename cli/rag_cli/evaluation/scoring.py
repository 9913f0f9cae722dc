"""Scores of single runs, and their summary. Nothing here talks to a stack."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from rag_cli.evaluation.matching import answer_matches
from rag_cli.evaluation.questions import Question
from rag_cli.evaluation.results import Outcome, Results

Needed = Sequence[Sequence[str]]
# A metric that does not apply to a question is absent.
Scores = dict[str, float]


@dataclass(frozen=True)
class Scored:
    question: Question
    outcome: Outcome
    scores: Scores


@dataclass(frozen=True)
class Summary:
    runs: int
    metrics: Scores
    # How many runs each share was taken over.
    counts: dict[str, int]
    stop_reasons: dict[str, int]
    errors: dict[str, int]
    warned: int


def evidence_recall(needed: Needed, retrieved: Iterable[str]) -> float:
    keys = set(retrieved)
    return fmean(not keys.isdisjoint(choices) for choices in needed)


def reciprocal_rank(needed: Needed, retrieved: Iterable[str]) -> float:
    wanted = {key for choices in needed for key in choices}
    return next((1 / rank for rank, key in enumerate(retrieved, 1) if key in wanted), 0)


def score_search(needed: Needed, retrieved: Sequence[str], ks: Sequence[int]) -> Scores:
    if not needed:
        return {}
    recalls = {f"recall@{k}": evidence_recall(needed, retrieved[:k]) for k in ks}
    complete = {f"all_evidence@{k}": float(recalls[f"recall@{k}"] == 1) for k in ks}
    rank = reciprocal_rank(needed, retrieved[: max(ks)])
    return recalls | complete | {"mrr": rank, "overall": fmean([*recalls.values(), rank])}


def score_answer(question: Question, needed: Needed, outcome: Outcome) -> Scores:
    scores: Scores = {}
    matches = answer_matches(outcome.answer, question.answers)
    if needed:
        scores["evidence_recall"] = evidence_recall(needed, outcome.retrieved)
        scores["all_evidence"] = float(scores["evidence_recall"] == 1)
    if question.is_unanswerable:
        scores["abstained"] = float(matches or not outcome.sources)
    else:
        scores["cited"] = float(bool(outcome.sources))
        if question.answers:
            scores["answer_match"] = float(matches)
    if parts := [scores[name] for name in ("evidence_recall", "answer_match", "abstained") if name in scores]:
        scores["overall"] = fmean(parts)
    return dict.fromkeys(scores, 0.0) if outcome.error_code else scores


def score(results: Results) -> dict[str, list[Scored]]:
    """By variant, in the questions' order. After an interruption, only the questions that every variant finished."""
    outcomes = {(outcome.variant, outcome.question_id): outcome for outcome in results.outcomes}
    scored: dict[str, list[Scored]] = {variant.name: [] for variant in results.variants}
    for question in results.questions:
        if any((name, question.id) not in outcomes for name in scored):
            continue
        needed = results.evidence_keys.get(question.id, [])
        for name, runs in scored.items():
            outcome = outcomes[name, question.id]
            if results.ks:
                scores = score_search(needed, outcome.retrieved, results.ks)
            else:
                scores = score_answer(question, needed, outcome)
            runs.append(Scored(question, outcome, scores))
    return scored


def summarise(runs: Sequence[Scored]) -> Summary:
    counts = Counter(name for run in runs for name in run.scores)
    metrics = {name: fmean(run.scores[name] for run in runs if name in run.scores) for name in counts}
    outcomes = [run.outcome for run in runs]
    if usages := [outcome.usage for outcome in outcomes if outcome.usage]:
        for name in ("model_calls", "searches", "input_tokens", "output_tokens"):
            metrics[name] = fmean(usage.get(name, 0) for usage in usages)
        metrics["tokens"] = metrics["input_tokens"] + metrics["output_tokens"]
    # Failing at once is not being fast.
    finished = [outcome for outcome in outcomes if not outcome.error_code]
    for name in ("first_token_ms", "total_ms"):
        if times := sorted(time for outcome in finished if (time := getattr(outcome, name)) is not None):
            metrics[f"{name}_median"] = median(times)
            metrics[f"{name}_p95"] = times[math.ceil(0.95 * len(times)) - 1]
    return Summary(
        runs=len(runs),
        metrics=metrics,
        counts=dict(counts),
        stop_reasons=dict(Counter(outcome.stop_reason for outcome in outcomes if outcome.stop_reason)),
        errors=dict(Counter(outcome.error_code for outcome in outcomes if outcome.error_code)),
        warned=sum(bool(outcome.warnings) for outcome in outcomes),
    )


def summaries(results: Results) -> dict[str, Summary]:
    return {name: summarise(runs) for name, runs in score(results).items()}


def by_type(runs: Sequence[Scored]) -> dict[str, Summary]:
    types = sorted({run.question.type for run in runs})
    return {type: summarise([run for run in runs if run.question.type == type]) for type in types}


def as_json(results: Results) -> str:
    """The results, with their scores added for other programs."""
    scored, stored = score(results), results.model_dump()
    scores = {(name, run.question.id): run.scores for name, runs in scored.items() for run in runs}
    for outcome in stored["outcomes"]:
        outcome["scores"] = scores.get((outcome["variant"], outcome["question_id"]))
    summary: dict[str, Any] = {
        name: vars(summarise(runs)) | {"by_type": {type: vars(part) for type, part in by_type(runs).items()}}
        for name, runs in scored.items()
    }
    return json.dumps(stored | {"summary": summary}, ensure_ascii=False, indent=1) + "\n"

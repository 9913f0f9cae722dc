"""What the scores allow one to say, and what a reader should know before believing them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rag_cli.evaluation.results import Results
from rag_cli.evaluation.scoring import Scored, Summary, score, summarise

SMALL_SAMPLE = 50
_SIGNIFICANT = 0.05
_OFTEN = 0.2


@dataclass(frozen=True)
class Contest:
    """Two runs of the same questions: the pairs in which the second did better, and worse."""

    better: list[tuple[Scored, Scored]]
    worse: list[tuple[Scored, Scored]]

    @classmethod
    def of(cls, first: Sequence[Scored], second: Sequence[Scored]) -> "Contest":
        pairs = zip(first, second, strict=True)
        gains = [(b.scores.get("overall", 0) - a.scores.get("overall", 0), (a, b)) for a, b in pairs]
        return cls([pair for gain, pair in gains if gain > 1e-9], [pair for gain, pair in gains if gain < -1e-9])

    @property
    def p(self) -> float:
        """The two-sided sign test."""
        fewer, count = min(len(self.better), len(self.worse)), len(self.better) + len(self.worse)
        ways: int = 2**count
        return min(1.0, 2 * sum(math.comb(count, n) for n in range(fewer + 1)) / ways)

    @property
    def is_clear_gain(self) -> bool:
        return self.p < _SIGNIFICANT and len(self.better) > len(self.worse)

    def __str__(self) -> str:
        if not (self.better or self.worse):
            return "the same on every question"
        chance = "unlikely to be chance" if self.p < _SIGNIFICANT else "which could be chance"
        p = "p < 0.01" if self.p < 0.01 else f"p = {self.p:.2f}"
        return f"better on {counted(len(self.better), 'question')} and worse on {len(self.worse)}, {chance} ({p})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def recommend(results: Results) -> list[str]:
    scored = score(results)
    totals = {name: summarise(runs) for name, runs in scored.items()}
    if not (labelled := next(iter(totals.values())).counts.get("overall", 0)):
        return ["No recommendation: no finished question has labels to score it by."]
    advice = [] if results.ks else _choose(scored, totals)
    if labelled < SMALL_SAMPLE:
        # Half of Wilson's 95% interval, where it is widest.
        margin = 98 / math.sqrt(labelled + 1.96**2)
        advice.append(
            f"This is a small sample: with {counted(labelled, 'labelled question')}, a share may be off by "
            f"{margin:.0f} points either way. Use {SMALL_SAMPLE} or more before you rely on it."
        )
    return advice


def _choose(scored: dict[str, list[Scored]], totals: dict[str, Summary]) -> list[str]:
    tokens = {name: total.metrics.get("tokens", math.inf) for name, total in totals.items()}
    by_cost = sorted(totals, key=tokens.__getitem__)
    best = max(by_cost, key=lambda name: round(totals[name].metrics["overall"], 9))
    top = totals[best]
    if not top.metrics["overall"]:
        return ["No recommendation: nothing scored above zero. Check the errors and the labels."]
    cheaper = {name: Contest.of(scored[name], scored[best]) for name in by_cost[: by_cost.index(best)]}
    if len(totals) == 1:
        advice = [f"Only {best} was run, so there is nothing to choose between."]
    elif not cheaper:
        advice = [f"Use {best}: on these questions nothing scored higher or used fewer tokens."]
    else:
        close = [name for name, contest in cheaper.items() if not contest.is_clear_gain]
        rival = close[0] if close else max(cheaper, key=lambda name: totals[name].metrics["overall"])
        facts = f"{best} scored highest. Against {rival} it was {cheaper[rival]}{_price(top, totals[rival])}."
        if close:
            advice = [f"No clear winner. {facts} Take {rival} if cost matters most, or add questions to settle it."]
        else:
            advice = [f"Use {best}, if the cost suits you. {facts}"]
    if (cut := top.stop_reasons.get("max_tool_calls", 0)) >= _OFTEN * top.runs:
        advice.append(f"{best} used up its tool calls in {cut} of {top.runs} runs, so try a higher --max-tool-calls.")
    return advice


def _price(dear: Summary, cheap: Summary) -> str:
    ratios = [
        f"{dear.metrics[name] / cheap.metrics[name]:.1f}× the {label}"
        for name, label in (("tokens", "tokens"), ("total_ms_median", "time"))
        if name in dear.metrics and cheap.metrics.get(name)
    ]
    return f", for {' and '.join(ratios)}" if ratios else ""


def cautions(results: Results) -> list[str]:
    notes, outcomes = [], results.outcomes
    if results.interrupted:
        shared = len(next(iter(score(results).values())))
        notes.append(
            f"Interrupted after {counted(len(outcomes), 'run')}. The scores cover the {shared} of "
            f"{len(results.questions)} questions that every column finished."
        )
    for code in dict.fromkeys(outcome.error_code for outcome in outcomes if outcome.error_code):
        failed = [outcome for outcome in outcomes if outcome.error_code == code]
        notes.append(
            f"{counted(len(failed), 'run')} failed with {code} and scored zero. "
            f"The first was {failed[0].question_id} in {failed[0].variant}: {failed[0].error}"
        )
    if warned := [outcome for outcome in outcomes if outcome.warnings]:
        notes.append(
            f"Search fell short in {counted(len(warned), 'run')}, so the scores may not be those of a healthy stack. "
            f"The first was {warned[0].question_id}: {warned[0].warnings[0]}"
        )
    if any(outcome.usage and outcome.usage.get("tokens_estimated") for outcome in outcomes):
        notes.append("Some token counts are estimates, since the provider gave none.")
    return notes + results.warnings

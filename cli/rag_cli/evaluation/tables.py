"""Summaries as rows of text, the same for the terminal and the report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rag_cli.evaluation.scoring import Summary

_SHARES = {
    "evidence_recall": "Evidence recall",
    "all_evidence": "All evidence found",
    "answer_match": "Answer match",
    "cited": "Cited",
    "abstained": "Abstained when unanswerable",
}
_COSTS = {
    "model_calls": "Model calls",
    "searches": "Searches",
    "input_tokens": "Input tokens",
    "output_tokens": "Output tokens",
    "tokens": "Tokens",
    "first_token_ms_median": "First token, median",
    "first_token_ms_p95": "First token, p95",
    "total_ms_median": "Total time, median",
    "total_ms_p95": "Total time, p95",
}
_LABELS = _SHARES | _COSTS | {"mrr": "MRR", "overall": "Overall score"}
NOTHING = "–"


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[str]]


def label(metric: str) -> str:
    return _LABELS.get(metric) or metric.replace("_", " ").capitalize()


def is_cost(metric: str) -> bool:
    return metric in _COSTS


def shown(metric: str, value: float | None, sign: str = "") -> str:
    """With `sign` "+", as a difference."""
    if value is None:
        return NOTHING
    if "_ms" in metric:
        return f"{value:{sign}z,.0f} ms" if abs(value) < 999.5 else f"{value / 1_000:{sign},.1f} s"
    if is_cost(metric):
        return f"{value:{sign}z,.{0 if 'tokens' in metric else 1}f}"
    if metric in ("mrr", "overall"):
        return f"{value:{sign}z.3f}"
    return f"{100 * value:{sign}z.1f}{' points' if sign else '%'}"


def metrics_of(summaries: Iterable[Summary]) -> list[str]:
    """Those that were measured, in the order in which they are shown."""
    present = dict.fromkeys(name for summary in summaries for name in summary.metrics)
    order = [*_SHARES, *(name for name in present if "@" in name), "mrr", "overall", *_COSTS]
    return [name for name in order if name in present and name != "tokens"]


def summary_table(summaries: Mapping[str, Summary]) -> Table:
    columns, rows = list(summaries.values()), []
    for metric in metrics_of(columns):
        over = f" (n={columns[0].counts[metric]})" if metric in columns[0].counts else ""
        rows.append([label(metric) + over, *(shown(metric, column.metrics.get(metric)) for column in columns)])
    for reason in sorted({reason for column in columns for reason in column.stop_reasons}):
        rows.append([f"Ended: {reason}", *(str(column.stop_reasons.get(reason, 0)) for column in columns)])
    rows.append(["Search warnings", *(str(column.warned) for column in columns)])
    rows.append(["Failed", *(str(sum(column.errors.values())) for column in columns)])
    return Table([f"Questions: {columns[0].runs}", *summaries], rows)

"""The HTML report: one file, with no script and no request to anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rag_cli.evaluation.advice import cautions, counted, recommend
from rag_cli.evaluation.comparison import Comparison
from rag_cli.evaluation.results import SEARCH, Results
from rag_cli.evaluation.scoring import Scored, Summary, by_type, score, summarise
from rag_cli.evaluation.tables import Table, is_cost, label, metrics_of, shown, summary_table

_CHARTED = ("evidence_recall", "all_evidence", "answer_match", "cited")
_CHARTED_COSTS = ("model_calls", "tokens", "first_token_ms_median", "total_ms_median")


@dataclass(frozen=True)
class _Bar:
    name: str
    # Of the chart's width.
    length: float
    text: str
    colour: int


def results_html(results: Results) -> str:
    scored = score(results)
    totals = {name: summarise(runs) for name, runs in scored.items()}
    return _render(
        "results.html",
        results=results,
        advice=recommend(results),
        notes=cautions(results),
        summary=summary_table(totals),
        charts=_search_charts(totals[SEARCH], results.ks) if results.ks else _mode_charts(totals),
        types=_type_table(scored),
        questions=list(zip(*scored.values(), strict=True)),
    )


def comparison_html(comparison: Comparison, names: Sequence[str]) -> str:
    return _render("comparison.html", comparison=comparison, names=names)


def _render(template: str, **values: Any) -> str:
    pages = Environment(
        loader=PackageLoader("rag_cli.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals.update(shown=shown, counted=counted)
    return pages.get_template(template).render(values)


def _mode_charts(totals: Mapping[str, Summary]) -> dict[str, list[_Bar]]:
    charts = {}
    for metric in (*_CHARTED, *_CHARTED_COSTS):
        values = {name: total.metrics.get(metric) for name, total in totals.items()}
        if measured := [value for value in values.values() if value is not None]:
            full = (max(measured) or 1) if is_cost(metric) else 1
            charts[label(metric)] = [
                _Bar(name, (value or 0) / full, shown(metric, value), colour)
                for colour, (name, value) in enumerate(values.items())
            ]
    return charts


def _search_charts(total: Summary, ks: Sequence[int]) -> dict[str, list[_Bar]]:
    def bar(metric: str, k: int) -> _Bar:
        value = total.metrics.get(f"{metric}@{k}")
        return _Bar(f"top {k}", value or 0, shown(metric, value), 0)

    return {label(metric): [bar(metric, k) for k in ks] for metric in ("recall", "all_evidence")}


def _type_table(scored: Mapping[str, Sequence[Scored]]) -> Table | None:
    parts = {name: by_type(runs) for name, runs in scored.items()}
    types = next(iter(parts.values()))
    if not any(types):
        return None
    metrics = [name for name in metrics_of(types.values()) if not is_cost(name) and "evidence@" not in name]
    metrics += [name for name in ("tokens", "total_ms_median") if any(name in part.metrics for part in types.values())]
    rows = [
        [
            "" if at else f"{type or 'no type'}\u00a0({types[type].runs})",
            name,
            *(shown(metric, part[type].metrics.get(metric)) for metric in metrics),
        ]
        for type in types
        for at, (name, part) in enumerate(parts.items())
    ]
    return Table(["Type", "Mode", *map(label, metrics)], rows)

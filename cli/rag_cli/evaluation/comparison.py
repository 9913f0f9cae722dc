"""Two evaluations, on the questions that they share."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rag_cli.evaluation.advice import Contest, cautions, counted
from rag_cli.evaluation.results import Results
from rag_cli.evaluation.scoring import Scored, score, summarise
from rag_cli.evaluation.tables import Table, label, metrics_of, shown
from rag_core.errors import InvalidInputError


@dataclass(frozen=True)
class Change:
    """One variant of A beside one of B."""

    name: str
    deltas: Table
    contest: Contest
    moved: Table


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    settings: Table
    notes: list[str]


def compare(a: Results, b: Results) -> Comparison:
    if bool(a.ks) != bool(b.ks):
        raise InvalidInputError("One run is --retrieval-only and the other is not, so they share no metric.")
    if a.ks:
        ks = sorted(k for k in {*a.ks, *b.ks} if k <= min(max(a.ks), max(b.ks)))
        a, b = a.model_copy(update={"ks": ks}), b.model_copy(update={"ks": ks})
    first, second = score(a), score(b)
    pairs = _paired_variants(a, b)
    shared = [_shared(first[one], second[other]) for one, other in pairs]
    if not (count := len(shared[0][0])):
        raise InvalidInputError("The runs share no question with the same text and labels.")
    notes = []
    for side, results, scored, used in (("A", a, first, 0), ("B", b, second, 1)):
        if left := len(scored[pairs[0][used]]) - count:
            notes.append(f"{side}: left out {counted(left, 'question')} that the other run lacks or labels otherwise.")
        if alone := [name for name in scored if name not in {pair[used] for pair in pairs}]:
            notes.append(f"{side}: left out {', '.join(alone)}, which the other run lacks.")
        notes += [f"{side}: {note}" for note in cautions(results)]
    if any("top-n" not in results.settings for results in (a, b)):
        notes.append("A run made with --url records few settings, so others may differ too.")
    changes = [
        _change(one if one == other else f"{one} → {other}", *runs)
        for (one, other), runs in zip(pairs, shared, strict=True)
    ]
    return Comparison(changes, _settings(a, b), notes)


def _paired_variants(a: Results, b: Results) -> list[tuple[str, str]]:
    """By name; failing that, a mode that each ran once; failing that, the only variant of each."""
    pairs = []
    for variant in a.variants:
        ours, theirs = ([one for one in side.variants if one.mode == variant.mode] for side in (a, b))
        if variant in theirs:
            pairs.append((variant.name, variant.name))
        elif len(ours) == len(theirs) == 1:
            pairs.append((variant.name, theirs[0].name))
    if not pairs and len(a.variants) == len(b.variants) == 1:
        return [(a.variants[0].name, b.variants[0].name)]
    if not pairs:
        raise InvalidInputError("The runs have no mode and --max-tool-calls in common.")
    return pairs


def _shared(first: Sequence[Scored], second: Sequence[Scored]) -> tuple[list[Scored], list[Scored]]:
    # Not by id, which shifts when a line is added.
    def identity(run: Scored) -> str:
        asked = run.question
        labels = sorted(asked.answers), sorted(asked.evidence), asked.is_unanswerable
        return json.dumps([asked.question, labels, sorted(asked.library_ids), asked.filters], sort_keys=True)

    waiting = defaultdict(list)
    for run in second:
        waiting[identity(run)].append(run)
    pairs = [(run, twins.pop(0)) for run in first if (twins := waiting[identity(run)])]
    return [one for one, _ in pairs], [other for _, other in pairs]


def _change(name: str, first: list[Scored], second: list[Scored]) -> Change:
    before, after = summarise(first), summarise(second)
    rows = []
    for metric in metrics_of([before, after]):
        old, new = before.metrics.get(metric), after.metrics.get(metric)
        delta = None if old is None or new is None else new - old
        rows.append([label(metric), shown(metric, old), shown(metric, new), shown(metric, delta, "+")])
    failed, failing = sum(before.errors.values()), sum(after.errors.values())
    rows.append(["Failed", str(failed), str(failing), f"{failing - failed:+}"])
    contest = Contest.of(first, second)
    moved = [
        [way, b.question.id, _brief(b.question.question), *(shown("overall", run.scores["overall"]) for run in (a, b))]
        for way, pairs in (("worse", contest.worse), ("better", contest.better))
        for a, b in pairs
    ]
    deltas = Table([f"{name}, {counted(len(first), 'shared question')}", "A", "B", "Change"], rows)
    return Change(name, deltas, contest, Table(["In B", "Id", "Question", "A", "B"], moved))


def _settings(a: Results, b: Results) -> Table:
    first, second = ({"documents": run.documents, "concurrency": run.concurrency} | run.settings for run in (a, b))
    differing = [name for name in first if name in second and first[name] != second[name]]
    return Table(["Differs", "A", "B"], [[name, _brief(first[name]), _brief(second[name])] for name in differing])


def _brief(value: object) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= 70 else f"{text[:45]}…{text[-24:]}"

"""An evaluation as the terminal shows it, and the files that it leaves."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from rag_cli.api_client import Api
from rag_cli.evaluation.advice import cautions, counted, recommend
from rag_cli.evaluation.comparison import Comparison
from rag_cli.evaluation.results import Outcome, Results
from rag_cli.evaluation.running import Runner
from rag_cli.evaluation.scoring import summaries
from rag_cli.evaluation.tables import summary_table
from rag_cli.terminal import progress_bar, show, show_table, warn
from rag_core.errors import InvalidInputError


def run_with_progress(api: Api, results: Results, concurrency: int) -> None:
    total = len(results.questions) * len(results.variants)
    warn(f"Asking {counted(len(results.questions), 'question')} in {', '.join(v.name for v in results.variants)}.")
    with progress_bar() as progress:
        task = progress.add_task("Asking", total=total)

        def advance(outcome: Outcome) -> None:
            progress.update(task, advance=1, description="Asking")
            done = int(progress.tasks[0].completed)
            if outcome.error_code:
                warn(f"{outcome.question_id} failed in {outcome.variant}: {outcome.error}")
            # A log has no bar.
            if not sys.stderr.isatty() and done * 10 // total > (done - 1) * 10 // total:
                warn(f"{done} of {total} runs done.")

        def wait(seconds: float) -> None:
            progress.update(task, description="Waiting for the rate limit")
            if not sys.stderr.isatty():
                warn(f"Waiting {seconds} s for the rate limit.")

        Runner(api, results, concurrency, advance, wait).run()


def show_results(results: Results) -> None:
    table = summary_table(summaries(results))
    show_table(table.headers, table.rows)
    for paragraph in [*cautions(results), *recommend(results)]:
        show(f"\n{paragraph}")


def show_comparison(comparison: Comparison, names: Sequence[str]) -> None:
    show(f"A: {names[0]}\nB: {names[1]}")
    if comparison.settings.rows:
        show()
        show_table(comparison.settings.headers, comparison.settings.rows)
    for change in comparison.changes:
        show()
        show_table(change.deltas.headers, change.deltas.rows)
        show(f"\nB was {change.contest}.")
        if change.moved.rows:
            show_table(change.moved.headers, change.moved.rows)
    for note in comparison.notes:
        show(f"\n{note}")


def require_writable(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Found out now, not when the model has been paid."""
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken:
            raise InvalidInputError(f"{path} is named twice, and would be overwritten.")
        taken.add(path.resolve())
        if path.is_dir():
            raise InvalidInputError(f"Cannot write {path}: it is a folder.")
        if not path.parent.is_dir():
            raise InvalidInputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InvalidInputError(f"Cannot write {path}: permission denied.")


def write(path: Path, text: str) -> bool:
    """A failure is reported, not raised, so that the scores are still shown."""
    try:
        path.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        warn(f"Error: cannot write {path}: {error.strerror}.")
        return False
    warn(f"Wrote {path}.")
    return True

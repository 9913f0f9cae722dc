"""`agentic-rag reindex`"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from rag_cli.target import DataDirOption, StackOption, open_target
from rag_cli.terminal import progress_bar, show, warn
from rag_core.records import Document


def reindex(
    everything: Annotated[bool, typer.Option("--all", help="Read every file again, even the unchanged.")] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the work. Ctrl-C is safe: run it again to go on.")] = True,
    data_dir: DataDirOption = None,
    stack: StackOption = None,
) -> None:
    """Repair drift between bucket, catalog and index, and move to a changed embedding model. Search goes on."""
    from rag_cli import repair

    services = open_target(data_dir, stack).services
    with indexing_progress() as progress:
        result = repair.reindex(services, everything=everything, wait=wait, progress=progress)
    show(
        f"{result.queued} documents {'looked at again' if wait else 'queued'} ({result.rebuilt} rebuilt); "
        f"{result.orphans} leftover versions removed."
    )
    if result.moving_to:
        model = f"{result.moving_to.model.name} ({result.moving_to.dimensions} dimensions)"
        show(f"Search now uses {model}." if result.moved else f"Run `reindex` again later to switch to {model}.")
    report_failures(result.failed)


@contextmanager
def indexing_progress() -> Iterator[Callable[[int, int, str | None], None]]:
    causes: set[str] = set()
    with progress_bar() as bar:
        task = bar.add_task("Indexing", total=None)

        def update(done: int, total: int, cause: str | None) -> None:
            bar.update(task, completed=done, total=total)
            if cause and cause not in causes:
                causes.add(cause)
                warn(f"Retrying: {cause}")

        yield update


def report_failures(failed: Sequence[Document]) -> None:
    for document in failed:
        warn(f"Failed: {document.key}: {document.error}")
    if failed:
        raise typer.Exit(1)

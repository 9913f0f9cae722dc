"""`agentic-rag sync`"""

from pathlib import Path
from typing import Annotated

import typer

from rag_cli import folder as folders
from rag_cli.commands.reindex import indexing_progress, report_failures
from rag_cli.target import DataDirOption, StackOption, open_target
from rag_cli.terminal import progress_bar, show, warn
from rag_core.documents import check_library_name, document_key


def sync(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Each subfolder is a library.")],
    library: Annotated[str | None, typer.Option(help="Put all of DIR in this one library.")] = None,
    delete: Annotated[
        bool, typer.Option("--delete", help="Delete from the bucket (or --library) whatever DIR does not hold.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until the changes are searchable.")] = False,
    data_dir: DataDirOption = None,
    stack: StackOption = None,
) -> None:
    """Upload the files of a folder that are new or changed."""
    if library is not None:
        check_library_name(library)
    services = open_target(data_dir, stack).services
    # So that an earlier failure is not taken for this upload's.
    before = {document.key: document for document in services.catalog.all_documents()} if wait else {}
    with progress_bar() as bar:
        task = bar.add_task("Uploading", total=None)
        result = folders.sync(
            services,
            folder.expanduser(),
            prefix=f"{library}/" if library else "",
            delete=delete,
            dry_run=dry_run,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
    for verb, keys in (("upload", result.uploaded), ("delete", result.deleted)):
        for key in keys:
            show(f"{'would ' if dry_run else ''}{verb} {key}")
    for key, problem in result.problems.items():
        warn(f"Skipped {key}: {problem}.")
    summary = f"{len(result.uploaded)} uploaded, {result.unchanged} unchanged, {len(result.deleted)} deleted"
    show(f"Dry run, nothing was changed. It would end with {summary}." if dry_run else f"{summary}.")
    if result.extra:
        show(f"{len(result.extra)} files are in the bucket only; --delete removes them.")
    if wait and not dry_run:
        from rag_cli.repair import wait_for

        changed = set(filter(None, map(document_key, result.uploaded + result.deleted)))
        with indexing_progress() as progress:
            failed = wait_for(services, sorted(changed), progress, before)
        report_failures(failed)
    if result.problems:
        raise typer.Exit(1)

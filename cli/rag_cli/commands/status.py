"""`agentic-rag status`"""

import json
from collections import Counter
from typing import Annotated, Any

import typer

from rag_cli.folder import bucket_etags
from rag_cli.target import DataDirOption, StackOption, Target, open_target
from rag_cli.terminal import show, show_table
from rag_core.documents import document_key, library_of

_STATUSES = ("ready", "processing", "waiting", "failed", "skipped")


def status(
    library: Annotated[str | None, typer.Option(help="Only this library.")] = None,
    every: Annotated[bool, typer.Option("--all", help="List every file, not only those that need a look.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every file as JSON.")] = False,
    data_dir: DataDirOption = None,
    stack: StackOption = None,
) -> None:
    """Show what is indexed, and what was skipped or failed and why."""
    files = [file for file in _files(open_target(data_dir, stack)) if library in (None, file["library_id"])]
    if as_json:
        print(json.dumps({"documents": files}, ensure_ascii=False, indent=2))
        return
    if not files:
        show("There are no documents. Add some with `agentic-rag sync DIR`.")
        return
    counts: dict[str, Counter[str]] = {}
    for file in files:
        counts.setdefault(file["library_id"], Counter()).update({file["status"]: 1, "chunks": file["chunks"]})
    columns = (*_STATUSES, "chunks")
    rows = [(name, *(counts[name][column] for column in columns)) for name in sorted(counts)]
    show_table(("Library", *map(str.capitalize, columns)), rows)
    if listed := [file for file in files if every or file["status"] != "ready" or file["warnings"]]:
        show()
        notes = [(f["status"], f["key"], " ".join(filter(None, [f["error"], *f["warnings"]]))) for f in listed]
        show_table(("Status", "File", "Note"), notes)


def _files(target: Target) -> list[dict[str, Any]]:
    from rag_cli import drift

    services = target.services
    objects = bucket_etags(services)
    stored, state = drift.stored_documents(objects), services.catalog.index_state()
    files: dict[str, dict[str, Any]] = {}
    for document in services.catalog.all_documents():
        if summary := document.summary():
            files[document.key] = summary.model_dump()
            is_final = document.status == "ready" or document.rejected
            if is_final and not drift.is_settled(document, stored.get(document.key), state):
                note = "Changed or deleted since it was read. If this lasts, run `agentic-rag reindex`."
                files[document.key] |= {"status": "waiting", "error": note}
    for key in objects.keys() - files.keys():
        owner = document_key(key)
        if owner == key:
            outcome = "waiting", "Not read yet. If this lasts, run `agentic-rag reindex`."
        elif owner in objects or key.endswith("/"):
            continue
        else:
            outcome = "skipped", "A metadata file with no document." if owner else "A hidden or temporary file."
        blank = {"key": key, "library_id": library_of(key), "warnings": [], "chunks": 0}
        files[key] = blank | dict(zip(("status", "error"), outcome, strict=True))
    return [files[key] for key in sorted(files)]

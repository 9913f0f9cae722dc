"""`agentic-rag eval`. The work is imported late, so that --help is quick."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from botocore.exceptions import BotoCoreError, ClientError

from rag_cli.api_client import Api, KeyOption, UrlOption
from rag_cli.target import DataDirOption, StackOption, Target, open_target
from rag_cli.terminal import show, warn
from rag_core.errors import InvalidInputError
from rag_core.settings import MAX_PASSAGES

if TYPE_CHECKING:
    from rag_cli.evaluation.results import Results

_INTERRUPTED = 130


def evaluate(
    questions: Annotated[Path | None, typer.Argument(help="JSON Lines, a JSON array, CSV or TSV.")] = None,
    modes: Annotated[list[str] | None, typer.Option(metavar="LIST", help="Of standard,agent,auto (all).")] = None,
    max_tool_calls: Annotated[list[str] | None, typer.Option(metavar="LIST", help="Budgets, such as 2,5.")] = None,
    retrieval_only: Annotated[bool, typer.Option("--retrieval-only", help="Score search, with no chat model.")] = False,
    k: Annotated[list[str] | None, typer.Option("--k", metavar="LIST", help="For recall@k (1,3,5,10).")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first so many questions.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=64, help="Questions at once.")] = 1,
    check: Annotated[bool, typer.Option("--check", help="Check the file and its evidence; ask nothing.")] = False,
    json_file: Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Save every answer.")] = None,
    html_file: Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Write a report.")] = None,
    compare: Annotated[tuple[Path, Path] | None, typer.Option(metavar="A B", help="Two files from --json.")] = None,
    data_dir: DataDirOption = None,
    stack: StackOption = None,
    url: UrlOption = None,
    api_key: KeyOption = None,
) -> None:
    """Run your own questions through the modes, and compare what each finds and costs."""
    from rag_cli.evaluation import console
    from rag_cli.evaluation.preparation import DEFAULT_KS, prepare
    from rag_cli.evaluation.question_file import read_questions

    if compare:
        if any((questions, modes, max_tool_calls, retrieval_only, k, limit, check, json_file)):
            raise InvalidInputError("--compare takes two saved runs, and no other option but --html.")
        _compare(compare, html_file)
        return
    if not questions:
        raise InvalidInputError("Name a file of questions, or pass --compare A.json B.json.")
    if (modes or max_tool_calls) if retrieval_only else k:
        raise InvalidInputError("--k goes with --retrieval-only; --modes and --max-tool-calls do not.")
    chosen, budgets = _modes(modes), _numbers("--max-tool-calls", max_tool_calls, 30)
    ks = (_numbers("--k", k, MAX_PASSAGES) or DEFAULT_KS) if retrieval_only else ()
    console.require_writable([path for path in (json_file, html_file) if path], [questions])
    asked = read_questions(questions, lambda warning: warn(f"Warning: {warning}"))[:limit]

    target = None if url and not (data_dir or stack) else open_target(data_dir, stack)
    api = Api(target.api_url if target else url or "", api_key)
    results = prepare(api, asked, chosen, budgets, ks)
    results.settings |= _settings(target) if target else {}
    if skipped := len(asked) - len(results.questions):
        warn(f"Questions left out for having no evidence: {skipped}.")
    _review(results, only_check=check)
    console.run_with_progress(api, results, concurrency)
    _finish(results, json_file, html_file)


def _review(results: "Results", *, only_check: bool) -> None:
    for warning in results.warnings:
        warn(f"Warning: {warning}")
    if only_check:
        asked = results.questions
        answers, evidence = sum(bool(one.answers) for one in asked), sum(bool(one.evidence) for one in asked)
        show(f"Questions: {len(asked)}, with answers: {answers}, with evidence: {evidence}.")
        raise typer.Exit(1 if results.warnings else 0)
    if results.warnings and not results.ks and sys.stdin.isatty():
        typer.confirm("Ask the model anyway?", abort=True, err=True)


def _finish(results: "Results", json_file: Path | None, html_file: Path | None) -> None:
    from rag_cli.evaluation import console
    from rag_cli.evaluation.report import results_html
    from rag_cli.evaluation.scoring import as_json

    if not results.outcomes:
        warn("Interrupted before any run had finished. Nothing was written.")
        raise typer.Exit(_INTERRUPTED)
    files = (json_file, as_json), (html_file, results_html)
    written = [console.write(path, render(results)) for path, render in files if path]
    console.show_results(results)
    if results.interrupted:
        raise typer.Exit(_INTERRUPTED)
    if not all(written) or all(outcome.error_code for outcome in results.outcomes):
        raise typer.Exit(1)


def _compare(paths: tuple[Path, Path], html_file: Path | None) -> None:
    from rag_cli.evaluation import console
    from rag_cli.evaluation.comparison import compare
    from rag_cli.evaluation.report import comparison_html
    from rag_cli.evaluation.results import load_results

    console.require_writable([html_file] if html_file else [], paths)
    comparison, names = compare(*map(load_results, paths)), [str(path) for path in paths]
    written = not html_file or console.write(html_file, comparison_html(comparison, names))
    console.show_comparison(comparison, names)
    if not written:
        raise typer.Exit(1)


def _settings(target: Target) -> dict[str, Any]:
    try:
        # `current` would answer with the defaults if SSM refused.
        target.services.settings.overrides()
    except (BotoCoreError, ClientError):
        warn("Warning: the stack's settings cannot be read, so the results will not record them.")
        return {}
    settings = target.services.settings.current().model_dump(mode="json", by_alias=True)
    # Reports get passed round, and some providers take a credential in the body.
    return settings | {"extra-body": sorted(settings["extra-body"])}


def _items(values: list[str] | None) -> list[str]:
    return re.findall(r"[^,，\s]+", ",".join(values or []).lower())


def _modes(values: list[str] | None) -> list[str]:
    from rag_cli.evaluation.preparation import MODES

    for mode in (modes := _items(values)):
        if mode not in MODES:
            raise InvalidInputError(f"--modes: {mode!r} is not one of {', '.join(MODES)}.")
    return modes or list(MODES)


def _numbers(option: str, values: list[str] | None, most: int) -> list[int]:
    for item in (items := _items(values)):
        if not (item.isdecimal() and len(item) < 5 and 1 <= int(item) <= most):
            raise InvalidInputError(f"{option}: {item!r} is not a whole number from 1 to {most}.")
    return sorted({int(item) for item in items})

"""`agentic-rag ask`"""

import json
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

from rag_cli.api_client import Api, KeyOption, UrlOption
from rag_cli.target import DataDirOption, StackOption
from rag_cli.terminal import show, warn
from rag_core.errors import InvalidInputError, RagError


def ask(
    question: str,
    mode: Annotated[str | None, typer.Option(help="standard, agent or auto.")] = None,
    library: Annotated[list[str] | None, typer.Option(help="Search only this library; may be repeated.")] = None,
    filters: Annotated[str | None, typer.Option(metavar="JSON", help='Such as {"team": "HR"}.')] = None,
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="Follow up in this conversation.")] = None,
    max_tool_calls: Annotated[int | None, typer.Option(help="Fewer searches than the setting allows.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as a line of JSON.")] = False,
    data_dir: DataDirOption = None,
    stack: StackOption = None,
    url: UrlOption = None,
    api_key: KeyOption = None,
) -> None:
    """Ask a question. The answer and its sources go to standard output, the searches to standard error."""
    try:
        parsed_filters = json.loads(filters) if filters else None
    except ValueError as error:
        raise InvalidInputError(f"--filters is not JSON: {error}") from None
    request = {
        "query": question,
        "mode": mode,
        "library_ids": library,
        "filters": parsed_filters,
        "conversation_id": conversation,
        "max_tool_calls": max_tool_calls,
    }
    api, printer = Api.of(data_dir, stack, url, api_key), _Printer()
    start: dict[str, Any] = {}
    try:
        for event in api.chat({name: value for name, value in request.items() if value is not None}):
            start = start or event
            if as_json:
                print(json.dumps(event, ensure_ascii=False), flush=True)
            else:
                printer.print(event)
    except KeyboardInterrupt:
        # Hanging up does not stop a Lambda, or its spending.
        with suppress(RagError, KeyError):
            api.call("POST", f"/api/chat/{start['message_id']}/stop", {})
        raise
    if event["type"] == "error":
        raise RagError(f"{event['message']} ({event['code']})")
    if not as_json:
        usage = event["usage"]
        ending = "" if event["stop_reason"] == "complete" else f", ended by {event['stop_reason']}"
        warn(
            f"\n{usage['total_ms'] / 1_000:.1f} s, searches: {usage['searches']}, model calls: {usage['model_calls']}, "
            f"tokens: {usage['input_tokens'] + usage['output_tokens']:,}{ending}. "
            f"Follow up with --conversation {start['conversation_id']}"
        )


class _Printer:
    def __init__(self) -> None:
        # A pipe cannot take back narration, so it gets the answer whole, at the end.
        self._live = sys.stdout.isatty()
        self._answer = ""
        self._filters = ""
        self._thinking = False

    def print(self, event: dict[str, Any]) -> None:
        if self._thinking and event["type"] != "thinking":
            warn("")
        self._thinking = event["type"] == "thinking"
        match event["type"]:
            case "thinking":
                warn(event["text"], end="")
            case "search":
                self._filters = json.dumps(event["filters"], ensure_ascii=False) if event["filters"] else ""
                warn(f"Searching: {event['query']}  {self._filters}".rstrip())
            case "search_result" | "read":
                self._print_passages(event)
            case "content":
                if self._live:
                    show(event["text"] if self._answer else f"\n{event['text']}", end="")
                self._answer += event["text"]
            case "reset":
                warn("\n" if self._live else self._answer)
                self._answer = ""
            case "sources":
                show("" if self._live else self._answer)
                if event["sources"]:
                    show("\n".join(["", "Sources:", *(f"  {_place(source)}" for source in event["sources"])]))

    def _print_passages(self, event: dict[str, Any]) -> None:
        for passage in event["passages"]:
            warn(f"  {_place(passage)}")
        if not event["passages"] and not event["error"]:
            hint = "check the filters' fields and values" if self._filters else "see `agentic-rag status`"
            warn(f"  Nothing found; {hint}.")
        for note in filter(None, [event["error"], *event.get("warnings", [])]):
            warn(f"  ! {note}")


def _place(passage: dict[str, Any]) -> str:
    page = f"page {passage['page']}" if passage["page"] else ""
    return f"[{passage['n']}] " + ", ".join(filter(None, (passage["key"], page, passage["section"])))

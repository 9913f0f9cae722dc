"""`agentic-rag feedback`"""

import json
import time
from enum import StrEnum
from itertools import islice
from typing import Annotated

import typer

from rag_cli.target import DataDirOption, StackOption, open_target
from rag_cli.terminal import show

_LINE_CHARS = 300


class Rating(StrEnum):
    up = "up"
    down = "down"


def feedback(
    rating: Annotated[Rating | None, typer.Option(help="Only answers rated so.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the latest N.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with ids and longer texts.")] = False,
    data_dir: DataDirOption = None,
    stack: StackOption = None,
) -> None:
    """List the answers that users rated, newest first."""
    from rag_chat.conversations.feedback import Ratings

    everything = Ratings(open_target(data_dir, stack).services.table).all()
    rated = list(islice((each for each in everything if rating in (None, each.rating)), limit))
    if as_json:
        print(json.dumps({"feedback": [each.model_dump() for each in rated]}, ensure_ascii=False, indent=2))
        return
    for each in rated:
        show(f"{time.strftime('%Y-%m-%d %H:%M', time.localtime(each.rated_at))}  {each.rating}  {_line(each.user)}")
        fields = {"Question": each.question, "Answer": each.answer, "Sources": ", ".join(each.sources)}
        for label, text in (fields | {"Comment": each.comment}).items():
            if text:
                show(f"  {label:<8}  {_line(text)}")
        show()
    ups = sum(each.rating == "up" for each in rated)
    show(f"{ups} up, {len(rated) - ups} down.")


def _line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LINE_CHARS else f"{line[: _LINE_CHARS - 1]}…"

"""The `agentic-rag` command."""

import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer
from botocore.exceptions import BotoCoreError, ClientError

from rag_cli.commands import config, keys
from rag_cli.commands.ask import ask
from rag_cli.commands.dev import dev
from rag_cli.commands.doctor import doctor
from rag_cli.commands.eval import evaluate
from rag_cli.commands.feedback import feedback
from rag_cli.commands.reindex import reindex
from rag_cli.commands.status import status
from rag_cli.commands.sync import sync
from rag_cli.terminal import warn
from rag_core.errors import RagError

app = typer.Typer(
    help="Ask questions of your documents. Commands use the running `dev`, or a deployed stack with --stack.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (dev, ask, sync, status, reindex, doctor, feedback):
    app.command()(command)
app.command("eval")(evaluate)
app.add_typer(config.app, name="config")
app.add_typer(keys.app, name="keys")


@app.callback(invoke_without_command=True)
def options(with_version: Annotated[bool, typer.Option("--version", help="Print the release.")] = False) -> None:
    if with_version:
        print(f"agentic-rag {version('agentic-rag')}")
        raise typer.Exit


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show Chinese should still get the rest.
        sys.stdout.reconfigure(errors="replace")
    try:
        app()
    except (RagError, BotoCoreError, ClientError) as error:
        warn(f"Error: {error}")
        sys.exit(1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

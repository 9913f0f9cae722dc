"""`agentic-rag config`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rag_cli.target import DataDirOption, StackOption, open_target
from rag_cli.terminal import show, show_table, warn
from rag_core.errors import InvalidInputError
from rag_core.settings import Settings

app = typer.Typer(help="Read and change settings. A change applies without a restart.", no_args_is_help=True)


@app.command("set", context_settings={"ignore_unknown_options": True})
def set_(
    name: str,
    value: Annotated[str | None, typer.Argument()] = None,
    file: Annotated[Path | None, typer.Option(help="Take the value, such as a prompt, from a text file.")] = None,
    data_dir: DataDirOption = None,
    stack: StackOption = None,
) -> None:
    """Change a setting."""
    if (value is None) == (file is None):
        raise InvalidInputError("Give either a value or --file.")
    if file:
        from rag_cli.text_file import read_text

        value = read_text(file).strip()
    store = open_target(data_dir, stack).services.settings
    store.set(name, value or "")
    _confirm(name, store.current())


@app.command()
def get(name: str, data_dir: DataDirOption = None, stack: StackOption = None) -> None:
    """Print a setting's value."""
    show(open_target(data_dir, stack).services.settings.fresh().shown(name))


@app.command()
def unset(name: str, data_dir: DataDirOption = None, stack: StackOption = None) -> None:
    """Go back to a setting's default."""
    store = open_target(data_dir, stack).services.settings
    store.unset(name)
    _confirm(name, store.current())


@app.command("list")
def list_(data_dir: DataDirOption = None, stack: StackOption = None) -> None:
    """Print every setting."""
    store = open_target(data_dir, stack).services.settings
    overrides, settings = store.overrides(), store.current()
    rows = [
        (name, _brief(settings.shown(name)), "set" if name in overrides else "default") for name in Settings.names()
    ]
    show_table(("Setting", "Value", "From"), rows)


@app.command()
def secret(
    name: Annotated[str, typer.Argument(help="openai-api-key, embedding-api-key or rerank-api-key.")],
    data_dir: DataDirOption = None,
    stack: StackOption = None,
) -> None:
    """Store a provider's key as a SecureString. It is asked for, or read from a pipe, so no history holds it."""
    from rag_core.providers import SECRET_NAMES

    if not (known := next((each for each in SECRET_NAMES if each == name), None)):
        raise InvalidInputError(f"The secrets are {', '.join(SECRET_NAMES)}.")
    providers = open_target(data_dir, stack).services.providers
    key = (typer.prompt(name, hide_input=True) if sys.stdin.isatty() else sys.stdin.read()).strip()
    if not (key and key.isascii() and key.isprintable()):
        raise InvalidInputError("A key is one line of ASCII.")
    providers.store_key(known, key)
    show(f"Stored {name}.")
    if not stack:
        warn(f"`dev` keeps it only until it stops. Set {name.upper().replace('-', '_')} when you start it.")


def _confirm(name: str, settings: Settings) -> None:
    show(f"{name} = {_brief(settings.shown(name))}")
    if name in ("embedding-model", "embedding-dimensions"):
        show("Documents that are already indexed keep their model until you run `agentic-rag reindex`.")


def _brief(value: str) -> str:
    line = " ".join(value.split())
    return line if len(line) <= 60 else f"{line[:57]}..."

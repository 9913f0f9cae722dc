"""`agentic-rag keys`"""

import time
from typing import Annotated

import typer

from rag_chat.access.caller import ALL, Grant
from rag_cli.target import DataDirOption, StackOption, open_target
from rag_cli.terminal import show, show_table, warn
from rag_core.errors import InvalidInputError, NotFoundError

MAX_NAME_CHARS = 100

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what the key is for.")],
    read: Annotated[list[str] | None, typer.Option(metavar="LIB", help="May read this library; '*' is all.")] = None,
    write: Annotated[list[str] | None, typer.Option(metavar="LIB", help="May also upload and delete there.")] = None,
    admin: Annotated[bool, typer.Option("--admin", help="The same as --write '*'.")] = False,
    expires_in_days: Annotated[int | None, typer.Option(min=1, max=36_500, metavar="DAYS")] = None,
    data_dir: DataDirOption = None,
    stack: StackOption = None,
) -> None:
    """Print a new key. Unless libraries are named, it may read them all and write none."""
    from rag_chat.access.keys import ApiKeys

    if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_CHARS):
        raise InvalidInputError(f"A key's name is one line of 1 to {MAX_NAME_CHARS} characters.")
    if admin and (read or write):
        raise InvalidInputError("--admin grants every library; leave out --read and --write.")
    readable = _grant("--read", read or []) if read or write else ALL
    writable = ALL if admin else _grant("--write", write or [])
    expires_at = time.time() + expires_in_days * 86_400 if expires_in_days else None
    keys = ApiKeys(open_target(data_dir, stack).services.table)
    if any(other.name == name.strip() for other in keys.all()):
        warn(f"Another key is named {name.strip()} too, so either must be revoked by its id.")
    record, key = keys.create(name.strip(), read=readable, write=writable, expires_at=expires_at)
    print(key)
    caller = record.caller()
    warn(f"Key {record.id} reads {_shown(caller.read)} and writes {_shown(caller.write)}. It is not shown again.")


@app.command("list")
def list_(data_dir: DataDirOption = None, stack: StackOption = None) -> None:
    """Show each key's id, grants and expiry."""
    from rag_chat.access.keys import ApiKeys

    rows = []
    for key in ApiKeys(open_target(data_dir, stack).services.table).all():
        grants = _shown(key.caller().read), _shown(key.caller().write)
        rows.append((key.id, key.name, *grants, _day(key.created_at), _expiry(key.expires_at)))
    if rows:
        show_table(("Id", "Name", "Read", "Write", "Created", "Expires"), rows)
    else:
        show("There are no keys. Make one with `agentic-rag keys create NAME`.")


@app.command()
def revoke(
    key: Annotated[str, typer.Argument(help="A key's id or name, or the key itself.")],
    data_dir: DataDirOption = None,
    stack: StackOption = None,
) -> None:
    """End a key at once."""
    from rag_chat.access.keys import ApiKeys, id_of

    keys = ApiKeys(open_target(data_dir, stack).services.table)
    ids = [own] if (own := id_of(key)) else [each.id for each in keys.all() if key in (each.id, each.name)]
    if not ids:
        raise NotFoundError("No key has that id or name. See `agentic-rag keys list`.")
    if len(ids) > 1:
        raise InvalidInputError(f"Several keys have that name. Give one of their ids: {', '.join(ids)}.")
    keys.revoke(ids[0])
    show(f"Revoked {ids[0]}.")


def _grant(option: str, libraries: list[str]) -> Grant:
    for library in libraries:
        if not library or "/" in library or not library.isprintable():
            raise InvalidInputError(f"{option} {library!r}: a library is the name of one top-level folder.")
    return ALL if ALL in libraries else libraries


def _shown(grant: Grant) -> str:
    return "(all)" if grant == ALL else ", ".join(grant) or "(none)"


def _day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at))


def _expiry(at: float | None) -> str:
    return "never" if at is None else _day(at) + (" (expired)" if at <= time.time() else "")

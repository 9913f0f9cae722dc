"""`agentic-rag dev`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rag_cli.local import bundled
from rag_cli.target import DEFAULT_DATA_DIR
from rag_core.errors import ConfigurationError


def dev(
    docs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder to index and watch. Each subfolder is a library.")
    ] = None,
    examples: Annotated[bool, typer.Option("--examples", help="Index the bundled example documents.")] = False,
    data_dir: Annotated[
        Path, typer.Option(metavar="DIR", help="Where documents, settings, conversations and logs are kept.")
    ] = DEFAULT_DATA_DIR,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port of the page and the API.")] = 8000,
    local_embeddings: Annotated[
        bool, typer.Option("--local-embeddings", help="Embed on this machine, for a provider that cannot.")
    ] = False,
    auth: Annotated[bool, typer.Option("--auth", help="Demand API keys or tokens, as on AWS.")] = False,
) -> None:
    """Run the whole stack on this machine, with no Docker and no AWS account."""
    if sys.platform == "win32":
        raise ConfigurationError("`agentic-rag dev` needs Linux or macOS. On Windows, run it in WSL.")
    if docs and examples:
        raise ConfigurationError("Pass --docs or --examples, not both.")
    # Imported late, so that the other commands start quickly.
    from rag_cli.local.run import run

    folder = bundled.EXAMPLE_DOCUMENTS if examples else docs
    try:
        # `make dev DOCS=~/x` passes the tilde on as it is.
        run(
            folder and folder.expanduser().resolve(),
            data_dir.expanduser().resolve(),
            port,
            local_embeddings=local_embeddings,
            auth=auth,
        )
    except OSError as error:
        raise ConfigurationError(f"Cannot use {error.filename or 'the disk'}: {error.strerror or error}.") from None

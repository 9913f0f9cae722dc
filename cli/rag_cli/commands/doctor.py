"""`agentic-rag doctor`"""

import typer
from botocore.exceptions import BotoCoreError, ClientError

from rag_cli.target import DataDirOption, StackOption, open_target
from rag_cli.terminal import show
from rag_core.errors import RagError


def doctor(data_dir: DataDirOption = None, stack: StackOption = None) -> None:
    """Check a stack, and say how to mend each failure. Makes three short model calls."""
    from rag_cli.checks import CHECKS, FindingError

    target = open_target(data_dir, stack)
    environment = target.services.environment
    chat = environment.openai_base_url
    addresses = {"chat": chat, "embeddings": environment.embedding_base_url or chat}
    failed: set[str] = set()
    for check in CHECKS:
        if check.needs in failed:
            show(f"skip  {check.name:13} until the {check.needs} check passes")
            continue
        try:
            show(f"ok    {check.name:13} {check.run(target)}")
        except (RagError, BotoCoreError, ClientError) as error:
            failed.add(check.name)
            show(f"FAIL  {check.name:13} {error}")
            advice = error.advice if isinstance(error, FindingError) else check.advice
            show(" " * 20 + advice.format_map(addresses))
    if failed:
        raise typer.Exit(1)

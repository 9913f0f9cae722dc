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
    failures = 0
    for check in CHECKS:
        try:
            show(f"ok    {check.name:13} {check.run(target)}")
        except (RagError, BotoCoreError, ClientError) as error:
            failures += 1
            show(f"FAIL  {check.name:13} {error}")
            show(f"{'':20}{error.advice if isinstance(error, FindingError) else check.advice}")
    if failures:
        raise typer.Exit(1)

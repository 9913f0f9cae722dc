"""S3, SQS, SSM and DynamoDB on loopback: moto, in a process of its own."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from rag_cli.local import loopback
from rag_cli.local.files import locked
from rag_cli.local.process import Child, clean_environment, python_module

REGION = "us-east-1"
HEALTH_PATH = "/_health"


class LocalAws:
    """Runs while the `with` block does. With a `data_dir`, objects, table items and parameters outlast it.

    Presigned uploads and downloads are open to pages at `page_origins`; by default, to any page on this machine.
    """

    child: Child

    def __init__(
        self, data_dir: Path | None, port: int = 0, *, log: Path | None = None, page_origins: Sequence[str] = ()
    ) -> None:
        self._data_dir = data_dir and data_dir.resolve()
        self._port = port or loopback.free_port()
        self._log = log
        self._page_origins = page_origins
        self.url = f"http://{loopback.HOST}:{self._port}"

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = self._data_dir or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="local-aws-")))
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = stack.enter_context(locked(folder / "lock", wait_seconds=10))
            database = folder / "state.sqlite" if self._data_dir else ""
            self.child = Child(
                "Local AWS",
                python_module("rag_cli.local.aws.server", str(self._port), database, *self._page_origins),
                self._log or folder / "aws.log",
                clean_environment(),
                is_ready=lambda: loopback.answers(self.url + HEALTH_PATH),
                locks=[lock],
            )
            stack.enter_context(self.child)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

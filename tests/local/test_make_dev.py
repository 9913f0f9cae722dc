import shlex
import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ([], ["--docs", "examples/documents"]),
        (["ARGS=--auth"], ["--docs", "examples/documents", "--auth"]),
        (["ARGS=--examples"], ["--examples"]),
        (["ARGS=--docs mine"], ["--docs", "mine"]),
        (["DOCS=my files"], ["--docs", "my files"]),
    ],
)
def test_make_dev_names_one_folder(variables, options):
    # Under `make test`, the outer make's variables would reach this one.
    command = ["make", "--dry-run", "--no-print-directory", "dev", "DOCS=", "ARGS=", *variables]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert shlex.split(printed.splitlines()[-1])[3:] == options

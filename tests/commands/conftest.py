import json
import sys

import pytest

from rag_cli.main import main


@pytest.fixture
def run(stack, tmp_path, monkeypatch, capsys):
    """Runs a command against the stack, found as a running `dev` is. Returns (exit status, output, errors)."""

    def run(*arguments, api="http://127.0.0.1:9", **variables):
        endpoints = {"api": api, "aws": stack.variables["LOCAL_AWS_URL"], "environment": stack.variables | variables}
        (tmp_path / "endpoints.json").write_text(json.dumps(endpoints))
        where = [] if {"--data-dir", "--stack"} & set(arguments) else ["--data-dir", tmp_path]
        monkeypatch.setattr(sys, "argv", ["agentic-rag", *map(str, [*arguments, *where])])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run

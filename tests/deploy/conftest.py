import json
import sys
from pathlib import Path

import pytest

from tests.deploy.runtime import ARCHITECTURE, Runtime
from tests.deploy.sam import INTERNALS, ROOT, run, tool

INTERFACE_CLIENT = "awslambdaric==4.2.3"


@pytest.fixture(scope="session")
def sam():
    return tool("sam")


@pytest.fixture(scope="session")
def template(sam):
    return json.loads(run(sam.with_name("python"), INTERNALS, "transform", ROOT / "template.yaml"))


@pytest.fixture(scope="session")
def built(sam, tmp_path_factory):
    """What a plain `sam build` makes of this checkout."""
    folder = tmp_path_factory.mktemp("sam") / "build"
    run(sam, "build", "--build-dir", folder, cwd=ROOT)
    return folder


@pytest.fixture(scope="session")
def runtime(sam, built, tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp("runtime"), Path(sys.executable).with_name("uv")
    run(tool("python"), "-m", "venv", "--without-pip", folder / "lang")
    python = folder / "lang/bin/python3"
    run(uv, "pip", "install", "--python", python, "--target", folder / "runtime", INTERFACE_CLIENT)
    (emulator,) = sam.parents[1].glob(f"lib/python*/site-packages/samcli/local/rapid/aws-lambda-rie-{ARCHITECTURE}")
    return Runtime(built, python, folder / "runtime", emulator)

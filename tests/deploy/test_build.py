"""What `sam build` makes: small enough, locked, for the right machine, and quick to start."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.deploy.runtime import ARCHITECTURE, needs_lambdas_platform
from tests.deploy.sam import ROOT, run, tool

pytestmark = pytest.mark.packaging

LAMBDA_LIMIT = 250 * 2**20
# Lambda Web Adapter is one program of a few megabytes, which only an AWS account can download.
ADAPTER_ALLOWANCE = 15 * 2**20
ARTIFACTS = {"core": "CoreLayer", "chat": "ChatFunction", "ingest": "IngestFunction"}
ELF_MACHINE = {"x86_64": 62, "arm64": 183}
ENTRY_POINTS = {"ChatFunction": "rag_chat.buffered", "IngestFunction": "rag_ingest.handler"}


@pytest.fixture(scope="module", params=ELF_MACHINE)
def build(request, built, tmp_path_factory):
    """Each architecture, and the folder of its artifacts."""
    if request.param == ARCHITECTURE:
        return request.param, built
    folder = tmp_path_factory.mktemp(request.param)
    for part, name in ARTIFACTS.items():
        run(sys.executable, ROOT / "deploy/build.py", part, folder / name, "--architecture", request.param)
    return request.param, folder


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def distributions(folder):
    found = (path.stem.partition("-") for path in folder.rglob("*.dist-info"))
    return {f"{re.sub('[._]', '-', name).lower()}=={version}" for name, _, version in found}


@pytest.mark.parametrize(("function", "other_layers"), [("ChatFunction", ADAPTER_ALLOWANCE), ("IngestFunction", 0)])
def test_a_function_with_its_layers_fits_in_lambda(build, function, other_layers):
    architecture, folder = build
    total = size(folder / function) + size(folder / "CoreLayer")
    print(f"{function} with CoreLayer on {architecture}: {total / 2**20:.0f} MiB")
    assert total + other_layers < LAMBDA_LIMIT


def test_native_code_is_for_the_architecture_and_lambdas_python(build):
    architecture, folder = build
    libraries = list(folder.rglob("*.so"))
    machines = set()
    for library in libraries:
        with library.open("rb") as file:
            machines.add(int.from_bytes(file.read(20)[18:], "little"))
    assert machines == {ELF_MACHINE[architecture]}
    assert {tag for library in libraries for tag in re.findall(r"cpython-(\d+)", library.name)} == {"313"}


def test_every_dependency_is_the_locked_one_and_is_shipped_once(built):
    locked, layer = set((ROOT / "requirements.lock").read_text().split()), distributions(built / "CoreLayer")
    assert any(pin.startswith("boto3==") for pin in layer)
    assert layer <= locked
    for function in ENTRY_POINTS:
        assert distributions(built / function) <= locked - layer


def test_chat_ships_no_parser(built):
    shipped = {pin.partition("==")[0] for name in ("CoreLayer", "ChatFunction") for pin in distributions(built / name)}
    assert "starlette" in shipped
    assert not shipped & {"liteparse", "firecrawl-anydoc", "markdownify", "semantic-text-splitter"}


def test_chat_ships_every_file_of_its_package(built):
    source = ROOT / "functions/chat"
    files = [path for path in (source / "rag_chat").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert [path for path in files if not (built / "ChatFunction" / path.relative_to(source)).exists()] == []


def test_a_dependency_that_is_not_locked_stops_the_build(tmp_path):
    for name in ("deploy", "layers"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in (".venv", "template.yaml"):
        (tmp_path / name).symlink_to(ROOT / name)
    pins = (ROOT / "requirements.lock").read_text().splitlines()
    (tmp_path / "requirements.lock").write_text("\n".join(pin for pin in pins if not pin.startswith("jmespath==")))
    python = tool("python")
    result = subprocess.run(
        [sys.executable, tmp_path / "deploy/build.py", "core", tmp_path / "out"],
        env=os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert re.fullmatch(r"Not in requirements.lock: jmespath==\S+ Run `make lock`.\n", result.stderr)


@needs_lambdas_platform
@pytest.mark.parametrize(("function", "module"), ENTRY_POINTS.items())
def test_a_cold_start_compiles_nothing_though_the_zip_dropped_the_dates(built, runtime, function, module):
    folders = [built / function, built / "CoreLayer/python"]
    for source in (path for folder in folders for path in folder.rglob("*.py")):
        os.utime(source, (315532800, 315532800))
    program = (
        "from importlib.machinery import SourceFileLoader as Loader\n"
        "original = Loader.source_to_code\n"
        "Loader.source_to_code = lambda self, *given: print(self.path) or original(self, *given)\n"
        f"import {module}"
    )
    compiled = run(runtime.python, "-B", "-c", program, cwd=built, PYTHONPATH=os.pathsep.join(map(str, folders)))
    assert [name for name in compiled.splitlines() if name.startswith(str(built))] == []

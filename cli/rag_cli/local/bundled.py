"""Files that lie in the checkout, and inside the package when it is installed from a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def _find(in_wheel: str, in_checkout: str) -> Path:
    path = _PACKAGE / "bundled" / in_wheel
    return path if path.exists() else _PACKAGE.parents[1] / in_checkout


TEMPLATE = _find("template.yaml", "template.yaml")
EXAMPLE_DOCUMENTS = _find("documents", "examples/documents")

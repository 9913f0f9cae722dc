"""Putting off the parts of a library that chat never uses, for a quicker cold start."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any


def defer_package(name: str) -> None:
    """Its `__init__` runs only once a name is asked of it, so importing one of its modules no longer imports them all.

    Call it before its library is imported. It does nothing if there is no such package.
    """
    library, *inner = name.split(".")
    root = find_spec(library)
    folders = [str(Path(folder, *inner[:-1])) for folder in (root and root.submodule_search_locations) or ()]
    if library in sys.modules or not (spec := PathFinder.find_spec(name, folders)) or not (loader := spec.loader):
        return
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__all__":
            raise AttributeError(attribute)
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load

"""python -m benchmarks [NAME ...]: run the benchmarks, and print each figure beside its baseline."""

import argparse
import os
import sys
from importlib import import_module

os.environ.setdefault("POWERTOOLS_LOG_LEVEL", "WARNING")
NAMES = ("edits", "ingestion", "largest", "answering", "cold_start", "scale", "load", "quality")


def main():
    from benchmarks.rig import Rig, SkippedError

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; all if none is named")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    missed = 0
    for name in names:
        module = import_module(f"benchmarks.{name}")
        print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
        with Rig() as rig:
            try:
                for figure in module.measure(rig):
                    print(f"  {figure}", flush=True)
                    missed += figure.met is False
            except SkippedError as reason:
                print(f"  skipped: {reason}")
    print(f"\n{missed} targets missed")
    return bool(missed)


sys.exit(main())

"""The process behind `conda.install`:  conda_install CACHE PREFIX SPEC...  Its last line says how it stands."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


class _Reporter:
    def __init__(self, total: int, megabytes: float) -> None:
        self._total, self._megabytes, self._done = total, megabytes, 0
        self._print()

    def on_link_complete(self, index: int) -> None:
        self._done += 1
        self._print()

    def _print(self) -> None:
        print(f"downloading {self._megabytes:.0f} MB, {self._done} of {self._total} packages done", flush=True)


async def _install(cache: Path, prefix: Path, specs: list[str]) -> None:
    print("reading the package list", flush=True)
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    reporter = _Reporter(len(records), sum(record.size or 0 for record in records) / 1e6)
    await rattler.install(
        records,
        prefix,
        cache_dir=cache / "packages",
        show_progress=False,
        reporter=reporter,  # type: ignore[arg-type]  # every callback is optional
    )


def main(cache: str, prefix: str, *specs: str) -> int:
    # OpenSearch may run as another user, who must be able to read its files.
    os.umask(0o022)
    try:
        asyncio.run(_install(Path(cache), Path(prefix), list(specs)))
    except Exception as error:
        print(" ".join(str(error).split())[:300], "- check the network and free disk space, then try again", flush=True)
        return 1
    return 0


if __name__ == "__main__":
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(main(*sys.argv[1:]))

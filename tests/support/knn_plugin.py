"""OpenSearch's k-NN plugin, so that tests run the `knn` queries that AWS will.

The Maven artifact has no native libraries, so only the `lucene` engine works with it.
"""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from rag_cli.local import conda
from rag_cli.local.files import cache_dir, locked
from rag_cli.local.opensearch import VERSION

ARTIFACT = f"org.opensearch.plugin:opensearch-knn:{VERSION}.0:zip"
SHA256 = "99fdf3ac9ef95974e276298b83a58532bf21ba13bd5fd96a4b59465b7e613309"
COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:2.8:copy"


def plugin_zip() -> Path:
    """The plugin for the local server's version, fetched once into the user's cache."""
    cached = cache_dir() / "plugins" / f"opensearch-knn-{VERSION}.0.zip"
    with locked(cached.with_suffix(".lock")):
        if not cached.exists():
            with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
                _fetch(Path(folder)).replace(cached)
    return cached


def _fetch(folder: Path) -> Path:
    mvn, environment = _maven()
    command = [mvn, "--batch-mode", "--quiet", COPY_GOAL, f"-Dartifact={ARTIFACT}", f"-DoutputDirectory={folder}"]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=280)
    if result.returncode:
        raise RuntimeError(f"Maven could not fetch {ARTIFACT}:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
    (fetched,) = folder.glob("*.zip")
    digest = hashlib.sha256(fetched.read_bytes()).hexdigest()
    if digest != SHA256:
        raise RuntimeError(f"{ARTIFACT} has SHA-256 {digest}, not the pinned {SHA256}.")
    return fetched


def _maven() -> tuple[str, dict[str, str]]:
    if mvn := shutil.which("mvn"):
        return mvn, dict(os.environ)
    prefix = conda.install("maven", ["maven 3.*", "openjdk 25.*"])
    return str(prefix / "bin/mvn"), {**os.environ, "JAVA_HOME": str(prefix / "lib/jvm")}

"""A real single-node OpenSearch on loopback."""

import json
import os
import shutil
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from rag_cli.local import conda, loopback, unprivileged
from rag_cli.local.files import locked
from rag_cli.local.process import Child

VERSION = "3.5.0"
# Loading the others only slows the start. A plugin may extend any module, so with plugins all are loaded.
_NEEDED_MODULES = {"analysis-common", "lang-painless", "mapper-extras", "transport-netty4"}
_JVM_OPTIONS = [
    "-Xms512m",
    "-Xmx2g",
    "-Xss1m",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    # Optimise only code that is really hot: this saves a quarter of the CPU time of a start.
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=20000",
    "-XX:Tier4CompileThreshold=200000",
    "-XX:Tier4BackEdgeThreshold=400000",
    "-XX:+ExitOnOutOfMemoryError",
    "--add-modules=jdk.incubator.vector",
    "--enable-native-access=ALL-UNNAMED",
    "-javaagent:agent/opensearch-agent.jar",
    "-Djava.awt.headless=true",
    "-Djava.locale.providers=SPI,CLDR",
    "-Djna.nosys=true",
    "-Dio.netty.noUnsafe=true",
    "-Dio.netty.noKeySetOptimization=true",
    "-Dlog4j.shutdownHookEnabled=false",
    "-Dlog4j2.disable.jmx=true",
    "-Dopensearch.distribution.type=tar",
    "-Dopensearch.bundled_jdk=false",
]
_LOGGING = """\
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = [%d{ISO8601}][%-5p][%c{1.}] [%node_name] %m%n
rootLogger.level = info
rootLogger.appenderRef.console.ref = console
"""


class OpenSearchServer:
    """Runs while the `with` block does, and keeps its indexes in `data_dir`."""

    child: Child

    def __init__(
        self,
        data_dir: Path,
        plugin_zips: Sequence[Path] = (),
        *,
        log: Path | None = None,
        progress: conda.Progress = lambda _: None,
    ) -> None:
        self._data_dir = data_dir.resolve()
        self._plugin_zips = plugin_zips
        self._log = log or self._data_dir / "opensearch.log"
        self._progress = progress
        self._port = loopback.free_port()
        self.url = f"http://{loopback.HOST}:{self._port}"
        self.health_url = f"{self.url}/_cluster/health?wait_for_status=yellow&timeout=1s"

    def __enter__(self) -> Self:
        specs = [f"opensearch =={VERSION}", "openjdk 25.*"]
        prefix = conda.install("opensearch", specs, cache=unprivileged.readable_cache(), progress=self._progress)
        self._progress("starting")
        with ExitStack() as stack:
            busy = f"Another OpenSearch is using {self._data_dir}."
            lock = stack.enter_context(locked(self._data_dir / "lock", wait_seconds=30, busy=busy))
            node = stack.enter_context(unprivileged.lent(self._data_dir / "node"))
            self.child = stack.enter_context(self._prepare(prefix, node, lock))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _prepare(self, prefix: Path, node: Path, lock: int) -> Child:
        installed, home = prefix / "libexec/opensearch", node / "home"
        self._build_home(installed, home)
        (home / "config/opensearch.yml").write_text(json.dumps(self._settings()))
        (home / "config/log4j2.properties").write_text(_LOGGING)
        account = unprivileged.account()
        if account:
            unprivileged.hand_over(home, account)
        command: list[str | Path] = [
            prefix / "lib/jvm/bin/java",
            *_JVM_OPTIONS,
            f"-Djava.io.tmpdir={home / 'tmp'}",
            f"-Dopensearch.path.home={home}",
            f"-Dopensearch.path.conf={home / 'config'}",
            "-cp",
            installed / "lib/*",
            "org.opensearch.bootstrap.OpenSearch",
            f"-Epath.data={node / 'data'}",
        ]
        return Child(
            "OpenSearch",
            command,
            self._log,
            # Java reads file names in the locale's encoding.
            environment={"PATH": os.defpath, "LC_ALL": "C.UTF-8"},
            is_ready=lambda: loopback.answers(self.health_url),
            cwd=home,
            account=account,
            locks=[lock],
        )

    def _build_home(self, installed: Path, home: Path) -> None:
        """A home of our own, so that plugins and configuration never touch the shared install."""
        shutil.rmtree(home, ignore_errors=True)
        for name in ("config", "logs", "modules", "plugins", "tmp"):
            (home / name).mkdir(parents=True)
        for name in ("agent", "bin", "lib"):
            (home / name).symlink_to(installed / name)
        for module in (installed / "modules").iterdir():
            if self._plugin_zips or module.name in _NEEDED_MODULES:
                (home / "modules" / module.name).symlink_to(module)
        for plugin_zip in self._plugin_zips:
            with zipfile.ZipFile(plugin_zip) as archive:
                archive.extractall(home / "plugins" / plugin_zip.stem)

    def _settings(self) -> dict[str, object]:
        return {
            "discovery.type": "single-node",
            "node.name": "local",
            "network.host": loopback.HOST,
            "http.port": self._port,
            "transport.port": 0,
            "action.auto_create_index": False,
            "cluster.routing.allocation.disk.threshold_enabled": False,
            # It counts garbage too, of which the serial collector keeps much.
            "indices.breaker.total.use_real_memory": False,
        }

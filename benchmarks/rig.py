"""The services that a benchmark asks for, started on first use and ended with it."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

from rag_cli.local import loopback
from rag_cli.local.aws import LocalAws
from rag_cli.local.opensearch import OpenSearchServer
from tests.support.knn_plugin import plugin_zip
from tests.support.model_server import provider_variables
from tests.support.offline import stay_offline
from tests.support.shared_data import DATA, REPOSITORY
from tests.support.stack import Stack, wait_until


class SkippedError(Exception):
    pass


class ModelProcess:
    """The scripted model in a process of its own, so that its work is not counted as ours."""

    def __init__(self, first_token_ms=0, embedding_ms=0, gap_ms=0):
        self.port = loopback.free_port()
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self._arguments = [str(each) for each in (self.port, first_token_ms, embedding_ms, gap_ms)]

    def start(self):
        command = [sys.executable, "-m", "benchmarks.scripted_model", *self._arguments]
        self._process = subprocess.Popen(command, cwd=REPOSITORY, stdout=subprocess.PIPE)
        self._process.stdout.readline()

    def kill(self):
        self._process.kill()
        self._process.communicate()

    def environment(self):
        return provider_variables(self.url)


class Rig(ExitStack):
    def __init__(self):
        super().__init__()
        stay_offline()

    def folder(self):
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="rag-benchmark-")))

    def data(self, name):
        if not (DATA / name).is_dir():
            raise SkippedError(f"needs the public set {name}; set RAG_TEST_DATA to the folder that holds it")
        return DATA / name

    def model(self, **delays):
        model = ModelProcess(**delays)
        model.start()
        self.callback(model.kill)
        return model

    def stack(self, model, **variables):
        """With settings cached as they are on AWS."""
        stack = Stack(self._aws_url, self._opensearch_url, model, **{"SETTINGS_TTL_SECONDS": "25"} | variables)
        self.callback(stack.worker.close)
        return self.enter_context(closing(stack))

    @cached_property
    def _opensearch_url(self):
        if url := os.environ.get("TEST_OPENSEARCH_URL"):
            return url
        return self.enter_context(OpenSearchServer(self.folder(), plugin_zips=[plugin_zip()])).url

    @cached_property
    def _aws_url(self):
        return self.enter_context(LocalAws(None)).url


def wait_for_documents(dev, count, seconds=1_800):
    def indexed():
        libraries = dev.request("GET", "/api/libraries")["libraries"]
        assert not any(library["failed"] for library in libraries), dev.output
        return sum(library["documents"] for library in libraries) >= count

    wait_until(indexed, seconds, pause=max(0.2, count / 100))

"""Starts the parts of the local stack side by side, and wires them together."""

import json
import os
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any, Self

from rag_cli.local import loopback, process
from rag_cli.local.aws import LocalAws
from rag_cli.local.data_folder import DataFolder
from rag_cli.local.models import chat, embeddings
from rag_cli.local.opensearch import OpenSearchServer
from rag_cli.local.process import Child, python_module
from rag_cli.local.provider import Provider
from rag_cli.local.report import progress_of, say
from rag_cli.local.resources import create_resources, local_client
from rag_core.environment import Environment
from rag_core.providers import Providers

STACK_NAME = "dev"
# At worst chat takes 3 s to save its runs, 1 s to close its streams, and 3 s for runs that began meanwhile.
_CHAT_GRACE_SECONDS = 10


class Stack:
    """Every part is up while the `with` block runs."""

    def __init__(self, folder: DataFolder, port: int, provider: Provider, *, auth: bool) -> None:
        self._folder, self._port, self._provider = folder, port, provider
        self.url = f"http://{loopback.HOST}:{port}"
        hosts = loopback.host_headers(port)
        self.aws = LocalAws(folder.path / "aws", log=folder.log("aws"), page_origins=[f"http://{h}" for h in hosts])
        self.opensearch = OpenSearchServer(
            folder.path / "opensearch", log=folder.log("opensearch"), progress=progress_of("OpenSearch")
        )
        self._servers: list[Child] = []
        self._functions: list[Child] = []
        self._running = ExitStack()
        self._settings: dict[str, Any] = {}
        self._embeddings_port = loopback.free_port()
        self._variables = {
            "OPENSEARCH_ENDPOINT": self.opensearch.url,
            "OPENSEARCH_SERVICE": "none",
            "VECTOR_ENGINE": "exact",
            "SETTINGS_TTL_SECONDS": "1",
            "AUTH": "required" if auth else "off",
            "ALLOWED_HOSTS": ",".join(hosts),
            **provider.variables,
        }
        if provider.local_embeddings:
            self._use_local_embeddings()

    @property
    def children(self) -> list[Child]:
        return [*self._servers, *self._functions]

    @property
    def variables(self) -> dict[str, str]:
        """The environment of the functions. It holds no secret."""
        return self._variables | {"DEFAULT_SETTINGS": json.dumps({**self._settings, **self._provider.default_settings})}

    def __enter__(self) -> Self:
        try:
            self._start_parts()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        process.ending.set()
        # The functions go first, while they can still save what they were doing.
        for child in self._functions:
            child.stop()
        process.stop_everything()
        self._running.close()

    def provision(self) -> None:
        """Set up what the local AWS does not keep across a start: queues, notifications and secrets."""
        self._variables.update(create_resources(self.aws.url, STACK_NAME))
        providers = Providers(local_client("ssm", self.aws.url), Environment.load(self.variables))
        for name, key in self._provider.keys.items():
            providers.store_key(name, key)

    def _start_parts(self) -> None:
        with ThreadPoolExecutor(8) as pool:
            try:
                aws, chat_model = pool.submit(self._start_aws), pool.submit(self._start_chat_model)
                parts = {
                    aws,
                    chat_model,
                    pool.submit(self._start_opensearch),
                    pool.submit(self._start_embeddings),
                    pool.submit(_after, [aws], self._start_ingest),
                    pool.submit(_after, [aws, chat_model], self._start_chat),
                }
                for part in wait(parts, return_when=FIRST_EXCEPTION).done:
                    part.result()
            except BaseException:
                # Before the pool waits for its threads: this is what ends them.
                process.stop_everything()
                raise

    def _start_aws(self) -> None:
        self._servers.append(self._running.enter_context(self.aws).child)
        self.provision()

    def _start_opensearch(self) -> None:
        self._servers.append(self._running.enter_context(self.opensearch).child)

    def _use_local_embeddings(self) -> None:
        url = f"http://{loopback.HOST}:{self._embeddings_port}/v1"
        self._variables |= {"EMBEDDING_BASE_URL": url, "EMBEDDING_MODEL": embeddings.EMBEDDING_MODEL}
        self._settings |= embeddings.SETTINGS
        if "RERANK_URL" not in self._variables:
            self._variables |= {"RERANK_URL": f"{url}/rerank", "RERANK_MODEL": embeddings.RERANK_MODEL}

    def _start_embeddings(self) -> None:
        if self._provider.local_embeddings:
            server = embeddings.serve(self._embeddings_port, self._folder.log("embeddings"), progress_of("Embeddings"))
            self._servers.append(self._running.enter_context(server))

    def _start_chat_model(self) -> None:
        if not self._provider.local_chat:
            return
        port = loopback.free_port()
        serving = chat.serve(port, self._folder.log("ollama"), progress_of("Chat model"))
        child, model = self._running.enter_context(serving)
        self._servers.append(child)
        self._variables.update(OPENAI_BASE_URL=f"http://{loopback.HOST}:{port}/v1", CHAT_MODEL=model.name)
        self._settings.update(model.settings)
        if model is not chat.QWEN:
            say(
                f"Hugging Face refused {chat.QWEN.repository}, so the much weaker {model.name} answers. "
                f"To try again, delete {chat.fallback_marker()}."
            )

    def _start_ingest(self) -> None:
        needs = [self.opensearch.health_url]
        if self._provider.local_embeddings:
            needs.append(f"http://{loopback.HOST}:{self._embeddings_port}/healthz")
        command = python_module("rag_cli.local.ingest_worker", *needs)
        self.ingest = Child("Ingest", command, self._folder.log("ingest"), self._function_environment())
        self._functions.append(self._running.enter_context(self.ingest))

    def _start_chat(self) -> None:
        # The downloads since the first check may have taken minutes.
        loopback.require_free(self._port)
        child = Child(
            "Chat",
            python_module("rag_chat"),
            self._folder.log("chat"),
            self._function_environment() | {"PORT": str(self._port)},
            is_ready=lambda: loopback.answers(f"{self.url}/healthz"),
            grace_seconds=_CHAT_GRACE_SECONDS,
        )
        self._functions.append(self._running.enter_context(child))

    def _function_environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name.lower() not in Environment.model_fields}
        return inherited | self.variables


def _after(needed: list[Future[None]], start: Callable[[], None]) -> None:
    for part in needed:
        part.result()
    start()

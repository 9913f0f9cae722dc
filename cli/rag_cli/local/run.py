"""A run of `agentic-rag dev`, from the first check to the last signal."""

import logging
import os
import shlex
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from botocore.exceptions import BotoCoreError, ClientError

from rag_cli import repair
from rag_cli.local import data_folder, loopback, process
from rag_cli.local.mirror import Mirror
from rag_cli.local.provider import read_provider
from rag_cli.local.report import IndexingReport, say
from rag_cli.local.stack import Stack
from rag_cli.local.supervisor import in_background, keep_running
from rag_cli.target import DEFAULT_DATA_DIR
from rag_core.documents import is_litter
from rag_core.environment import Environment
from rag_core.errors import ConfigurationError
from rag_core.observability import logger
from rag_core.services import Services

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run(docs: Path | None, data_dir: Path, port: int, *, local_embeddings: bool, auth: bool) -> None:
    """Serve until told to stop."""
    if docs:
        _check_docs(docs, data_dir)
    provider = read_provider(os.environ, local_embeddings=local_embeddings)
    _leave_the_users_account_out()
    try:
        _interrupt_once()
        with data_folder.claim(data_dir) as folder:
            loopback.require_free(port)
            _log_to(folder.log("dev"))
            if provider.local_chat:
                say("No OPENAI_BASE_URL or OPENAI_API_KEY is set, so the models run on this machine.")
            with Stack(folder, port, provider, auth=auth) as stack:
                services = Services(Environment.load(stack.variables))
                _start_upkeep(stack, services, docs)
                folder.publish(_endpoints(stack))
                _welcome(stack, services, docs, data_dir)
                _report_indexing(services)
    except KeyboardInterrupt:
        say("Stopped.")


def _check_docs(docs: Path, data_dir: Path) -> None:
    if not docs.is_dir():
        raise ConfigurationError(f"--docs: {docs} {'is not a folder' if docs.exists() else 'does not exist'}.")
    if not os.access(docs, os.R_OK | os.X_OK):
        raise ConfigurationError(f"--docs: {docs} cannot be read.")
    if data_dir.is_relative_to(docs) and not is_litter(f"{data_dir.relative_to(docs).as_posix()}/file"):
        raise ConfigurationError(f"The data folder {data_dir} would be indexed with --docs. Choose another --data-dir.")


def _leave_the_users_account_out() -> None:
    """From here on, neither this process nor its children can find the user's AWS account or provider keys."""
    kept = process.clean_environment()
    os.environ.clear()
    no_proxy = ",".join(filter(None, [kept.get("no_proxy") or kept.get("NO_PROXY"), loopback.HOST, "localhost"]))
    os.environ.update(
        kept,
        AWS_ACCESS_KEY_ID="local",
        AWS_SECRET_ACCESS_KEY="local",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        NO_PROXY=no_proxy,
        no_proxy=no_proxy,
    )


def _interrupt_once() -> None:
    """The first signal unwinds the main thread. Later ones are ignored, so that the clean-up finishes."""

    def interrupt(*_: object) -> None:
        if not process.ending.is_set():
            process.ending.set()
            raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        # nohup asks for SIGHUP to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)


def _log_to(path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8")
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    cast("logging.StreamHandler[Any]", logger.registered_handler).setStream(handler.stream)
    logging.getLogger(logger.name).propagate = False


def _start_upkeep(stack: Stack, services: Services, docs: Path | None) -> None:
    def requeue() -> None:
        repair.requeue_unsettled(services)

    def recover_aws() -> None:
        stack.provision()
        requeue()

    after_restart = {stack.aws.child: recover_aws, stack.ingest: requeue}
    for child in stack.children:
        keep_running(child, after_restart.get(child, lambda: None))
    # The queue is not kept across a start.
    requeue()
    in_background(lambda: repair.move_index_if_needed(services), "Moving to the new embedding model")
    if docs:
        in_background(Mirror(services, docs).watch, f"Watching {docs}")


def _endpoints(stack: Stack) -> dict[str, object]:
    return {
        "api": stack.url,
        "aws": stack.aws.url,
        "bucket": stack.variables["DOCUMENTS_BUCKET"],
        "opensearch": stack.opensearch.url,
        "environment": stack.variables,
    }


def _welcome(stack: Stack, services: Services, docs: Path | None, data_dir: Path) -> None:
    environment, settings = services.environment, services.settings.current()
    where = "" if data_dir == DEFAULT_DATA_DIR.resolve() else f" --data-dir {shlex.quote(str(data_dir))}"
    chat_host = urlsplit(environment.openai_base_url).hostname
    embedding_host = urlsplit(environment.embedding_base_url).hostname or chat_host
    adding = f"watching {docs}" if docs else f"upload them on the page, or run `agentic-rag sync DIR{where}`"
    say("")
    say(f"Agentic RAG is ready at {stack.url}  (Ctrl-C stops it)")
    say(f"  Chat model   {settings.chat_model} at {chat_host}")
    say(f"  Embeddings   {settings.embedding_model} at {embedding_host}")
    for name, value in services.settings.overrides().items():
        variable = name.upper().replace("-", "_")
        if name.endswith("-model") and stack.variables.get(variable, value) != value:
            say(f"               The setting {name} overrides {variable}: `agentic-rag config unset {name}{where}`")
    say(f"  Documents    {adding}")
    say(f"  Data, logs   {data_dir}")
    if environment.auth == "required":
        say(f"  Access       needs a key: make one with `agentic-rag keys create NAME{where}`")
    say("")


def _report_indexing(services: Services) -> None:
    report, pause = IndexingReport(), 1.0
    while True:
        time.sleep(pause)
        started = time.monotonic()
        # The local AWS may be restarting, which the supervisor reports.
        with suppress(BotoCoreError, ClientError):
            attributes = services.sqs.get_queue_attributes(
                QueueUrl=services.environment.queue_url, AttributeNames=["ApproximateNumberOfMessages"]
            )["Attributes"]
            report.update(services.catalog.summaries(), int(attributes["ApproximateNumberOfMessages"]))
        # Counting many documents takes a while, and holds up other callers.
        pause = min(max(1.0, 20 * (time.monotonic() - started)), 60)

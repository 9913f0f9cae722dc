"""What `doctor` checks. Each check returns what it saw, or raises with what is wrong."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from rag_chat.access.keys import ApiKeys
from rag_chat.agent import tools
from rag_chat.agent.markup import TextSorter
from rag_chat.agent.model import ChatModel
from rag_chat.agent.question import Question
from rag_chat.agent.reply import Reply
from rag_chat.search.rerank import relevance
from rag_cli import drift
from rag_cli.api_client import Api
from rag_cli.target import Target
from rag_core.errors import RagError
from rag_core.settings import Settings
from rag_ingest.indexes import plan_index


class FindingError(RagError):
    """A failure that needs other advice than its check's usual."""

    def __init__(self, message: str, advice: str) -> None:
        super().__init__(message)
        self.advice = advice


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[Target], str]
    # {chat} and {embeddings} stand for those models' addresses.
    advice: str
    # The check whose failure would make this one's misleading.
    needs: str = ""


def _settings(target: Target) -> str:
    overrides = target.services.settings.overrides()
    for name, value in overrides.items():
        Settings.from_values({name: value})
    return f"{len(overrides)} changed from the defaults, all valid"


def _ask_model(target: Target, text: str, *, with_tools: bool) -> Reply:
    settings = target.services.settings.current()
    definitions = tools.definitions(Question(text, "agent", ["default"]), settings, ()) if with_tools else []
    messages = [{"role": "system", "content": settings.agent_prompt}] * with_tools + [{"role": "user", "content": text}]
    reply = Reply(TextSorter())
    model = ChatModel(target.services.providers.chat(), settings.chat_model)
    asyncio.run(model.stream(settings, messages, definitions, reply, lambda _: None))
    list(reply.close())
    return reply


def _model(target: Target) -> str:
    name = target.services.settings.current().chat_model
    if not _ask_model(target, "Reply with the word OK.", with_tools=False).text:
        raise FindingError(f"{name} answered with no text.", "Raise max-output-tokens, or turn its reasoning down.")
    return f"{name} answers"


def _tool_calling(target: Target) -> str:
    reply = _ask_model(target, "Search the documents for the annual leave policy.", with_tools=True)
    if not any(call.name == tools.SEARCH and call.parsed() for call in reply.calls):
        raise RagError("The model printed its call as text." if reply.printed_a_call else "The model made no search.")
    return "the model calls the search tool"


def _vector_size(target: Target) -> str:
    services = target.services
    planned, state = plan_index(services, 0), services.catalog.index_state()
    seen = f"{planned.model.name} gives {planned.dimensions} dimensions"
    if state and not state.active.is_like(planned):
        held = f"the index in use was made for {state.active.model.name} with {state.active.dimensions}"
        raise FindingError(f"{seen}, but {held}.", "Run `agentic-rag reindex` to move to the new model.")
    return seen


def _index(target: Target) -> str:
    services = target.services
    if not (state := services.catalog.index_state()):
        services.index.exists("chunks-probe")
        return "OpenSearch answers; the index is made with the first document"
    damage = drift.find_damage(services, state)
    if damage.incomplete or damage.orphans:
        seen = f"{len(damage.incomplete)} documents are incomplete, and {len(damage.orphans)} have left chunks behind."
        raise FindingError(seen, "Run `agentic-rag reindex`.")
    return f"{state.active.name} agrees with the catalog"


def _queue(target: Target) -> str:
    services, environment = target.services, target.services.environment
    attributes = services.sqs.get_queue_attributes(QueueUrl=environment.queue_url, AttributeNames=["All"])["Attributes"]
    notifications = services.s3.get_bucket_notification_configuration(Bucket=environment.documents_bucket)
    if attributes["QueueArn"] not in [each["QueueArn"] for each in notifications.get("QueueConfigurations", [])]:
        raise RagError("The documents bucket sends no events to the ingest queue.")
    messages = sum(int(count) for name, count in attributes.items() if name.startswith("ApproximateNumberOfMessages"))
    behind = len(drift.unsettled_keys(services))
    if behind and not messages:
        raise FindingError(f"{behind} files are not up to date, and nothing is queued.", "Run `agentic-rag reindex`.")
    stuck = [each.error for each in services.catalog.summaries() if each.status == "processing" and each.error]
    if stuck:
        raise FindingError(f"{len(stuck)} files are being retried: {stuck[0]}", "Mend that cause; they then go on.")
    return f"{messages} messages waiting or under way"


def _rerank(target: Target) -> str:
    settings = target.services.settings.current()
    if not settings.rerank:
        return "off"
    relevance(target.services, settings, "leave", ["annual leave", "distributed locks"])
    return f"{settings.rerank_model} answers"


@contextmanager
def _api(target: Target) -> Iterator[Api]:
    if target.services.environment.auth == "off":
        yield Api(target.api_url)
        return
    keys = ApiKeys(target.services.table)
    record, key = keys.create("doctor", read="*", write=[], expires_at=time.time() + 3_600)
    try:
        yield Api(target.api_url, key)
    finally:
        keys.revoke(record.id)


def _stream(target: Target) -> str:
    with _api(target) as api:
        arrivals: list[tuple[float, dict[str, Any]]] = []
        for event in api.chat({"query": "In one sentence, what are these documents about?", "mode": "standard"}):
            arrivals.append((time.monotonic(), event))
        (first_at, start), (last_at, last) = arrivals[0], arrivals[-1]
        api.call("DELETE", f"/api/conversations/{start['conversation_id']}")
    if last["type"] == "error":
        raise RagError(f"The chat function answered {last['code']}: {last['message']}")
    spread_ms = (last_at - first_at) * 1_000
    # The server spent total_ms between these two events, so a stream spreads them about as far.
    if spread_ms < last["usage"]["total_ms"] / 4:
        raise FindingError(
            "The answer arrived all at once.",
            "The Function URL needs InvokeMode RESPONSE_STREAM and the function AWS_LWA_INVOKE_MODE=response_stream. "
            "A proxy in between must not buffer text/event-stream.",
        )
    return f"{len(arrivals)} events arrived over {spread_ms / 1_000:.1f} s"


CHECKS = (
    Check("settings", _settings, "Mend it with `agentic-rag config set NAME VALUE` or `config unset NAME`."),
    Check("model", _model, "Check the address {chat}, the chat-model setting and the key."),
    Check(
        "tool calling",
        _tool_calling,
        "Choose a model that calls tools (vLLM needs --enable-auto-tool-choice and a --tool-call-parser), "
        "or `config set default-mode standard`.",
        needs="model",
    ),
    Check("vector size", _vector_size, "Check the address {embeddings}, the embedding-model setting and the key."),
    Check("rerank", _rerank, "Check RERANK_URL, the rerank-model setting and the key, or `config set rerank false`."),
    Check("index", _index, "Check that OpenSearch is up, and that you may assume the stack's OperatorRoleArn."),
    Check("queue", _queue, "Deploy again (or restart `dev`) to restore the wiring, then run `agentic-rag reindex`."),
    Check("stream", _stream, "See the chat function's log, and the checks above."),
)

"""What an operator learns about each run."""

from rag_chat.agent.events import Usage
from rag_chat.conversations.turn import Turn
from rag_core.environment import Environment
from rag_core.observability import emit_metrics, logger


def report(environment: Environment, turn: Turn, caller_id: str, first_token_ms: float | None) -> None:
    usage = turn.usage or Usage()
    outcome = turn.error.code if turn.error else turn.stop_reason
    ids = {"message_id": turn.message_id, "caller": caller_id}
    logger.info("Run ended", extra={**ids, "mode": turn.mode, "outcome": outcome, **usage.model_dump()})
    counts = {
        "Runs": 1,
        "RunErrors": int(turn.error is not None),
        "Searches": usage.searches,
        "ModelCalls": usage.model_calls,
        "InputTokens": usage.input_tokens,
        "OutputTokens": usage.output_tokens,
    }
    if turn.stop_reason:
        counts["Stop" + turn.stop_reason.title().replace("_", "")] = 1
    timings: dict[str, float] = {"RunDuration": usage.total_ms}
    if first_token_ms is not None:
        timings["TimeToFirstToken"] = round(first_token_ms)
    emit_metrics(environment, "chat", counts=counts, milliseconds=timings)

"""How each provider streams a reply, and which requests it refuses."""

import json
import uuid

PROVIDERS = ("generic", "openai", "azure", "deepseek", "qwen", "gemini", "ollama", "vllm", "llama.cpp", "gateway")
SIGNATURE = {"google": {"thought_signature": "signed"}}


def objection(provider, request):
    """Why the provider would answer 400, if it would."""
    messages = request["messages"]
    calls = [call for message in messages for call in message.get("tool_calls", [])]
    assistants = [message for message in messages if message["role"] == "assistant"]
    roles = [message["role"] for message in messages]
    checks = {
        "tool history without tools": calls and not request.get("tools"),
        "a blank message": any(not (m.get("content") or "").strip() and not m.get("tool_calls") for m in messages),
        "tool arguments that are no JSON object": not all(_is_object(call["function"]["arguments"]) for call in calls),
        "a call without a name": not all(call["function"]["name"] for call in calls),
        "calls and results do not pair up": [call["id"] for call in calls]
        != [message["tool_call_id"] for message in messages if message["role"] == "tool"],
        "a call id is empty or repeated": len({call["id"] for call in calls} - {""}) != len(calls),
        "roles must alternate": any(a == b != "tool" for a, b in zip(roles, roles[1:], strict=False)),  # noqa: RUF007
        "a system message after the first": "system" in roles[1:],
        "the last message is the assistant's": roles[-1] == "assistant",
    }
    if provider in ("openai", "azure"):
        checks |= {
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.": "max_tokens" in request,
            "Function tools need reasoning_effort set to 'none'.": request.get("tools")
            and request.get("reasoning_effort") != "none",
            "an unknown message field": any("reasoning_content" in message for message in messages),
        }
    if provider == "deepseek":
        checks["The reasoning_content in the thinking mode must be passed back to the API."] = any(
            message.get("tool_calls") and "reasoning_content" not in message for message in assistants
        )
    if provider == "gemini":
        checks["Function call is missing a thought_signature."] = any(
            call.get("extra_content") != SIGNATURE for call in calls
        )
    if provider in ("deepseek", "ollama"):
        checks["max_completion_tokens would be ignored"] = "max_tokens" not in request
    if provider == "ollama":
        checks["tool_choice is not supported"] = "tool_choice" in request
    return next((problem for problem, broken in checks.items() if broken), None)


def frames(provider, request, reply):
    def frame(**chunk):
        return f"data: {json.dumps({'object': 'chat.completion.chunk', **chunk}, ensure_ascii=False)}\n\n".encode()

    def delta(body, finish=None):
        return frame(choices=[{"index": 0, "delta": body, "finish_reason": finish}])

    if provider == "azure":
        yield frame(choices=[]) + delta(None)
    yield from [b": ping\n\n"] * (reply.comments or provider == "llama.cpp")
    field = "reasoning" if provider in ("ollama", "vllm") else "reasoning_content"
    yield from (delta({field: part}) for part in _parts(reply.reasoning))
    yield from (delta({"role": "assistant", "content": part}) for part in _parts(reply.text))
    for index, call in enumerate(reply.calls):
        yield from (delta({"tool_calls": [part]}) for part in _call_parts(provider, index, call))
    yield from map(delta, reply.deltas)
    if reply.tail:
        yield reply.tail
    if reply.finish:
        usual = "tool_calls" if reply.calls and provider != "gemini" else "stop"
        end = delta({}, usual if reply.finish == "auto" else reply.finish)
        if reply.usage and request.get("stream_options", {}).get("include_usage"):
            end += frame(choices=[], usage={"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110})
        yield end + b"data: [DONE]\n\n"


def _parts(text):
    return text if isinstance(text, list) else [text[at : at + 7] for at in range(0, len(text), 7)]


def _call_parts(provider, index, call):
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments, ensure_ascii=False)
    first = {"id": f"call_{uuid.uuid4().hex[:9]}", "type": "function"}
    if provider == "gemini":
        return [first | {"function": {"name": call.name, "arguments": arguments}, "extra_content": SIGNATURE}]
    if provider == "ollama":
        return [first | {"index": 0, "function": {"name": call.name, "arguments": arguments}}]
    place = {"index": index + 1 if provider == "gateway" else index}
    blank_id, blank_name = ({"id": ""}, {"name": ""}) if provider == "qwen" else ({}, {})
    rest = [place | blank_id | {"function": blank_name | {"arguments": part}} for part in _parts(arguments)]
    return [first | place | {"function": {"name": call.name, "arguments": ""}}, *rest]


def _is_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except ValueError:
        return False

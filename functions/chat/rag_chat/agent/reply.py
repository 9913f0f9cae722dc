"""One reply of the model, merged from streamed chunks in any provider's style."""

import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rag_chat.agent.events import Content, Thinking
from rag_chat.agent.markup import TextEvent, TextSorter
from rag_core.text import well_formed

Message = dict[str, Any]
_REASONING_FIELDS = ("reasoning_content", "reasoning")
# Other providers' names for running out of tokens, and for breaking off.
_ENDINGS = dict.fromkeys(("model_length", "max_tokens"), "length") | dict.fromkeys(
    ("abort", "aborted", "network_error", "insufficient_system_resource"), "error"
)


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    # Fields we do not know, such as Gemini's thought signature, which must go back as they came.
    extra: dict[str, Any] = field(default_factory=dict)

    def parsed(self) -> dict[str, Any] | None:
        """None unless the arguments are one JSON object that can be sent back."""
        try:
            value = json.loads(self.arguments)
            json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError):
            return None
        return value if isinstance(value, dict) else None


class Reply:
    def __init__(self, sorter: TextSorter) -> None:
        self.text = ""
        self.calls: list[ToolCall] = []
        self.finish_reason: str | None = None
        self.usage: dict[str, Any] = {}
        # Bytes of everything the model wrote.
        self.size = 0
        self._sorter = sorter
        self._by_index: dict[object, ToolCall] = {}
        self._to_send_back: Message = {}

    @property
    def printed_a_call(self) -> bool:
        return self._sorter.saw_markup

    def add(self, chunk: dict[str, Any]) -> Iterator[TextEvent]:
        self.usage = chunk.get("usage") or self.usage
        for choice in (chunk.get("choices") or [])[:1]:
            if reason := choice.get("finish_reason"):
                self.finish_reason = _ENDINGS.get(str(reason).lower(), str(reason))
            delta = choice.get("delta") or choice.get("message") or {}
            yield from self._add_reasoning(delta)
            content = delta.get("content") or delta.get("refusal")
            for part in content if isinstance(content, list) else [{"text": content}]:
                for thought in part.get("thinking") or []:
                    yield self._thinking(thought if isinstance(thought, str) else thought.get("text", ""))
                if text := part.get("text"):
                    self._count(text)
                    yield from self._sort(text)
            for piece in delta.get("tool_calls") or []:
                self._add_call(piece)

    def close(self) -> Iterator[TextEvent]:
        return self._sort("", last=True)

    def as_message(self, used_ids: set[str]) -> Message:
        """For the next request. Gives each call an id that is new, and leaves broken arguments out."""
        calls = []
        for call in self.calls:
            if not call.id or call.id in used_ids:
                call.id = uuid.uuid4().hex[:9]
            used_ids.add(call.id)
            arguments = json.dumps(call.parsed() or {}, ensure_ascii=False)
            function = {"name": call.name or "unknown", "arguments": arguments}
            calls.append(call.extra | {"id": call.id, "type": "function", "function": function})
        sent_back = {name: well_formed(v) if isinstance(v, str) else v for name, v in self._to_send_back.items()}
        return {"role": "assistant", "content": self.text.strip() or None, "tool_calls": calls, **sent_back}

    def _add_reasoning(self, delta: dict[str, Any]) -> Iterator[Thinking]:
        back = self._to_send_back
        thoughts = {name: delta[name] for name in _REASONING_FIELDS if isinstance(delta.get(name), str)}
        for name, text in thoughts.items():
            back[name] = back.get(name, "") + text
        details = delta.get("reasoning_details") or []
        for detail in details:
            _merge_detail(back.setdefault("reasoning_details", []), detail)
        if delta.get("extra_content"):
            back["extra_content"] = delta["extra_content"]
        # Some send the same words under several names.
        if thought := next(filter(None, thoughts.values()), "") or "".join(d.get("text") or "" for d in details):
            yield self._thinking(thought)

    def _thinking(self, text: str) -> Thinking:
        self._count(text)
        return Thinking(text=well_formed(text))

    def _sort(self, text: str, *, last: bool = False) -> Iterator[TextEvent]:
        for event in self._sorter.feed(text, last=last):
            if not isinstance(event, Thinking):
                self.text = self.text + event.text if isinstance(event, Content) else ""
            yield event

    def _add_call(self, piece: dict[str, Any]) -> None:
        function = piece.get("function") or {}
        id, name, arguments = str(piece.get("id") or ""), str(function.get("name") or ""), function.get("arguments")
        arguments = json.dumps(arguments) if isinstance(arguments, dict | list) else str(arguments or "")
        index = piece.get("index")
        call = self._by_index.get(index) if index is not None else self.calls[-1] if self.calls else None
        # The index alone cannot be trusted: some give every call index 0, or none.
        if call and id and call.id and id != call.id:
            call = next((earlier for earlier in self.calls if earlier.id == id and not name), None)
        elif call and (arguments.startswith("{") or (name and index is None)) and call.parsed() is not None:
            name, call = name or call.name, None
        if call is None:
            call = ToolCall()
            self.calls.append(call)
        self._by_index[index] = call
        call.id, call.name = call.id or well_formed(id), call.name or well_formed(name)
        call.arguments += arguments
        call.extra |= {k: v for k, v in piece.items() if v and k not in ("id", "index", "type", "function")}
        self._count(name + arguments)

    def _count(self, text: str) -> None:
        self.size += len(text.encode(errors="replace"))


def _merge_detail(details: list[dict[str, Any]], part: dict[str, Any]) -> None:
    """OpenRouter sends a block of reasoning a word at a time, each word in the whole block's wrapping."""
    last = details[-1] if details else {}
    if "text" in last and all(last.get(name) == part.get(name) for name in ("type", "index")):
        last |= {name: value for name, value in part.items() if value} | {
            "text": last["text"] + (part.get("text") or "")
        }
    else:
        details.append(dict(part))

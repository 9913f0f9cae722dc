"""The request fields that providers disagree on: guessed from the model's name, and corrected by its refusals."""

import re
from typing import Any

from rag_core.settings import Settings

_OPENAI_REASONER = re.compile(r"(?:^|[/.])(?:gpt-[5-9]|o\d)")
# These refuse tools on Chat Completions unless reasoning is explicitly off.
_NEEDS_NO_REASONING = re.compile(r"(?:^|[/.])gpt-(?:5\.[6-9]|[6-9])")


class Dialect:
    def __init__(self, model: str) -> None:
        self._uses = {
            "max_completion_tokens": bool(_OPENAI_REASONER.search(model)),
            "reasoning_effort": bool(_NEEDS_NO_REASONING.search(model)),
            "stream_options": True,
        }

    def fields(self, settings: Settings) -> dict[str, Any]:
        limit: str = settings.max_tokens_field
        if limit == "auto":
            limit = "max_completion_tokens" if self._uses["max_completion_tokens"] else "max_tokens"
        fields: dict[str, Any] = {limit: settings.max_output_tokens}
        if settings.reasoning_effort != "auto":
            fields["reasoning_effort"] = settings.reasoning_effort
        elif self._uses["reasoning_effort"]:
            fields["reasoning_effort"] = "none"
        if self._uses["stream_options"]:
            fields["stream_options"] = {"include_usage": True}
        if settings.temperature is not None:
            fields["temperature"] = settings.temperature
        return fields

    def learn(self, refusal: str, sent: dict[str, Any], tried: set[str]) -> bool:
        """Change the field that a 400 names. True if there is something new to try."""
        for name in self._uses:
            if name in refusal and name not in tried:
                tried.add(name)
                self._uses[name] = name not in sent
                return True
        return False

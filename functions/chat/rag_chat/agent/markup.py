"""Sorting a model's streamed text into answer, inline reasoning, and tool calls printed as text."""

import re
from collections.abc import Iterator

from rag_chat.agent.events import Content, Reset, Thinking
from rag_core.text import well_formed

_THOUGHTS = ("think", "thinking", "thought", "reasoning")
_OPENS_THOUGHT = tuple(f"<{tag}>" for tag in _THOUGHTS)
_CLOSES_THOUGHT = tuple(f"</{tag}>" for tag in _THOUGHTS)
_TOOL_TAGS = (
    *(
        "<tools>",
        "<tool_call",
        "</tool_call",
        "<tool_use",
        "<tool_code",
        "<tool_response",
        "<minimax:tool_call",
        "<seed:tool_call",
    ),
    *("<function=", "<function_call", "<invoke name", "<knowledge_search", "<passage n=", "<search query="),
    *("<response>[{", "<response>{"),
    *(
        "<|tool",
        "<|python_tag",
        "<|channel",
        "<|start",
        "<|im_",
        "<｜tool",
        "<｜DSML",
        "<｜｜DSML",
        "[TOOL_CALLS]",
        "[TOOL_REQUEST]",
    ),
)
_TOOL_NAMES = ("knowledge_search", "knowledge_read")
_AFTER_A_NAME = ("(", " (", "{", " {", "[", "\n", ":", '"', ' "', " query", " passage")
_BARE_CALLS = tuple(
    spelling
    for name in _TOOL_NAMES
    for spelling in (f"Action: {name}", f"functions.{name}", *(name + after for after in _AFTER_A_NAME))
)
_SUSPECT = re.compile(r"[<\[{`\n]|(?<![A-Za-z])[Afk]")
_JSON_START = re.compile(r"(?:\[\s{0,20})?(?:\{\s{0,20}|\Z)([\"']|\Z)")
# JSON that is a call or its arguments without naming a tool of ours, by the key that gives it away.
_NAMELESS_CALLS = {
    key: re.compile(rf"(?:```\w*\s*)?(?:\[\s*)?\{{\s*{opening}")
    for key, opening in {
        '"query"': r'"query"\s*:\s*"',
        '"passage"': r'"passage"\s*:\s*\d',
        '"function"': r'(?:"type"\s*:\s*)?"function"',
        '"arguments"': r'"name"\s*:\s*"\w+"\s*,\s*"(?:arguments|parameters)"',
    }.items()
}
_BACKTICKS = re.compile(r"`+")
# How much of a JSON object or a code block is held while looking for a tool's name in it.
_WINDOW = 120

TextEvent = Content | Thinking | Reset


class TextSorter:
    """Holds back only what might still turn out to be markup. How the text is split makes no difference."""

    def __init__(self, quoted: str = "") -> None:
        """`quoted` is the question and the passages. What they mention, an answer may well mention too."""
        self.saw_markup = False
        self._names = () if any(name in quoted for name in _TOOL_NAMES) else _TOOL_NAMES
        self._bare_calls = _BARE_CALLS if self._names else ()
        self._tags = tuple(tag for tag in _TOOL_TAGS if tag not in quoted)
        self._closers = tuple(tag for tag in _CLOSES_THOUGHT if tag not in quoted)
        self._nameless_calls = [pattern for key, pattern in _NAMELESS_CALLS.items() if key not in quoted]
        self._held = ""
        self._previous = ""
        self._has_spoken = False
        self._thought_ends = ""
        self._code = ""

    def feed(self, text: str, *, last: bool = False) -> Iterator[TextEvent]:
        self._held += text
        # An emoji can arrive as two halves of a surrogate pair.
        if not last and "\ud800" <= self._held[-1:] <= "\udbff":
            return
        self._held = well_formed(self._held)
        said = ""
        while self._held and not self.saw_markup:
            step = self._think(last) if self._thought_ends else self._speak(last)
            if step is None:
                break
            if isinstance(step, str):
                said += step
            else:
                yield from [Content(text=said), step] if said else [step]
                said = ""
        if said:
            yield Content(text=said)

    def _think(self, last: bool) -> Thinking | str | None:
        thought, closed, rest = self._held.partition(self._thought_ends)
        if closed:
            self._thought_ends = ""
        elif not last and (at := thought.rfind("<")) >= 0 and self._thought_ends.startswith(thought[at:]):
            thought, rest = thought[:at], thought[at:]
        self._held = rest
        return Thinking(text=thought) if thought else "" if closed else None

    def _speak(self, last: bool) -> Reset | str | None:
        """Text to pass on, or None to wait for more."""
        if not self._has_spoken:
            self._held = self._held.lstrip()
            if opening := next(filter(self._held.startswith, _OPENS_THOUGHT), None):
                self._thought_ends = opening.replace("<", "</")
                self._held = self._held.removeprefix(opening)
                return ""
            if not self._held or (not last and _might_become(self._held, _OPENS_THOUGHT)):
                return None
        suspect = _SUSPECT.search(self._previous + self._held, len(self._previous))
        plain = suspect.start() - len(self._previous) if suspect else len(self._held)
        if plain:
            return self._release(plain)
        # Some chat templates open the thought themselves, so that only its end is seen.
        if not self._code and (closing := next(filter(self._held.startswith, self._closers), None)):
            self._held, self._has_spoken, self._previous = self._held.removeprefix(closing), False, ""
            return Reset()
        length = self._harmless(last)
        return self._release(length) if length else None

    def _harmless(self, last: bool) -> int:
        """How much can be passed on, now that the held text begins with a suspect character."""
        held = self._held
        if held[0] == "`":
            return self._backticks(last)
        if held[0] == "\n":
            self._code = self._code if len(self._code) >= 3 else ""
            return 1
        openers = self._bare_calls if self._code else self._bare_calls + self._tags
        if held.startswith(openers):
            self.saw_markup = True
            return 0
        if not last and _might_become(held, openers + _OPENS_THOUGHT + _CLOSES_THOUGHT):
            return 0
        # A reply that was cut short in the middle of a tag.
        if len(held) > 4 and not self._code and _might_become(held, self._tags):
            self.saw_markup = True
            return 0
        if held.startswith(_OPENS_THOUGHT):
            # The answer is talking about the tag, so its closing twin is only talk too.
            self._closers = ()
        return int(self._window_is_clean(last)) if _JSON_START.match(held) else 1

    def _backticks(self, last: bool) -> int:
        ticks = _BACKTICKS.match(self._held)
        assert ticks
        if ticks.end() == len(self._held) and not last:
            return 0
        if not self._code and ticks.end() >= 3 and not self._window_is_clean(last):
            return 0
        self._code = ticks[0] if not self._code else "" if ticks[0].startswith(self._code) else self._code
        return ticks.end()

    def _window_is_clean(self, last: bool) -> bool:
        window = self._held[:_WINDOW]
        # In code that the answer has led up to, it is an example.
        is_example = self._has_spoken and (self._code or window.startswith("`"))
        is_nameless_call = not is_example and any(pattern.match(window) for pattern in self._nameless_calls)
        self.saw_markup = is_nameless_call or any(name in window for name in self._names)
        return not self.saw_markup and (last or len(self._held) >= _WINDOW)

    def _release(self, length: int) -> str:
        text, self._held = self._held[:length], self._held[length:]
        self._has_spoken, self._previous = True, text[-1]
        return text


def _might_become(text: str, wholes: tuple[str, ...]) -> bool:
    return any(whole.startswith(text) for whole in wholes)

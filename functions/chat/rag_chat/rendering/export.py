"""A conversation as a Markdown file, in which nothing that a user, document or model wrote can run or be fetched."""

import re
from collections.abc import Iterator, Sequence

from rag_chat.conversations.shown import Source
from rag_chat.conversations.turn import Turn
from rag_chat.rendering.markdown import code_lines

_SPECIAL = re.compile(r"[\\`*_\[\]<>#|~&]")
# What is passed over (an escape, a code span), or else what starts HTML, an image, or a link that is not to the web.
_ACTIVE = re.compile(
    r"\\.|(?<!`)(`{1,3})[^`|]+\1(?!`)|(?P<active><(?=[A-Za-z/!?])|(?<=!)\[|(?<=\])(?:\((?!https?://)|:))"
)


def export(title: str, turns: Sequence[Turn], sources: Sequence[Sequence[Source]]) -> str:
    sections = (part for turn, cited in zip(turns, sources, strict=True) for part in _turn(turn, cited))
    return "\n\n".join([f"# {_plain(title)}", *sections]) + "\n"


def _turn(turn: Turn, sources: Sequence[Source]) -> Iterator[str]:
    yield f"## {_plain(turn.question)}"
    if turn.answer.strip():
        yield _inert(turn.answer.strip())
    if turn.error:
        yield f"*{_plain(turn.error.message)}*"
    for source in sources:
        place = [source.key, source.section, f"p. {source.page}" if source.page else ""]
        state = "" if source.state == "current" else f" ({source.state})"
        yield f"**\\[{source.n}\\]** {_plain(' · '.join(filter(None, place)))}{state}\n> {_plain(source.text)}"


def _plain(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def _inert(answer: str) -> str:
    lines = re.split(r"\r\n?|\n", answer)
    # A fence left open by a stopped run would take in the rest of the file.
    if len(lines) + 1 in code_lines(f"{answer}\n\nend"):
        fences = (re.match(r" {0,3}(`{3,}|~{3,})", lines[n]) for n in sorted(code_lines(answer)))
        opened = [fence[1] for fence in fences if fence]
        lines.append(next(f for f in reversed(opened) if len(lines) + 2 not in code_lines(f"{answer}\n{f}\n\nend")))
    code = code_lines("\n".join(lines))
    return "\n".join(line if n in code else _ACTIVE.sub(_escape, line) for n, line in enumerate(lines))


def _escape(match: re.Match[str]) -> str:
    return f"\\{match[0]}" if match["active"] else match[0]

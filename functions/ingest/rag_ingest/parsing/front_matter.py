"""YAML front matter between `---` lines, and TOML between `+++` lines."""

import re
from functools import cache
from typing import Any

from rag_ingest.parsing import limits

_BLOCK = re.compile(r"\s*?^(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S | re.M)
_FIELD = re.compile(r"""(?:[ \t]*(?:#.*)?\n)*[ \t]*(?:\{|["']?\w[\w .-]{0,40}["']?[ \t]*[:=])""")
_MAX_VALUES = 10_000


def split_front_matter(text: str) -> tuple[str, dict[str, Any], list[str]]:
    """Returns the body, the fields and warnings. A block that is not sound front matter stays in the body."""
    match = _BLOCK.match(text[: limits.MAX_FRONT_MATTER_CHARACTERS])
    if not match or not _FIELD.match(match[2]) or _reads_as_prose(match[2]):
        return text, {}, []
    try:
        fields = _load_yaml(match[2]) if match[1] == "---" else _load_toml(match[2])
        _check_expansion(fields)
    except (ValueError, RecursionError) as error:
        return text, {}, [f"The front matter could not be read ({error}), so it was kept as text."]
    if not isinstance(fields, dict):
        return text, {}, ["The front matter is not a list of `name: value` lines, so it was kept as text."]
    return text[match.end() :].lstrip("\n"), {str(key): value for key, value in fields.items()}, []


def _reads_as_prose(block: str) -> bool:
    """Whether this is a passage between two rules, such as "Note: do this first.", that happens to be valid YAML."""
    lines = [line for line in block.splitlines() if line.strip()]
    if any(re.match(r"[a-z_][\w-]*\s*[:=]|(Title|Author|Date|Tags|Description):", line) for line in lines):
        return False
    return block.startswith("\n") or all(line.rstrip().endswith((".", "!", "?", "。", "！", "？")) for line in lines)


def _load_toml(block: str) -> Any:
    import tomllib

    return tomllib.loads(block)


def _load_yaml(block: str) -> Any:
    import yaml

    try:
        return yaml.load(block, _loader())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"invalid YAML near line {mark.line + 2}" if mark else "invalid YAML") from None


@cache
def _loader() -> Any:
    """A safe loader that keeps values as typed: YAML 1.1 reads NO as false, 1.10 as 1.1, 0123 as 83, 12:30 as 750."""
    import yaml

    class Loader(yaml.SafeLoader):
        pass

    def as_typed(_: Any, node: Any) -> Any:
        text = str(node.value)
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        if re.fullmatch(r"-?(0|[1-9]\d{0,17})", text):
            return int(text)
        if re.fullmatch(r"-?\d+\.\d+", text) and str(float(text)) == text:
            return float(text)
        return text

    for tag in ("bool", "int", "float", "timestamp", "value", "binary"):
        Loader.add_constructor(f"tag:yaml.org,2002:{tag}", as_typed)
    return Loader


def _check_expansion(fields: Any) -> None:
    """Aliases let a few lines stand for millions of values, or for a value inside itself."""
    pending = [(fields, 0)]
    for _ in range(_MAX_VALUES):
        if not pending:
            return
        value, depth = pending.pop()
        if depth > limits.MAX_METADATA_NESTING:
            raise ValueError("it is nested too deeply")
        if isinstance(value, dict | list | tuple):
            pending.extend((item, depth + 1) for item in (value.values() if isinstance(value, dict) else value))
    raise ValueError(f"it has over {_MAX_VALUES:,} values")

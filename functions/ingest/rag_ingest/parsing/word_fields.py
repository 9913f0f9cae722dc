"""Word's EQ fields, which hold their text in the field's code: characters with pinyin, circled numbers, fractions."""

import re

_CODE = re.compile(r'\s*EQ\s*(?:\\\*\s*(?:"[^"]*"|\S+)\s*)*+(?P<layout>\\.*?)\s*', re.I | re.S)
_INNERMOST = re.compile(r"\\(?P<switch>[a-z]+)(?:\s*\\[a-z]+\s*-?\d*)*\s*\((?P<arguments>[^()]*)\)", re.I)


def is_equation(code: str) -> bool:
    return bool(_CODE.fullmatch(code))


def equation_text(code: str) -> str:
    """What the field shows. It is never longer than the code."""
    match = _CODE.fullmatch(code)
    text = match["layout"] if match else code
    while (simpler := _INNERMOST.sub(_shown, text)) != text:
        text = simpler
    return text


def _shown(match: re.Match[str]) -> str:
    arguments = [argument.strip() for argument in re.split("[,;]", match["arguments"])]
    match match["switch"].lower():
        # One thing drawn over another: the reading or the circle comes first.
        case "o":
            return arguments[-1]
        case "f":
            return "/".join(arguments)
        case "r":
            return "√".join(["", *arguments][-2:])
    return match["arguments"]

"""Superscripts that follow a number. Written level with it, 10⁶ would read as 106, and 45 with a footnote as 451."""

import re

LEVEL = "0123456789-−–+"
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁻⁺"
_RAISE = str.maketrans(LEVEL, RAISED)
_FIGURES = re.compile(f"[{re.escape(LEVEL)}][0-9,]*\\s*")
# A sign may be in a run of its own, so text after one counts as following the number.
_AFTER_A_NUMBER = re.compile(rb"(?:(?<=[0-9+-])|(?<=\xe2\x88\x92))((?:\s*+<[^<>]*+>){1,60}+)([^<>]{1,20})(?=<)")
_BREAK = re.compile(rb"</(?:\w+:)?(?:p|h|si|is)>|<(?:\w+:)?(?:br|tab|line-break|s)\b[^>]*/>|>\s+<text:|^\s")


def raised(text: str) -> str:
    """Only figures are changed: "2nd" reads well as it is."""
    return text.translate(_RAISE) if _FIGURES.fullmatch(text) else text


def raise_in_xml(xml: bytes, superscript: re.Pattern[bytes]) -> bytes:
    """`superscript` finds, among the tags before a piece of text, the one that lifts it."""

    def lift(match: re.Match[bytes]) -> bytes:
        tags, text = match.groups()
        if not superscript.search(tags) or _BREAK.search(tags):
            return match[0]
        return tags + raised(text.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")

    return _AFTER_A_NUMBER.sub(lift, xml) if superscript.search(xml) else xml

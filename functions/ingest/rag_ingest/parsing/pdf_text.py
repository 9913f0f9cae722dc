"""Mends what typesetting, and liteparse after it, do to words."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from rag_ingest.parsing.characters import UNSPACED, clean

# Ligatures, Kangxi radicals, compatibility ideographs and Arabic presentation forms: glyphs posing as characters.
_GLYPHS = re.compile("[\ufb00-\ufb06\u2e80-\u2fd5\uf900-\ufaff\ufb50-\ufdef\ufe70-\ufefc]")
# Radicals that fonts share with ordinary characters and for which Unicode gives no equivalent; Wingdings' ticks.
_STAND_INS = str.maketrans(
    "⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻫⻬⻭⻮⻯⻰⻲戶\uf0fe\uf0fd\uf0fc\uf0fb\uf0a8",
    "民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄斉齐歯齿竜龙亀户☑☒✓✗☐",
)
_TICKS = "\uf0fe\uf0fd\uf0fc\uf0fb\uf0a8"
# TeX's fonts, when they have no Unicode map, give this for "ff".
_TEX_LIGATURE = re.compile("(?<=[A-Za-z])↵(?=[a-z-])")

_GAP = re.compile(f"(?<=[{UNSPACED}“”‘’—…]) +(?=[{UNSPACED}])|(?<=[{UNSPACED}]) +(?=[“”‘’—…])")
_WRITTEN_GAP = re.compile(f"(?=([{UNSPACED}] [{UNSPACED}]))")
_LETTER_SPACED = re.compile(f"(?<![{UNSPACED}])[{UNSPACED}](?: [{UNSPACED}])+(?![{UNSPACED}])")

# PDFium puts U+FFFE for a hyphen that ends a line.
_BROKEN_WORD = re.compile(r"(?<![^\W\d_])([^\W\d_]+)\ufffe([^\W\d_]+)")
_COMPOUND = re.compile(
    r"(self|well|non|third|long|short|high|low|full|part|cross|real|large|small|open|end|two|one|e)-(?!(er|est|ing|ly"
    r"|ed|n?ers?|ity|ies|ment)$).*|.*-(based|related|specific|driven|level|term|party|free|oriented|of|the|to)",
    re.I,
)

# liteparse writes typographic quotation marks and dashes as ASCII.
_TO_ASCII = str.maketrans("‘’‚‛“”„‟‐‑‒–—―−", "''''\"\"\"\"-------")
_FLATTENED = re.compile("['\"-]")
_EMPHASIS = re.compile(r"(?<![\\*])(\*{1,3})(?=[^\s*])(.+?)(?<=[^\s\\])\1(?!\*)")
_ESCAPE = re.compile(r"\\([\\*_`\[\]#<>~|])")


def mend_glyphs(text: str) -> str:
    text = re.sub(f"[{_TICKS}]", lambda match: match[0].translate(_STAND_INS), clean(text))
    text = _GLYPHS.sub(lambda match: unicodedata.normalize("NFKC", match[0]).translate(_STAND_INS), text)
    return _TEX_LIGATURE.sub("ff", text).replace("\xad", "")


class Mender:
    """Mends the blocks of one page, judging by its raw text and by the runs in which that is drawn."""

    def __init__(self, raw: str, runs: Iterable[str], *, hyphenates: bool) -> None:
        self.raw = mend_glyphs(raw.replace("\ufffe", "-"))
        self._written_gaps = set(_WRITTEN_GAP.findall(_LETTER_SPACED.sub("", mend_glyphs("\n".join(runs)))))
        self._broken_words = {
            (start, end): f"{start}-{end}" if _keeps_hyphen(start, end, raw, hyphenates) else start + end
            for start, end in (map(mend_glyphs, pair) for pair in _BROKEN_WORD.findall(raw))
        }
        # For each mark, what it was originally, by the characters on both sides, on either side, and on neither.
        self._originals: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        packed = "".join(self.raw.split())
        if (flat := packed.translate(_TO_ASCII)) != packed:
            for match in _FLATTENED.finditer(flat):
                for context in _contexts(
                    flat[max(match.start() - 3, 0) : match.start()], match[0], flat[match.end() : match.end() + 3]
                ):
                    self._originals[context].add(packed[match.start()])

    def mend(self, text: str) -> str:
        text = mend_glyphs(text)
        if "*" in text:
            text = _EMPHASIS.sub(lambda match: match[0] if match[0] in self.raw else match[2], text)
        text = _ESCAPE.sub(lambda match: match[0] if match[0] in self.raw else match[1], text)
        for (start, end), whole in self._broken_words.items():
            if start in text and end in text:
                text = re.sub(rf"\b{start}(- ?)?{end}\b", whole, text)
        if self._originals:
            text = _FLATTENED.sub(self._original, text)
        return _GAP.sub(lambda gap: " " if text[gap.start() - 1 : gap.end() + 1] in self._written_gaps else "", text)

    def _original(self, match: re.Match[str]) -> str:
        before = "".join(match.string[max(match.start() - 8, 0) : match.start()].split())[-3:]
        after = "".join(match.string[match.end() : match.end() + 8].split())[:3]
        for context in _contexts(before, match[0], after):
            if len(originals := self._originals.get(context, set())) == 1:
                return next(iter(originals))
        return match[0]


def _contexts(before: str, mark: str, after: str) -> list[tuple[str, str, str]]:
    return [(before, mark, after), (before, mark, ""), ("", mark, after), ("", mark, "")]


def _keeps_hyphen(start: str, end: str, raw: str, hyphenates: bool) -> bool:
    """Whether a hyphen at the end of a line belongs to the word, as in third-party."""
    page, compound = raw.lower(), f"{start}-{end}"
    if (start + end).lower() in page:
        return False
    return compound.lower() in page or not hyphenates or not end.islower() or bool(_COMPOUND.fullmatch(compound))

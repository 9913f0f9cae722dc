"""Rich Text Format, often met under the name .doc."""

import re

from rag_ingest.parsing import office
from rag_ingest.parsing.exponents import raised
from rag_ingest.parsing.properties import describe
from rag_ingest.parsing.result import Parsed
from rag_ingest.parsing.word_fields import equation_text

_CONTROLS = rb"(?:\\[a-z]++-?\d*+ ?|[{}\r\n])"
_DELETED = re.compile(rb"(?<!\\)\{(?:\\[a-z]++-?\d*+|\s)*?\\deleted(?![a-z0])")
_MARGIN = re.compile(rb"(?<!\\)\{\\(?:header|footer)[lrf]?(?![a-z])")
_EQUATION = re.compile(rb"\{\\field(?:\\fld[a-z]+|\s)*\{\\\*\\fldinst(?=(?:%s| )*+(?:EQ|eq)\b)" % _CONTROLS)
_EMPTY_RESULT = re.compile(rb"(?:%s|\s)*" % _CONTROLS)
_CHINESE_NUMBERING = re.compile(rb"\\levelnfc(?:1[18]|28|3[035789])(?!\d)|\\leveltext[^;}]{0,60}?\\u[1-9]\d{4}")
_IN_A_LIST = re.compile(rb"\\(?:ls|ilvl)\d+ ?")
_BRACE = re.compile(rb"\\.|[{}]", re.S)
_SUPERSCRIPT = re.compile(
    rb"(\\(?:super|up[1-9]\d*+)(?![a-z]) ?(?:\\(?!nosupersub|plain|up0|par|cell|chftn)[a-z]++-?\d*+ ?|[{\r\n])*+)"
    rb"([-+]?\d{1,3})(?!\d)"
)
# Private characters, which carry what anydoc would drop through to the text.
_CODE_STARTS, _CODE_ENDS, _LIFTED, _LEVEL = "\uf8f0\uf8f1\uf8f2\uf8f3"


def read_rtf(data: bytes) -> Parsed:
    # anydoc skips page headers and footers, but reads them once they are ordinary groups.
    data = _MARGIN.sub(b"{", data[data.index(b"{") :])
    if b"\\deleted" in data:
        # A group that starts with a star and an unknown word is skipped.
        data = _DELETED.sub(rb"{\\*\\skipped ", data)
    if _CHINESE_NUMBERING.search(data):
        # anydoc would garble it. Each label is also saved as text, for programs that know no lists.
        data = _IN_A_LIST.sub(b"", data.replace(b"{\\listtext", b"{"))
    data = _SUPERSCRIPT.sub(lambda match: match[1] + _rtf(_LIFTED) + match[2] + _rtf(_LEVEL), _with_codes_shown(data))
    text = office.Writer(office.load(data, "rtf")).markdown()
    text = re.sub(f"{_CODE_STARTS}([^{_CODE_STARTS}]*?){_CODE_ENDS}", lambda match: equation_text(match[1]), text)
    text = re.sub(f"(?<=[0-9]){_LIFTED}([^{_LEVEL}]*)", lambda match: raised(match[1]), text)
    return describe(Parsed(re.sub(f"[{_CODE_STARTS}-{_LEVEL}]", "", text)), {})


def _with_codes_shown(data: bytes) -> bytes:
    """Turns each EQ field that has no saved result into plain text between two marks."""
    pieces, done = [], 0
    while field := _EQUATION.search(data, done):
        code_end = _group_end(data, field.end())
        end = _group_end(data, code_end)
        if _EMPTY_RESULT.fullmatch(data, code_end, end):
            code = b"{" + data[field.end() : code_end]
            pieces += [data[done : field.start()], _rtf(_CODE_STARTS), code, _rtf(_CODE_ENDS)]
        else:
            pieces.append(data[done:end])
        done = end
    return b"".join([*pieces, data[done:]])


def _group_end(data: bytes, start: int) -> int:
    depth = 1
    for token in _BRACE.finditer(data, start):
        if not (depth := depth + (token[0] == b"{") - (token[0] == b"}")):
            return token.end()
    return len(data)


def _rtf(character: str) -> bytes:
    return b"{\\uc0\\u%d}" % (ord(character) - 0x10000)

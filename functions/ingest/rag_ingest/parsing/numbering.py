"""Word's automatic numbers in Chinese styles. anydoc writes every one in digits, so 第十二条 would read 第12条.

Each such list is made to start at a huge number that names its style, and `respell` then finds those in its labels.
"""

import re
import struct
from collections.abc import Callable
from typing import NamedTuple

from rag_core.numerals import in_chinese

_FINANCIAL = str.maketrans("一二三四五六七八九十百千", "壹贰叁肆伍陆柒捌玖拾佰仟")


class _Style(NamedTuple):
    spell: Callable[[int], str]
    docx_names: bytes
    doc_codes: tuple[int, ...]


def _one_of(symbols: str) -> Callable[[int], str]:
    return lambda number: symbols[number - 1] if 0 < number <= len(symbols) else str(number)


_STYLES = (
    _Style(in_chinese, b"(chinese|taiwanese|japanese)Counting(Thousand)?", (11, 33, 35, 37, 39)),
    _Style(lambda number: in_chinese(number).translate(_FINANCIAL), b"chineseLegalSimplified", (38,)),
    _Style(_one_of("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"), b"decimalEnclosedCircle(Chinese)?", (18, 28)),
    _Style(_one_of("甲乙丙丁戊己庚辛壬癸"), b"ideographTraditional", (30,)),
)
_STEP = 10_000
_FIRST = 214_730 * _STEP
_MARKED = re.compile(rf"(?<![0-9])21473([0-{len(_STYLES) - 1}])([0-9]{{4}})(?![0-9])(?=(\.[0-9])?)")

_DEFINITION = re.compile(rb'<w:abstractNum\s[^>]*?w:abstractNumId="(\d+)".*?</w:abstractNum>', re.S)
_INSTANCE = re.compile(rb'<w:num\s[^>]*>\s*<w:abstractNumId w:val="(\d+)".*?</w:num>', re.S)
_LEVEL = re.compile(rb'(<w:lvl\s[^>]*?w:ilvl="(\d)"[^>]*>)\s*(?:<w:start w:val="(\d{1,4})"\s*/>)?(.*?</w:lvl>)', re.S)
_RESTART = re.compile(rb'(<w:lvlOverride w:ilvl="(\d)">\s*<w:startOverride w:val=")(\d{1,4})(?=")')
# Where a DOC file's information block points to its lists (PlfLst) and to their instances (PlfLfo).
_LISTS, _INSTANCES = 0x2E2, 0x2EA


def respell(label: str) -> str:
    def spelt(match: re.Match[str]) -> str:
        # The sections of 第一章 are numbered from 1.1.
        return str(int(match[2])) if match[3] else _STYLES[int(match[1])].spell(int(match[2]))

    return _MARKED.sub(spelt, label)


def mark_in_docx(numbering: bytes) -> bytes:
    def offset(level: bytes) -> int:
        return _offset(lambda style: bool(re.search(rb'<w:numFmt w:val="%s"' % style.docx_names, level)))

    offsets = {
        (definition[1], level[2]): offset(level[4])
        for definition in _DEFINITION.finditer(numbering)
        for level in _LEVEL.finditer(definition[0])
    }

    def start(level: re.Match[bytes]) -> bytes:
        if not (added := offset(level[4])):
            return level[0]
        return b'%s<w:start w:val="%d"/>%s' % (level[1], added + int(level[3] or 1), level[4])

    def restart(instance: re.Match[bytes]) -> bytes:
        return _RESTART.sub(lambda m: b"%s%d" % (m[1], offsets.get((instance[1], m[2]), 0) + int(m[3])), instance[0])

    return _INSTANCE.sub(restart, _LEVEL.sub(start, numbering))


def has_marks(xml: bytes) -> bool:
    return b'<w:start w:val="21473' in xml


def mark_in_doc(word: bytes, table: bytes) -> bytes:
    """The table stream, changed in place. If its lists make no sense, they stay as they are."""
    marked = bytearray(table)
    try:
        _mark_instances(word, marked, _mark_lists(word, marked))
    except (struct.error, IndexError):
        return table
    return bytes(marked)


def _offset(is_it: Callable[[_Style], bool]) -> int:
    return next((_FIRST + number * _STEP for number, style in enumerate(_STYLES) if is_it(style)), 0)


def _mark_lists(word: bytes, table: bytearray) -> dict[tuple[bytes, int], int]:
    """Returns what was added, by each list's id and level."""
    at, size = struct.unpack_from("<II", word, _LISTS)
    count = struct.unpack_from("<H", table, at)[0] if size else 0
    offsets, position = {}, at + 2 + 28 * count
    for header in range(at + 2, at + 2 + 28 * count, 28):
        for level in range(1 if table[header + 26] & 1 else 9):
            offsets[bytes(table[header : header + 4]), level], position = _mark_level(table, position)
    return offsets


def _mark_instances(word: bytes, table: bytearray, offsets: dict[tuple[bytes, int], int]) -> None:
    if not any(offsets.values()):
        return
    (at,) = struct.unpack_from("<I", word, _INSTANCES)
    (count,) = struct.unpack_from("<I", table, at)
    position = at + 4 + 16 * count
    for header in range(at + 4, at + 4 + 16 * count, 16):
        position += 4
        for _ in range(table[header + 12]):
            flags = table[position + 4]
            _add(table, position, offsets.get((bytes(table[header : header + 4]), flags & 0x0F), 0))
            position = _mark_level(table, position + 8)[1] if flags & 0x20 else position + 8


def _mark_level(table: bytearray, at: int) -> tuple[int, int]:
    """Returns what was added to this LVL's start, and where it ends."""
    _add(table, at, added := _offset(lambda style: table[at + 4] in style.doc_codes))
    text = at + 28 + table[at + 24] + table[at + 25]
    return added, text + 2 + 2 * struct.unpack_from("<H", table, text)[0]


def _add(table: bytearray, at: int, offset: int) -> None:
    if 0 <= (start := struct.unpack_from("<i", table, at)[0]) < _STEP:
        struct.pack_into("<i", table, at, start + offset)

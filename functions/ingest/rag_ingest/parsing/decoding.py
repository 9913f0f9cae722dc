"""Bytes to text, whatever the file was saved as."""

import codecs
import re
from contextlib import suppress

from rag_ingest.parsing.characters import clean
from rag_ingest.parsing.plausibility import surprise
from rag_ingest.parsing.result import UnreadableError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Programs write the wider encoding under the narrower one's name.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "iso8859-1": "cp1252",
    "iso2022_jp": "iso2022_jp_ext",
}
_LABELS = {"x-gbk": "gbk", "x-sjis": "cp932", "windows-31j": "cp932", "windows-874": "cp874", "iso-8859-8-i": "hebrew"}
# Always considered, each with a handicap in bits for how rarely it is met.
_USUAL = {"cp1252": 0, "gb18030": 0, "cp950": 2, "cp932": 2, "big5hkscs": 8, "cp1251": 9, "mac-roman": 14}
# Considered only when the detector names them, as it often does for short Chinese text.
_RARE = {"cp949": 8, "euc_jp": 14}
_DOUBLE_BYTE = {"gb18030", "cp950", "big5hkscs", "cp932", "euc_jp", "cp949"}
_SURE_BITS = 3
_SAMPLE_BYTES = 8_000
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c]")
# Letters that are rare in real text, but are what a short GBK text looks like when it happens to be valid UTF-8.
_GBK_AS_UTF8 = re.compile("[\u0180-\u036f\u0460-\u058f\u0700-\u07ff]")

_NOT_TEXT = "Unsupported file type: it is not a known kind of document, nor text in a known encoding."


def decode(data: bytes, declared: str | None = None) -> tuple[str, list[str]]:
    """Returns clean text and warnings. `declared` is the file's own claim, believed where the bytes bear it out."""
    text, encoding, warnings = _decode(data, _codec(declared))
    if encoding and (lost := text.count("\ufffd")):
        warnings.append(f"{lost:,} character(s) are not valid {encoding} and are shown as \ufffd.")
    return clean(text), warnings


def _decode(data: bytes, declared: str | None) -> tuple[str, str | None, list[str]]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace"), encoding, []
    if wide := _unmarked_wide_encoding(data):
        return data.decode(wide, "replace"), wide, []
    data = data.removeprefix(codecs.BOM_UTF8)
    head = data[:_SAMPLE_BYTES].rstrip(b"\0")
    if len(_CONTROL.findall(head)) > max(2, len(head) // 20):
        raise UnreadableError(_NOT_TEXT)
    if data.isascii():
        if b"\x1b$" in data or declared in ("utf-7", "hz"):
            with suppress(UnicodeError):
                return data.decode(declared or "iso2022_jp_ext"), None, []
        return data.decode("ascii"), None, []
    with suppress(UnicodeDecodeError):
        return _utf8(data), None, []
    if _is_mostly_utf8(data):
        return _mend_utf8(data)
    encoding, warnings = _legacy_encoding(data, declared)
    return data.decode(encoding, "rag-euro" if encoding == "gb18030" else "replace"), encoding, warnings


def _codec(label: str | None) -> str | None:
    label = (label or "").strip().lower()
    try:
        name = codecs.lookup(_LABELS.get(label, label)).name
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        return None
    # Unicode encodings are recognised from the bytes themselves.
    return None if name.startswith(("utf-8", "utf-16", "utf-32", "ascii")) else _SUPERSETS.get(name, name)


def _utf8(data: bytes) -> str:
    text = data.decode()
    if len(data) - len(text) <= 16 and _GBK_AS_UTF8.search(text) and max(text) < "\u0800":
        chinese = data.decode("gb18030", "replace")
        if surprise(chinese, "gb18030") + 2 * _SURE_BITS < surprise(text, "utf-8"):
            return chinese
    return text


def _unmarked_wide_encoding(data: bytes) -> str | None:
    head = data[:_SAMPLE_BYTES]
    if b"\0" not in head.rstrip(b"\0") and (len(data) > 400 or len(data) % 2 or not _could_be_wide_cjk(data)):
        return None
    readings = {
        encoding: codecs.getincrementaldecoder(encoding)("replace").decode(head)
        for encoding in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
    }
    costs = {encoding: surprise(text, encoding) for encoding, text in readings.items() if text}
    best = min(costs, key=costs.__getitem__, default=None)
    if best is None or costs[best] > (15 if b"\0" in head else 12) * len(readings[best]):
        return None
    narrow = min(surprise(head.decode(name, "replace"), name) for name in ("utf-8", *_USUAL))
    return best if costs[best] + 2 * _SURE_BITS < narrow else None


def _could_be_wide_cjk(data: bytes) -> bool:
    """One line of Chinese or Japanese in UTF-16 need not hold a single zero byte."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return True
    return bool(_CONTROL.search(data))


def _sample(data: bytes) -> bytes:
    """The stretches of the file that are not ASCII, each with a little of what surrounds it."""
    pieces, size, position = [], 0, 0
    pattern = re.compile(rb"[\x80-\xff].{0,400}?(?:[\x00-\x2f]|\Z)|[\x80-\xff].{0,%d}" % _SAMPLE_BYTES, re.S)
    while size < _SAMPLE_BYTES and (match := pattern.search(data, position)):
        pieces.append(data[max(position, match.start() - 12) : match.end()])
        size += len(pieces[-1])
        position = match.end()
    return b"".join(pieces)


def _is_mostly_utf8(data: bytes) -> bool:
    text = data[: 1 << 22].decode(errors="replace")
    broken = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", "ignore")) - broken
    # A short text in a double-byte encoding can be mostly valid UTF-8 by chance, but then it reads as nonsense.
    if len(data) < 200 and surprise(text, "utf-8") - 20 * broken > min(
        surprise(data.decode(name, "replace"), name) for name in _USUAL
    ):
        return False
    if sound >= max(3, 2 * broken):
        return True
    # Lines of UTF-8 and lines of another encoding, as when one program appends to another's file.
    lines = [line for line in text.split("\n", 5_000)[:5_000] if not line.isascii()]
    whole = [line for line in lines if "\ufffd" not in line and not _GBK_AS_UTF8.search(line)]
    return len(whole) * 5 >= len(lines) and any(re.search("[\u0800-\uffff]{2}|[a-z][à-ÿ][a-z]", line) for line in whole)


def _mend_utf8(data: bytes) -> tuple[str, str | None, list[str]]:
    def is_foreign(line: bytes) -> bool:
        text = line.decode(errors="replace")
        return "\ufffd" in text and 2 * text.count("\ufffd") >= len(text) - len(text.encode("ascii", "ignore"))

    lines = data.split(b"\n")
    foreign = {number for number, line in enumerate(lines) if is_foreign(line)}
    if not foreign:
        return data.decode(errors="replace"), "UTF-8", []
    other, _ = _legacy_encoding(b"\n".join(lines[number] for number in sorted(foreign)), None)
    text = "\n".join(line.decode(other if n in foreign else "utf-8", "replace") for n, line in enumerate(lines))
    return text, "UTF-8", [f"The file mixes UTF-8 with {other}, first on line {min(foreign) + 1}. Save it as UTF-8."]


def _legacy_encoding(data: bytes, declared: str | None) -> tuple[str, list[str]]:
    """Detectors alone misjudge one short text in ten, so the detector's guess competes with the usual encodings."""
    from chardetng_py import detect  # type: ignore[import-untyped]

    sample = _sample(data)
    handicaps: dict[str, float] = dict(_USUAL)
    if detected := _codec(detect(sample, allow_utf8=False)):
        # The more it has seen, the more the detector is to be trusted.
        seen = sum(byte > 127 for byte in sample)
        trust = seen / 4 if detected in _DOUBLE_BYTE else seen + 4 * (detected in ("cp1251", "cp1252"))
        handicaps[detected] = handicaps.get(detected, _RARE.get(detected, 6)) - trust
    if declared:
        # Latin-1 is what programs claim when they do not know.
        handicaps[declared] = -10 if declared == "cp1252" else -10 - 2 * len(sample)
    readings = {name: sample.decode(name, "rag-euro" if name == "gb18030" else "replace") for name in handicaps}
    costs = {name: surprise(text, name) + handicaps[name] for name, text in readings.items()}
    best, *others = sorted(costs, key=costs.__getitem__)
    if readings[best].count("\ufffd") > max(2, len(sample) // 20):
        raise UnreadableError(_NOT_TEXT)
    rival = next((name for name in others if readings[name] != readings[best]), None)
    if rival and costs[rival] - costs[best] < _SURE_BITS:
        return best, [f"The encoding is uncertain: the text was read as {best} but may be {rival}. Save it as UTF-8."]
    return best, []


def _euro_or_replacement(error: UnicodeError) -> tuple[str, int]:
    """Windows adds the euro sign to GBK as the single byte 0x80."""
    assert isinstance(error, UnicodeDecodeError)
    return ("€", error.start + 1) if error.object[error.start] == 0x80 else ("\ufffd", error.end)


codecs.register_error("rag-euro", _euro_or_replacement)

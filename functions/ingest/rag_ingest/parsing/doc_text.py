"""The characters of a Word 97-2003 file and their formatting, as Microsoft's [MS-DOC] specification lays them out."""

import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

_FORMATTING_INDEX, _PIECE_TABLE = 0xFA, 0x1A2

# A character's properties: the code (Sprm) and operand of each.
Properties = dict[int, int]


class _Piece(NamedTuple):
    position: int
    start: int
    end: int
    bytes_per_character: int


class WordText:
    """Positions count UTF-16 code units. Text is changed in place, so that every offset in the file stays true."""

    def __init__(self, word: bytes, table: bytes) -> None:
        self.stream = bytearray(word)
        self._table = table
        self._pieces = list(self._read_pieces())

    def read(self) -> str:
        """A character for each position, so half a surrogate pair stands alone."""
        return "".join(
            self.stream[start:end].decode("cp1252", "replace")
            if width == 1
            else "".join(map(chr, memoryview(self.stream[start:end]).cast("H")))
            for _, start, end, width in self._pieces
        )

    def overwrite(self, position: int, text: str) -> None:
        for at, character in enumerate(text, position):
            first, start, _, width = self._pieces[bisect_right(self._pieces, at, key=lambda piece: piece.position) - 1]
            offset = start + (at - first) * width
            codec = ("cp1252", "replace") if width == 1 else ("utf-16-le", "surrogatepass")
            self.stream[offset : offset + width] = character.encode(*codec)

    def positions(self, where: Callable[[Properties], bool]) -> Iterator[int]:
        """From the pages of character formatting (PlcBteChpx, ChpxFkp)."""
        index = self._structure(_FORMATTING_INDEX)
        for (number,) in struct.iter_unpack("<I", index[4 * ((len(index) - 4) // 8 + 1) :]):
            offset = 512 * (number & 0x3FFFFF)
            page = bytes(self.stream[offset : offset + 512])
            runs = page[511] if len(page) == 512 else 0
            for run in range(runs):
                at = 2 * page[4 * (runs + 1) + run]
                if at and where(_properties(page[at + 1 : at + 1 + page[at]])):
                    yield from self._positions_between(*struct.unpack_from("<II", page, 4 * run))

    def _positions_between(self, low: int, high: int) -> Iterator[int]:
        for position, start, end, width in self._pieces:
            yield from (position + (at - start) // width for at in range(max(low, start), min(high, end), width))

    def _structure(self, field: int) -> bytes:
        offset, size = struct.unpack_from("<II", self.stream, field)
        return self._table[offset : offset + size]

    def _read_pieces(self) -> Iterator[_Piece]:
        """Where the text lies in the stream, from the Clx."""
        data = self._structure(_PIECE_TABLE)
        while data[:1] == b"\x01":
            data = data[3 + int.from_bytes(data[1:3], "little") :]
        data = data[5:]
        count, position = (len(data) - 4) // 12, 0
        for index in range(count):
            first, last = struct.unpack_from("<II", data, 4 * index)
            (offset,) = struct.unpack_from("<I", data, 4 * (count + 1) + 8 * index + 2)
            start, width = ((offset & 0x3FFFFFFF) // 2, 1) if offset & 0x40000000 else (offset, 2)
            if (length := min(last - first, (len(self.stream) - start) // width)) > 0:
                yield _Piece(position, start, start + length * width, width)
                position += length


def _properties(data: bytes) -> Properties:
    found, at = {}, 0
    while at + 2 < len(data):
        code, first_byte = struct.unpack_from("<HB", data, at)
        size = (1, 1, 2, 4, 2, 2, 1 + first_byte, 3)[code >> 13]
        found[code] = int.from_bytes(data[at + 2 : at + 2 + size], "little", signed=size == 2)
        at += 2 + size
    return found

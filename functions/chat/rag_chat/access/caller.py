"""A caller and their grants."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final, Literal, Self
from urllib.parse import unquote

from rag_core.errors import RagError

ALL: Final = "*"
Grant = Literal["*"] | list[str]


class UnauthorizedError(RagError):
    code = "unauthorized"


@dataclass(frozen=True)
class Caller:
    # Owns conversations, runs and a rate limit. Never holds a "#", which separates the parts of table keys.
    id: str
    name: str
    read: Grant
    write: Grant

    @classmethod
    def granted(cls, id: str, name: str, read: Grant, write: Grant) -> Self:
        """Whoever may write may read."""
        if write == ALL:
            return cls(id, name, ALL, ALL)
        return cls(id, name, ALL if read == ALL else sorted({*read, *write}), sorted(set(write)))

    @classmethod
    def in_groups(cls, id: str, name: str, groups: Iterable[str]) -> Self:
        held = set(groups)

        def grant(everywhere: set[str], prefix: str) -> Grant:
            named = [group.removeprefix(prefix) for group in held if group.startswith(prefix)]
            # Cognito allows no white space in a group's name.
            return ALL if everywhere & held else [*named, *map(unquote, named)]

        read, write = grant({"rag-readers"}, "rag-read-"), grant({"rag-writers", "rag-admin"}, "rag-write-")
        return cls.granted(id, name, read, write)

    def may_read(self, library: str) -> bool:
        return self.read == ALL or library in self.read

    def may_write(self, library: str) -> bool:
        return self.write == ALL or library in self.write


# Everyone who reaches a local stack that asks for no credentials.
ANONYMOUS = Caller("local", "local", ALL, ALL)

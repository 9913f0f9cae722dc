"""Which libraries a request may search."""

from collections.abc import Callable, Sequence

from rag_chat.search.cache import Cache
from rag_core.errors import NotFoundError
from rag_core.services import Services


class Libraries:
    """Blocking and thread-safe."""

    def __init__(self, services: Services) -> None:
        self._services = services
        # Short, because a new library is searched only once it is listed here.
        self._known: Cache[None, list[str]] = Cache(0 if services.environment.is_local else 5)

    def resolve(self, requested: Sequence[str] | None, may_read: Callable[[str], bool]) -> list[str]:
        """The named libraries, or all that may be read. An unknown one and a forbidden one fail alike."""
        known = self._known.get(None)
        if not known or not set(requested or ()) <= set(known):
            known = self._known.put(None, self._services.catalog.libraries())
        readable = [library for library in known if may_read(library)]
        for library in requested or ():
            if library not in readable:
                raise NotFoundError(f"library_ids: there is no library named {library[:100]!r}")
        return list(dict.fromkeys(requested)) if requested else readable

"""A small cache whose entries expire."""

import time
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")
MAX_ENTRIES = 256


class Cache(Generic[K, V]):
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._entries: dict[K, tuple[float, V]] = {}

    def get(self, key: K) -> V | None:
        fresh_until, value = self._entries.get(key, (0, None))
        return value if time.monotonic() < fresh_until else None

    def put(self, key: K, value: V) -> V:
        if len(self._entries) >= MAX_ENTRIES:
            self.clear()
        self._entries[key] = (time.monotonic() + self._seconds, value)
        return value

    def clear(self) -> None:
        self._entries = {}

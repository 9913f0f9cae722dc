"""An invocation's time."""

import time
from collections.abc import Callable


class Budget:
    def __init__(self, seconds: float, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self.ends_at = clock() + seconds
        self._seconds = seconds

    @property
    def remaining(self) -> float:
        return self.ends_at - self.clock()

    @property
    def can_start_a_file(self) -> bool:
        """Parsing cannot be resumed, so it begins only while it can have all its time."""
        return self.remaining > self._seconds / 2

    @property
    def can_write_more(self) -> bool:
        return self.remaining > self._seconds / 4

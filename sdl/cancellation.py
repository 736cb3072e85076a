"""Stops work from another thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


class Cancellation(threading.Event):
    """An event that also breaks off calls which cannot look at it, such as a query on a server."""

    def __init__(self) -> None:
        super().__init__()
        self._breakers: dict[object, Callable[[], object]] = {}

    def set(self) -> None:
        """May be repeated, to reach a call that was just about to start."""
        super().set()
        for break_off in list(self._breakers.values()):
            with suppress(Exception):  # The call may have ended, and closed what this would use.
                break_off()

    @contextmanager
    def breaking(self, break_off: Callable[[], object]) -> Iterator[None]:
        """While inside, cancelling calls `break_off`."""
        key = object()
        self._breakers[key] = break_off
        try:
            yield
        finally:
            del self._breakers[key]

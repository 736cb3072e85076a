"""Stops work from another thread."""

import contextvars
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from sdl.errors import SdlError

Result = TypeVar("Result")
_CURRENT: "contextvars.ContextVar[Cancellation | None]" = contextvars.ContextVar("cancelled", default=None)


def is_cancelled() -> bool:
    """For layers that get no context. Inside `Cancellation.call` or `watch`."""
    current = _CURRENT.get()
    return current is not None and current.is_set()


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

    def watch(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Inside the function, `is_cancelled` tells of this one."""
        outer = _CURRENT.set(self)
        try:
            return function(*arguments)
        finally:
            _CURRENT.reset(outer)

    def call(self, function: Callable[..., Result], *arguments: object, grace: float = 0) -> Result:
        """For code that may hang and cannot be broken off, such as a user's. It gets a thread of its own.

        Once cancelled, it has `grace` seconds to end. After that it is abandoned, and this raises.
        """
        results: list[Result] = []
        errors: list[BaseException] = []
        ended, woken = threading.Event(), threading.Event()

        def run() -> None:
            try:
                results.append(self.watch(function, *arguments))
            except BaseException as error:
                errors.append(error)
            ended.set()
            woken.set()

        thread = threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True)
        with self.breaking(woken.set):
            if self.is_set():
                raise SdlError("interrupted")
            thread.start()
            try:
                woken.wait()
            except KeyboardInterrupt:
                self.set()
                raise
        deadline = time.monotonic() + grace
        while not ended.wait(0.05):
            if time.monotonic() > deadline:
                _end_at_next_statement(thread)
                raise SdlError("interrupted")
            self.set()  # A query that was just about to start has missed it.
        if errors:
            raise errors[0]
        return results[0]


def _end_at_next_statement(thread: threading.Thread) -> None:
    """So that an endless loop does not go on using a core."""
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(KeyboardInterrupt)
    )

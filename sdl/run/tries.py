"""Repeats an action's work after a transient failure, and breaks it off at its timeout."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from sdl.actions.base import Action
from sdl.actions.retry import Retry
from sdl.cancellation import Cancellation
from sdl.context import Context
from sdl.errors import SdlError, TransientError
from sdl.logs import log

Result = TypeVar("Result")
_GRACE_SECONDS = 2.0
"""For work that is cancelled to tidy up."""
_PREPARE_WAIT, _PREPARE_SECONDS = 0.5, 3.0


class TimedOut(TransientError):
    pass


def is_transient(error: BaseException) -> bool:
    """Also where a user's code, or a file system, has met one of Python's own errors for it."""
    return isinstance(error, TransientError) or any(
        isinstance(found, ConnectionError | TimeoutError) and not isinstance(found, BrokenPipeError)
        for found in (error, error.__cause__)
    )


class Try:
    """Has a context of its own, so that it can be cancelled alone."""

    def __init__(self, context: Context, first: Action, number: int = 1) -> None:
        self.number = number
        self._outer = context
        self.context = replace(context, cancelled=Cancellation(), engine=context.engine.fork())
        self.action = first
        """The one that is at work."""
        self._timer: threading.Timer | None = None

    def turn_to(self, action: Action) -> None:
        """Starts its timeout, in place of the earlier action's."""
        self._stop_timer()
        self.context.stop_if_cancelled()
        self.action = action
        if action.timeout:
            self._timer = _timer(action.timeout.length.total_seconds(), self.context.cancelled.set)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def run(self, work: Callable[[Try], Result]) -> Result:
        cancelled = self.context.cancelled
        try:
            with (
                self._outer.cancelled.breaking(cancelled.set),
                cancelled.breaking(self.context.engine.interrupt),
            ):
                self._outer.stop_if_cancelled()
                self.turn_to(self.action)
                if self.context.phase != "Exec" and not self.action.timeout:
                    return work(self)  # In the main thread, which Ctrl-C reaches by itself.
                return cancelled.call(work, self, grace=_GRACE_SECONDS)
        except Exception as error:
            if cancelled.is_set() and not self._outer.cancelled.is_set() and (limit := self.action.timeout):
                message = f"it did not end within its timeout of {limit.text}"
                hint = f"raise the timeout, or see what it waits for with --debug {self.action.id}"
                raise TimedOut(message, limit.text.span, hint) from error
            raise
        finally:
            self._stop_timer()


def _timer(seconds: float, expire: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), expire)
    timer.daemon = True
    timer.start()
    return timer


class Failure(Exception):
    """That of the last try."""

    def __init__(self, action: Action, error: Exception) -> None:
        self.action = action
        self.error = error


class Retrier:
    def __init__(self, default: Retry) -> None:
        self._default = default
        self._lost_in_prepare = 0.0
        """Seconds, over all actions: a host that is down is to be reported soon."""

    def run(self, context: Context, actions: Sequence[Action], work: Callable[[Try], Result]) -> Result:
        """Raises `Failure`. The settings are those of the action that has failed."""
        waits: dict[str, Iterator[float]] = {}
        number = 0
        while True:
            number += 1
            attempt, start = Try(context, actions[0], number), time.monotonic()
            try:
                return attempt.run(work)
            except Exception as error:
                culprit = _writer_of(error, actions) or attempt.action
                retry = culprit.retry.over(self._default) if culprit.retry else self._default
                wait = next(waits.setdefault(culprit.id, retry.waits()), None)
                if wait is not None and context.phase == "Prepare":
                    wait = self._wait_in_prepare(wait, time.monotonic() - start)
                if wait is None or not is_transient(error) or context.cancelled.is_set():
                    raise Failure(culprit, _redacted(context, error, actions)) from None
                cause = error.headline if isinstance(error, SdlError) else repr(error)
                message = "%s: try %d of %d failed, and the next is in %g s: %s"
                log.warning(message, culprit.typed_label, number, retry.attempts, round(wait, 2), cause)
                if context.cancelled.wait(min(wait, threading.TIMEOUT_MAX)):
                    raise Failure(culprit, error) from None

    def _wait_in_prepare(self, wait: float, lost: float) -> float | None:
        wait = min(wait, _PREPARE_WAIT)
        self._lost_in_prepare += lost + wait
        return wait if self._lost_in_prepare <= _PREPARE_SECONDS else None


def _redacted(context: Context, error: Exception, actions: Sequence[Action]) -> Exception:
    """Prepare meets no rows, and init only where a data object reads some to learn its columns."""
    is_of_object = isinstance(error, SdlError) and (error.owner or "").startswith("DataObject~")
    meets_rows = context.phase == "Exec" or (context.phase == "Init" and is_of_object)
    if context.secrecy is None or not meets_rows:
        return error
    return context.secrecy.redacted(error, [r.id for a in actions for r in (*a.inputs, *a.all_outputs)])


def _writer_of(error: Exception, actions: Sequence[Action]) -> Action | None:
    """The outputs of a group are opened and published together, whichever action is at work."""
    owner = error.owner if isinstance(error, SdlError) else None
    return next((a for a in actions if any(output.target.label == owner for output in a.all_outputs)), None)

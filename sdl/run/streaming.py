"""`--streaming`: one pass after another, until a failure or a signal."""

import time
from collections.abc import Iterator
from contextlib import suppress
from threading import Event

from sdl.logs import log
from sdl.run.result import RunResult


def loop(passes: Iterator[RunResult], seconds_apart: float, stop: Event | None) -> RunResult:
    """Gives the last whole pass. `stop` lets the running one end; Ctrl-C and SIGTERM cancel it."""
    stop, result = stop or Event(), RunResult({})
    with suppress(KeyboardInterrupt):
        while True:
            due = time.monotonic() + seconds_apart
            result = next(passes)
            log.info("Pass with runId %d ended: %s", result.run_id, result.tally())
            if stop.wait(max(0.0, due - time.monotonic())):
                break
    log.info("Streaming stopped")
    return result

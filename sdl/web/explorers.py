"""Starts explorer processes, and bounds their number and their time."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sdl.errors import SdlError
from sdl.jobs.site import Snapshot
from sdl.jobs.worker_process import Gone, WorkerProcess
from sdl.logs import log
from sdl.run.columns import schemas_file
from sdl.web.questions import Briefing, Failure, Question

_MOST_READERS = 2
_MOST_WAITING = 8
_SECONDS_IDLE = 60
_SECONDS_FOR_COLUMNS = 120


class Busy(SdlError):
    pass


class Unanswered(SdlError):
    """The source, the project's code or the question is at fault."""


class _Process:
    def __init__(self, config: Snapshot) -> None:
        self._worker = WorkerProcess("sdl.web.explorer")
        self._briefing: Briefing | None = Briefing(config.site, config.packed)
        self.is_fit = True

    def ask(self, question: Question, seconds: float, closing: threading.Event, hint: str | None) -> bytes:
        deadline, self.is_fit = time.monotonic() + seconds, False
        for message in filter(None, [self._briefing, question]):
            self._worker.send(message)
        self._briefing = None
        try:
            while (answer := self._worker.receive(0.2)) is None:
                if closing.is_set():
                    raise Busy("the service is stopping")
                if time.monotonic() > deadline:
                    raise Unanswered(f"there was no answer within {seconds:g} s", hint=hint)
        except Gone as error:
            raise Unanswered(
                "the process that looked for it has died", hint="see the service's log"
            ) from error
        self.is_fit = True
        if isinstance(answer, Failure):
            if answer.traceback:
                log.error("%s", answer.traceback)
            raise Unanswered(answer.message)
        assert isinstance(answer, bytes)
        return answer

    def close(self) -> None:
        self._worker.close(kills_all=True)


@contextmanager
def _taking(places: threading.Semaphore, refusal: str) -> Iterator[None]:
    if not places.acquire(blocking=False):
        raise Busy(refusal, hint="try again in a moment")
    try:
        yield
    finally:
        places.release()


class Explorers:
    def __init__(self) -> None:
        self.closing = threading.Event()
        self._readers = threading.Semaphore(_MOST_READERS)
        self._waiting = threading.Semaphore(_MOST_WAITING)
        self._using = threading.Lock()
        self._kept: _Process | None = None
        self._kept_for: object = None
        self._timer = threading.Timer(0, self._dismiss)

    def read(self, config: Snapshot, question: Question, seconds: float, hint: str) -> bytes:
        """Rows may come through the project's code, so each reading has a new process."""
        with _taking(self._readers, f"{_MOST_READERS} previews or profiles are being taken already"):
            process = _Process(config)
            try:
                return process.ask(question, seconds, self.closing, hint)
            finally:
                process.close()

    def look_up(self, config: Snapshot, question: Question) -> bytes:
        """One process keeps its analysis of the columns for as long as people browse."""
        exported = schemas_file(config.pipeline)
        basis = config, exported.is_file() and exported.stat().st_mtime_ns
        with _taking(self._waiting, "the columns are still being analysed"), self._using:
            self._timer.cancel()
            if not (self._kept and self._kept.is_fit and self._kept_for == basis):
                self._drop()
            self._kept, self._kept_for = self._kept or _Process(config), basis
            try:
                return self._kept.ask(question, _SECONDS_FOR_COLUMNS, self.closing, None)
            finally:
                self._timer = threading.Timer(_SECONDS_IDLE if self._kept.is_fit else 0, self._dismiss)
                self._timer.daemon = True
                self._timer.start()

    def _drop(self) -> None:
        if self._kept:
            self._kept.close()
        self._kept = self._kept_for = None

    def _dismiss(self) -> None:
        with self._using:
            self._drop()

    def close(self) -> None:
        self.closing.set()
        self._dismiss()

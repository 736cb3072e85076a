"""A thread for each running entry: it starts the worker, passes its heartbeats on, and notes its end."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable
from typing import Literal, TypeVar

from msgspec.structs import replace

from sdl.errors import TransientError, as_sdl_error
from sdl.jobs.entries import Entry
from sdl.jobs.messages import (
    Ending,
    EntryWanted,
    Failed,
    FoundWork,
    Heartbeat,
    Idle,
    Order,
    RunBegan,
    Succeeded,
)
from sdl.jobs.outcomes import Outcomes
from sdl.jobs.processes import mark_of
from sdl.jobs.site import Snapshot
from sdl.jobs.worker_process import JOB_WORKER, Gone, WorkerProcess
from sdl.logs import log

Reason = Literal["cancel", "shutdown", "taken over", "timeout", "silence"]
Result = TypeVar("Result")
_LOOK_SECONDS = 0.1
_SECONDS_TO_END = 5
_MOST_DEATHS = 3
_TIMEOUTS_WITHOUT_DATABASE = 10


class Supervisor(threading.Thread):
    def __init__(
        self, config: Snapshot, claimed: Entry, outcomes: Outcomes, on_end: Callable[[], None]
    ) -> None:
        super().__init__(name=f"sdl-job-{claimed.id}", daemon=True)
        self.entry = claimed
        self.has_ended = False
        self._config = config
        self._job = config.jobs[claimed.job]
        self._outcomes = outcomes
        self._on_end = on_end
        self._reason: Reason | None = None
        self._is_closing = False

    def stop(self, reason: Reason) -> None:
        self._reason = self._reason or reason
        self._is_closing |= reason == "shutdown"

    def run(self) -> None:
        try:
            try:
                ending, status = self._work()
            except OSError as error:
                ending, status = Failed(f"cannot start a worker: {error}"), None
            self._patiently(lambda: self._conclude(ending, status))
        except Exception as error:  # The entry stays RUNNING with no supervisor, and so is queued again.
            log.error("%s: %s", self.entry.label, as_sdl_error(error))
        finally:
            self.has_ended = True
            self._on_end()

    def _patiently(self, work: Callable[[], Result]) -> Result:
        """The database may be restarting. But others may reach it, and then wait for our worker's locks."""
        deadline = time.monotonic() + _TIMEOUTS_WITHOUT_DATABASE * self._config.settings.silence_seconds
        while True:
            try:
                return work()
            except TransientError:
                if self._is_closing or time.monotonic() > deadline:
                    raise
                time.sleep(0.5)

    def _work(self) -> tuple[Ending | None, int | None]:
        """Gives the worker's last word, or else its exit status."""
        config, ending = self._config, None
        if not self.entry.is_check:
            self._patiently(lambda: self._outcomes.started(self.entry))
        worker = WorkerProcess(
            JOB_WORKER,
            config.settings.heartbeat_seconds,
            mark=mark_of(self.entry),
            log_file=config.site.log_file(self.entry.id),
        )
        try:
            # In a thread, as a big config fills the socket until the worker reads it.
            order = Order(config.site, config.packed, self.entry)
            threading.Thread(target=worker.send, args=[order], daemon=True).start()
            ending = self._follow(worker)
            return ending, None if self._reason and not ending else worker.wait()
        finally:
            worker.close(kills_all=not isinstance(ending, Idle | Succeeded))

    def _follow(self, worker: WorkerProcess) -> Ending | None:
        limit = self._job.timeout.length.total_seconds() if self._job.timeout else float("inf")
        deadline, silence, is_told = time.monotonic() + limit, 0.0, False
        settings = self._config.settings
        next_look = settings.heartbeat_seconds
        while True:
            try:
                message = worker.receive(_LOOK_SECONDS)
            except Gone:
                return None
            if isinstance(message, Ending):
                return message
            if message is None and silence >= next_look:
                next_look += settings.heartbeat_seconds
                message = Heartbeat() if worker.is_computing() else None
            if message is not None:
                next_look = settings.heartbeat_seconds
            # Counted and not measured, so that a pause of the service itself is not held against the worker.
            silence = silence + _LOOK_SECONDS if message is None else 0.0
            if silence >= settings.silence_seconds:
                self.stop("silence")
                return None
            if message is not None:
                self._patiently(lambda: self._hear(worker, message))  # noqa: B023
            if time.monotonic() > deadline:
                if is_told:
                    return None
                self.stop("timeout")
            if self._reason and not is_told:
                worker.interrupt()
                deadline, is_told = time.monotonic() + _SECONDS_TO_END, True

    def _hear(self, worker: WorkerProcess, message: object) -> None:
        queue = self._outcomes.queue
        if isinstance(message, Heartbeat):
            current = queue.beat(self.entry)
            if current is None or current.cancel_requested:
                self.stop("cancel" if current else "taken over")
            if message.wants_answer and self._reason is None:  # Otherwise the interruption is the answer.
                worker.send(True)
            elif message.wants_answer:
                worker.interrupt()
                worker.send(False)
        elif isinstance(message, EntryWanted):
            worker.send(queue.with_token(message.token))
        elif isinstance(message, FoundWork):
            self._outcomes.started(self.entry)
            self.entry = replace(self.entry, is_check=False)
        elif isinstance(message, RunBegan):
            queue.note_run(self.entry, message.key)

    def _conclude(self, ending: Ending | None, status: int | None) -> None:
        config, entry, outcomes, reason = self._config, self.entry, self._outcomes, self._reason
        if isinstance(ending, Succeeded):
            outcomes.succeeded(config, entry, ending.message)
        elif isinstance(ending, Idle):
            outcomes.idle(config, entry)
        elif reason == "taken over":
            log.warning("%s: another instance has taken it over", entry.label)
        elif reason == "cancel":
            outcomes.cancelled(entry)
        elif reason == "shutdown":
            outcomes.queue.put_back(entry, "its runner was stopped")
        elif reason == "timeout" and self._job.timeout:
            outcomes.timed_out(config, entry, self._job.timeout, bool(ending and ending.handlers_know))
        elif ending:
            outcomes.failed(config, entry, ending.message, ending.handlers_know)
        elif status == 128 + signal.SIGINT:  # As when a supervisor stops the service and all its processes.
            outcomes.lost(config, entry, "its worker was told to stop")
        elif reason == "silence":
            outcomes.failed(config, entry, f"its worker was silent for {config.settings.silence_seconds:g} s")
        elif status is not None and status < 0:
            outcomes.lost(
                config, entry, f"its worker has died of {signal.Signals(-status).name}", _MOST_DEATHS
            )
        else:
            outcomes.failed(config, entry, f"its worker has ended with the status {status}; see its log")

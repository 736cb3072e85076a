"""A worker, as the service sees it."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from uuid import uuid4

import psutil

from sdl.jobs.processes import MARK, kill_marked

JOB_WORKER = "sdl.jobs.worker"
_SECONDS_TO_TIDY_UP = 5
_LEAST_CPU_SHARE = 0.03
"""Above what threads use that merely wait."""


class Gone(Exception):
    pass


class WorkerProcess:
    def __init__(
        self, module: str, *arguments: float, mark: str | None = None, log_file: Path | None = None
    ) -> None:
        """The module gets its socket first. Without a `log_file`, it writes where the service does."""
        self._mark = mark or uuid4().hex
        self._cpu_seconds, self._measured_at = 0.0, time.monotonic()
        ours, theirs = socket.socketpair()
        self._connection: Connection[object, object] = Connection(ours.detach())
        if log_file:
            log_file.parent.mkdir(parents=True, exist_ok=True)
        with theirs, log_file.open("ab") if log_file else open(os.dup(2), "ab") as output:
            # -P keeps a project's files from hiding Python's modules.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno()), *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, MARK: self._mark},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def send(self, message: object) -> None:
        with suppress(OSError):  # `receive` tells.
            self._connection.send(message)

    def receive(self, seconds: float) -> object | None:
        """Raises `Gone` once the process has ended and all that it has sent is read."""
        has_ended = self._process.poll() is not None
        with suppress(EOFError, OSError):
            if self._connection.poll(0 if has_ended else seconds):
                return self._connection.recv()
            if not has_ended:
                return None
        raise Gone

    def wait(self) -> int | None:
        """Gives the exit status, unless it takes too long."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(_SECONDS_TO_TIDY_UP)
        return None

    def is_computing(self) -> bool:
        """Since the last call. Native code that holds the interpreter's lock keeps it from saying so."""
        cpu_before, before, self._measured_at = self._cpu_seconds, self._measured_at, time.monotonic()
        with suppress(psutil.Error):
            self._cpu_seconds = sum(psutil.Process(self._process.pid).cpu_times()[:2])
        return self._cpu_seconds - cpu_before > _LEAST_CPU_SHARE * (self._measured_at - before)

    def interrupt(self) -> None:
        self._process.terminate()

    def close(self, kills_all: bool) -> None:
        """A run that has succeeded may have started a service on purpose."""
        if kills_all:
            kill_marked(self._mark)
            with suppress(ProcessLookupError, PermissionError):  # Orphans with an environment of their own.
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        self._connection.close()

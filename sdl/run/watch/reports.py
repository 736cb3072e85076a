"""Each run's folder under `runs/`: its log, and a report with a line for each event.

Unlike SDLB's record, a report also covers a run that fails before exec, and one that is killed.
"""

from __future__ import annotations

import os
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from sdl.errors import SdlError
from sdl.handlers.facts import Facts, RunIdentity
from sdl.run.watch.events import FORMAT_VERSION, ActionEnded, Began, Ended, Event, PhaseBegan
from sdl.stored import damaged, require_readable

RUNS_FOLDER = "runs"
UNAUDITED_FOLDER = "unaudited"
"""Within that, a folder for each audit object, with an empty file for each run that owes it rows."""
REPORT_FILE = "report"
KEY_FORMAT = "%Y%m%d-%H%M%S-%f"
KEY = re.compile(r"\d{8}-\d{6}-\d{6}")
_OF_ACTION = re.compile(rb'{"type":"(start|action)"')


class Report:
    def __init__(self, folder: Path) -> None:
        from filelock import FileLock

        self.folder = folder
        self.key = folder.name
        """The start in UTC, so that keys sort by time."""
        self.log_file = folder / "run.log"
        self._file = folder / REPORT_FILE
        self._lock = FileLock(folder / "lock", thread_local=False)
        """The run holds it, and the system frees it if the run is killed."""
        self._writing = threading.Lock()
        self._stream: BinaryIO | None = None

    @classmethod
    def begin(cls, state_folder: Path) -> Report:
        while True:
            folder = state_folder.absolute() / RUNS_FOLDER / f"{datetime.now(UTC):{KEY_FORMAT}}"
            with suppress(FileExistsError):
                folder.mkdir(parents=True)
                report = cls(folder)
                report._lock.acquire()
                return report

    def note(self, event: Event) -> None:
        with self._writing:
            self._stream = self._stream or self._file.open("ab")
            self._stream.write(msgspec.json.encode(event, enc_hook=str) + b"\n")
            self._stream.flush()

    def take_over(self) -> bool:
        """Gets the lock, unless the run is still going."""
        from filelock import Timeout

        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def is_running(self) -> bool:
        if is_free := self.take_over():
            self._lock.release()
        return not is_free

    def release(self) -> None:
        with self._writing, suppress(OSError):  # As in `note`, the disk may be full.
            stream, self._stream = self._stream, None
            if stream:
                stream.close()
        self._lock.release()

    def events(self, about: str | None = None) -> list[Event]:
        """`about` an action, it skips most of what is about others."""
        content = self._file.read_bytes() if self._file.exists() else b""
        whole = content[: content.rfind(b"\n") + 1]  # The last line may be half written.
        if about:
            name = msgspec.json.encode(str(about))
            whole = b"\n".join(
                line for line in whole.splitlines() if name in line or not _OF_ACTION.match(line)
            )
        try:
            first = msgspec.json.decode(whole.partition(b"\n")[0] or b"{}", type=dict)
            require_readable(first.get("version", 0), FORMAT_VERSION, self._file)
            events: list[Event] = msgspec.json.Decoder(Event).decode_lines(whole)
        except msgspec.DecodeError as error:
            raise damaged(self._file, error, f"delete {self.folder}") from error
        return events


class PastRun:
    """What a report says."""

    def __init__(self, report: Report, began: Began, events: list[Event], is_running: bool) -> None:
        self.report = report
        self.events = events
        self.started_at = began.at
        self.job = began.job
        self.phases = [event for event in events if isinstance(event, PhaseBegan)]
        self.actions = [event.facts for event in events if isinstance(event, ActionEnded)]
        self.identity = began.run
        for phase in self.phases[-1:]:
            self.identity = msgspec.structs.replace(
                began.run, run_id=phase.run_id, attempt_id=phase.attempt_id
            )
        self.ending = next((event for event in reversed(events) if isinstance(event, Ended)), None)
        unended = Facts(
            component=self.identity.application,
            status="RUNNING" if is_running else "KILLED",
            phase=self.phases[-1].phase if self.phases else "Prepare",
            started_at=self.started_at,
        )
        self.facts = self.ending.facts if self.ending else unended

    @classmethod
    def of(cls, report: Report, about: str | None = None) -> PastRun | None:
        events = report.events(about)
        if not (events and isinstance(began := events[0], Began)):
            return None
        if any(isinstance(event, Ended) for event in events):
            return cls(report, began, events, is_running=False)
        is_running = report.is_running()  # If not, it may have ended since it was read.
        return cls(report, began, events if is_running else report.events(about), is_running)


def _keys(folder: Path) -> list[str]:
    return sorted(filter(KEY.fullmatch, os.listdir(folder) if folder.is_dir() else ()))


def past_runs(state_folder: Path) -> Iterator[PastRun]:
    """The latest first. Each is read only when its turn comes."""
    folder = state_folder / RUNS_FOLDER
    for key in reversed(_keys(folder)):
        if run := PastRun.of(Report(folder / key)):
            yield run


def find_run(state_folder: Path, wanted: str | None, application: str | None = None) -> PastRun:
    """The latest run whose key starts with `wanted`, or whose `runId` that is."""
    for run in past_runs(state_folder):
        if application in (None, run.identity.application):
            if (
                not wanted
                or (run.phases and wanted == str(run.identity.run_id))
                or ("-" in wanted and wanted in run.report.key)
            ):
                return run
    which = " ".join(filter(None, ["run", wanted, application and f"of {application}"]))
    raise SdlError(
        f"{state_folder} holds no {which}", hint="sdl runs lists them; mind --state-path and --env"
    )


def remove_ended(state_folder: Path, before: datetime, most: int) -> list[RunIdentity]:
    """Removes the folders of runs that ended before then, unless they still owe audit rows."""
    folder, removed = state_folder / RUNS_FOLDER, []
    owing = {mark.name for mark in folder.glob(f"{UNAUDITED_FOLDER}/*/*")}
    keys = (key for key in _keys(folder) if key < f"{before:{KEY_FORMAT}}" and key not in owing)
    for report in islice((Report(folder / key) for key in keys), most):
        with suppress(OSError, SdlError):  # Another instance may be at it too.
            if report.take_over():
                try:
                    if not report.log_file.exists() or report.log_file.stat().st_mtime < before.timestamp():
                        run = PastRun.of(report)
                        shutil.rmtree(report.folder)
                        removed += [run.identity] if run else []
                finally:
                    report.release()
    return removed

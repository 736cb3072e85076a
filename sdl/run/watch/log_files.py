"""A run's own log file, and the one in which the errors of all runs collect."""

import logging
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from sdl.errors import SdlError, did_you_mean
from sdl.logs import FULL_TIME, LogFormat, Work, error_record, format_record
from sdl.run.dag import Dag

ERRORS_FILE = "errors.log"
_MOST_READ_BYTES = 2**20
_MOST_ERROR_BYTES = 10_000_000


class LogFiles:
    """A full disk is the run's to report, so no failure to log stops or hides anything."""

    def __init__(self, run_log: Path, errors_log: Path, log_format: LogFormat) -> None:
        self._run_log = run_log
        self._errors_log = errors_log
        self._format: LogFormat = log_format
        self._file = run_log.open("ab", buffering=0)
        self._rotating = threading.Lock()

    def write(self, record: logging.LogRecord) -> None:
        with suppress(OSError, ValueError):  # An abandoned thread may log after the file is closed.
            self._file.write(self._line(record))

    def write_error(self, error: SdlError) -> None:
        self.write(error_record(error, with_traceback=True))
        record = error_record(error)
        record.log_file = str(self._run_log)
        with self._rotating, suppress(OSError):
            with self._errors_log.open("ab") as file:
                file.write(self._line(record))
                is_full = file.tell() > _MOST_ERROR_BYTES
            if is_full:
                self._errors_log.replace(self._errors_log.with_suffix(".old.log"))

    def _line(self, record: logging.LogRecord) -> bytes:
        return f"{format_record(record, self._format, FULL_TIME)}\n".encode(errors="backslashreplace")

    def close(self) -> None:
        self._file.close()


def read_log(file: Path, offset: int) -> bytes:
    """At most a mebibyte, and nothing of a file that is not there."""
    try:
        with file.open("rb") as stream:
            stream.seek(offset)
            content = stream.read(_MOST_READ_BYTES)
    except FileNotFoundError:
        return b""
    is_cut = len(content) == _MOST_READ_BYTES  # Then whole lines, so that no character is cut.
    return (is_cut and content[: content.rfind(b"\n") + 1]) or content


def _users(selected: Dag) -> dict[str, set[str]]:
    """From each ID to the selected actions and data objects that it stands for."""
    users: dict[str, set[str]] = {}
    for action in selected.actions.values():
        users.setdefault(action.id, set()).add(action.label)
        for target in (reference.target for reference in (*action.inputs, *action.all_outputs)):
            for id in (target.id, *(reference.id for reference in target.references())):
                users.setdefault(id, set()).add(target.label)
    return users


def debug_filter(selected: Dag, ids: Collection[str]) -> Callable[[Work], bool]:
    """True for the work of these actions, data objects and connections. Raises for another ID."""
    users = _users(selected)
    for id in ids:
        if id not in users:
            raise SdlError(
                f'cannot debug "{id}", as the run has no such object', hint=did_you_mean(id, users)
            )
    labels = {label for id in ids for label in users[id]}
    # Rows are read when the action's query runs, which is outside any one object's work.
    touching = {
        action.id
        for action in selected.actions.values()
        if any(reference.target.label in labels for reference in (*action.inputs, *action.all_outputs))
    }
    return lambda work: (
        f"Action~{work.action}" in labels
        or (f"DataObject~{work.data_object}" in labels if work.data_object else work.action in touching)
    )

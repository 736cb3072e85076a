"""The one log, and where its records go: to the logger `sdl`, and to the file of the run they belong to."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from sdl.config import masking
from sdl.config.diagnostics import as_dict, render
from sdl.errors import SdlError

LogFormat = Literal["text", "json"]
SHORT_TIME, FULL_TIME = "%H:%M:%S", "%Y-%m-%d %H:%M:%S"


class Work(NamedTuple):
    """What the running thread is busy with."""

    phase: str | None = None
    action: str | None = None
    data_object: str | None = None


class Sink(NamedTuple):
    """Takes the records of one run."""

    write: Callable[[logging.LogRecord], object]
    folder: Path | None
    """For further logs of the run, such as those of executors. A dry run has none."""
    debugs: Callable[[Work], bool] | None
    has_sensitive_columns: bool = False


_work: ContextVar[Work] = ContextVar("work", default=Work())  # noqa: B039
_sink: ContextVar[Sink | None] = ContextVar("sink", default=None)
_open_sinks: list[Sink] = []
_public = logging.getLogger("sdl")


def current_sink() -> Sink | None:
    """A thread that a library has started knows no run, which leaves no doubt if there is just one."""
    sinks: Collection[Sink] = tuple(_open_sinks)
    return _sink.get() or (next(iter(sinks)) if len(sinks) == 1 else None)


def _is_debugged() -> bool:
    sink = current_sink() if _open_sinks else None
    return bool(sink and sink.debugs and sink.debugs(_work.get()))


class _Log(logging.Logger):
    """Outside the hierarchy, as a run's file is complete whatever level a program gives the logger `sdl`."""

    def isEnabledFor(self, level: int) -> bool:
        return level >= logging.INFO or _is_debugged() or _public.isEnabledFor(level)

    def handle(self, record: logging.LogRecord) -> None:
        mask_record(record)
        record.work = _work.get()
        if sink := current_sink():
            sink.write(record)
        if _public.isEnabledFor(record.levelno) or (record.levelno < logging.INFO and _is_debugged()):
            _public.handle(record)


log = _Log("sdl")


def mask_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = masking.mask(record.getMessage()), None
    return True


@contextmanager
def working_on(**parts: str) -> Iterator[None]:
    """Takes the fields of `Work`."""
    token = _work.set(_work.get()._replace(**parts))
    try:
        yield
    finally:
        _work.reset(token)


@contextmanager
def collecting(sink: Sink) -> Iterator[None]:
    token = _sink.set(sink)
    _open_sinks.append(sink)
    try:
        yield
    finally:
        _open_sinks.remove(sink)
        _sink.reset(token)


def keep(text: str) -> None:
    """Details for the run's file alone, such as the output of a cluster."""
    if sink := current_sink():
        sink.write(logging.LogRecord("sdl", logging.DEBUG, "", 0, masking.mask(text), None, None))


def error_record(error: SdlError, with_traceback: bool = False) -> logging.LogRecord:
    record = logging.LogRecord("sdl", logging.ERROR, "", 0, masking.mask(error.headline), None, None)
    record.error = error
    if with_traceback:
        import traceback

        record.exc_text = masking.mask("".join(traceback.format_exception(error))).rstrip()
    return record


def format_record(record: logging.LogRecord, log_format: LogFormat, time_format: str) -> str:
    """JSON is one line, with the time in ISO 8601."""
    time = datetime.fromtimestamp(record.created, UTC)
    error: SdlError | None = getattr(record, "error", None)
    log_file: str | None = getattr(record, "log_file", None)
    if log_format == "text":
        text = "\n".join(filter(None, [render(error) if error else record.getMessage(), record.exc_text]))
        text += f"\n      log: {log_file}" if log_file else ""
        return f"{time.astimezone():{time_format}} {record.levelname:<5} {text}"
    work: Work = getattr(record, "work", Work())
    fields = {
        "time": time,
        "level": record.levelname,
        "phase": work.phase,
        "action": work.action,
        "dataObject": work.data_object,
        "message": record.getMessage(),
        "error": error and as_dict(error),
        "traceback": record.exc_text,
        "logFile": log_file,
    }
    return msgspec.json.encode({key: value for key, value in fields.items() if value}, enc_hook=str).decode()


class _StandardError(logging.Handler):
    """Looks the stream up for each line, as a progress display replaces it."""

    log_format: LogFormat = "text"
    time_format = SHORT_TIME

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(format_record(record, self.log_format, self.time_format) + "\n")


console = _StandardError()


def show_log(level: int | str, log_format: LogFormat = "text", time_format: str = SHORT_TIME) -> None:
    """For a process of sdl's own. A program that uses sdl as a library sets its logging up itself."""
    console.log_format, console.time_format = log_format, time_format
    _public.handlers, _public.propagate = [console], False
    _public.setLevel(level)

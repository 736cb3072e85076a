"""Makes the configured state listeners, and tells them of changes."""

import threading
from collections.abc import Callable, Mapping
from functools import partial

import msgspec

from sdl.config.user_code import PythonObject
from sdl.errors import SdlError
from sdl.handlers.listeners import METRICS_LOG, STATE_WRITER, StateChange, StateListener
from sdl.run.pipeline import Pipeline
from sdl.run.record import file_stem
from sdl.run.result import RunResult
from sdl.run.watch import audit
from sdl.storage.location import Location

_Notify = Callable[[StateChange, RunResult], None]


class Listeners:
    def __init__(self, pipeline: Pipeline, failed: Callable[[Exception, str], None]) -> None:
        """Raises if one cannot be made."""
        made = (_listener(pipeline, listener) for listener in pipeline.settings.state_listeners)
        self._listeners = [notify for notify in made if notify]
        self._failed = failed
        self._one_at_a_time = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._listeners)

    def notify(self, change: StateChange, result: RunResult) -> None:
        """One that fails is reported, and told no more."""
        with self._one_at_a_time:
            for notify in list(self._listeners):
                try:
                    notify(change, result)
                except Exception as error:
                    self._listeners.remove(notify)
                    self._failed(error, "global")


def _listener(pipeline: Pipeline, listener: StateListener) -> _Notify | None:
    if own := listener.class_name.own:
        return _own(own, {str(key): str(value) for key, value in listener.options.items()})
    if listener.class_name.built_in == STATE_WRITER:
        return partial(_write_state, Location.of(listener.options["path"], pipeline.settings.access))
    id = listener.options.get(METRICS_LOG)  # Its other log is an audit table.
    return partial(_write_metrics, pipeline, id) if id else None


def _own(source: PythonObject, options: Mapping[str, str]) -> _Notify:
    cls = source.load()
    if not callable(getattr(cls, "notify_state", None)):
        raise SdlError(f"{source.name} has no method notify_state(self, change)", source.name.span)
    try:
        instance = cls(options)
    except Exception as error:
        raise source.failure(error) from error

    def notify(change: StateChange, result: RunResult) -> None:
        try:
            instance.notify_state(change)
        except (Exception, SystemExit) as error:
            raise source.failure(error) from error

    return notify


def _write_state(folder: Location, change: StateChange, result: RunResult) -> None:
    if change.is_final and (state := change.state()):
        name = f"{file_stem(change.run.application)}.{change.run.run_id}.{change.run.attempt_id}.json"
        (folder / name).replace(msgspec.json.format(msgspec.json.encode(state, enc_hook=str)))


def _write_metrics(pipeline: Pipeline, id: str, change: StateChange, result: RunResult) -> None:
    if change.is_final and (rows := list(audit.metrics_rows(change.run, result))):
        audit.append(pipeline, id, audit.METRICS_COLUMNS, rows)

"""`global.stateListeners`: Python classes that are told of each change of a run's state."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from sdl.config import sdlb
from sdl.config.model import ConfigObject, Parsed, Text
from sdl.config.user_code import PythonObject, UserCode
from sdl.errors import SdlError
from sdl.handlers.facts import Facts, RunIdentity

STATE_WRITER, METRICS_WRITER = "FinalStateWriter", "FinalMetricsLogWriter"
METRICS_LOG, ACTION_LOG = "metricsLogDataObjectId", "actionLogDataObjectId"
_BUILT_IN_OPTIONS = {STATE_WRITER: ("path",), METRICS_WRITER: (METRICS_LOG, ACTION_LOG)}


class StateChange(NamedTuple):
    run: RunIdentity
    facts: Facts
    """Of the action that has changed or, in the final change, of the run."""
    is_final: bool
    state: Callable[[], dict[str, Any] | None]
    """Gives the content of the run's state file; None before exec."""


class ListenerClass(Parsed):
    def __init__(self, built_in: str | None, own: PythonObject | None) -> None:
        self.built_in = built_in
        self.own = own

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        short = text.rpartition(".")[2] if text.startswith(sdlb.PACKAGE) else str(text)
        return cls(short, None) if short in _BUILT_IN_OPTIONS else cls(None, user_code.find(text))


class StateListener(ConfigObject, frozen=True, kw_only=True):
    """Is told of each change of state in a run."""

    class_name: ListenerClass
    """`FinalStateWriter`, `FinalMetricsLogWriter`, or a Python class that takes the options and has the
    method `notify_state(change)`."""
    options: Mapping[str, Text] = {}
    """`path` for the first; `metricsLogDataObjectId` and `actionLogDataObjectId` for the second."""

    def problems(self) -> Iterator[SdlError]:
        if known := _BUILT_IN_OPTIONS.get(self.class_name.built_in or ""):
            if not self.options or self.options.keys() - known:
                message = f"the options of {self.class_name.built_in} are {' and '.join(known)}"
                yield SdlError(message, self.span_of("options"))

    @property
    def written_ids(self) -> Mapping[str, Text]:
        """By option."""
        is_writer = isinstance(self.class_name, ListenerClass) and self.class_name.built_in == METRICS_WRITER
        return self.options if is_writer else {}

"""How a run went."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from sdl.actions.base import Feeds
from sdl.config.diagnostics import Problems
from sdl.context import Phase
from sdl.dataobjects.base import Metrics
from sdl.errors import SdlError

State = Literal[
    "PENDING", "PREPARED", "INITIALIZED", "STARTED", "SUCCEEDED", "SKIPPED", "FAILED", "CANCELLED"
]


class ActionResult(msgspec.Struct):
    state: State = "PENDING"
    started: datetime | None = None
    seconds: float = 0.0
    """Of exec."""
    tries: int = 0
    """In exec, or else in the phase that it has failed in."""
    earlier_attempt: int | None = None
    """The attempt of the run in which it finished, if that is not this one."""
    message: str | None = None
    errors: list[SdlError] = []
    """Several checks can fail together."""
    feeds: Feeds = {}
    object_states: Mapping[str, str] = {}
    """How far it has read each incremental input."""

    def end(self, state: State) -> None:
        self.state = state
        if self.started:
            self.seconds = (datetime.now(UTC) - self.started).total_seconds()

    @property
    def error(self) -> SdlError | None:
        return self.errors[0] if self.errors else None

    @property
    def metrics(self) -> dict[str, Metrics]:
        """By output."""
        return {str(id): feed.metrics for id, feed in self.feeds.items()}


class RunResult(msgspec.Struct):
    actions: Mapping[str, ActionResult]
    run_id: int = 1
    attempt_id: int = 1
    record: Callable[[], dict[str, Any]] | None = None
    """From exec on: gives the content of the state file."""
    failed_phase: Phase | None = None
    log_file: str | None = None
    side_errors: list[SdlError] = []
    """Of handlers, listeners and the audit. They do not make the run fail."""

    @property
    def errors(self) -> list[SdlError]:
        """Without repeats, as several actions can meet one broken object."""
        errors = (error for result in self.actions.values() for error in result.errors)
        return list({str(error): error for error in errors}.values())

    def root_cause(self) -> str:
        """Of the first failed action, in the words that monitoring of SDLB jobs looks for."""
        id, error = next((id, result.error) for id, result in self.actions.items() if result.error)
        first_line = error.message.partition("\n")[0]
        return f"Task {id} failed. Root cause is '{type(error).__name__}: {first_line}'"

    def tally(self) -> str:
        counts = Counter(result.state for result in self.actions.values())
        return " ".join(f"{state}={count}" for state, count in counts.items())


class RunFailed(Problems):
    """In prepare or init, so that nothing was written, or in exec."""

    def __init__(self, result: RunResult) -> None:
        super().__init__(result.errors)
        self.result = result

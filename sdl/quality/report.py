"""What the checks of one action have found."""

from sdl.context import log
from sdl.errors import SdlError
from sdl.quality.rules import Expectation, Metric


class Report:
    def __init__(self, owner: str, failures: list[SdlError]) -> None:
        """`failures` is shared by all objects of the action."""
        self.owner = owner
        self.metrics: dict[str, Metric] = {}
        self._failures = failures

    def fail(self, error: SdlError) -> None:
        error.owner = self.owner
        self._failures.append(error)

    def fail_or_warn(self, expectation: Expectation, error: SdlError) -> None:
        if expectation.failed_severity == "Warn":
            log.warning("%s: %s", self.owner, error.message)
        else:
            self.fail(error)

"""What the checks of one action have found."""

from sdl.errors import SdlError
from sdl.logs import log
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

    def warn(self, message: str, breaches: list[SdlError]) -> None:
        """The run's report keeps the `breaches`."""
        for breach in breaches:
            breach.owner = self.owner
        log.warning("%s: %s", self.owner, message, extra={"breaches": breaches})

    def fail_or_warn(self, expectation: Expectation, error: SdlError) -> None:
        error.rule = expectation.name
        if expectation.failed_severity == "Warn":
            self.warn(error.message, [error])
        else:
            self.fail(error)

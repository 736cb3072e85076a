"""The modes that look at the given partition values alone."""

from typing import ClassVar

from sdl.errors import SdlError
from sdl.modes.base import Choice, ExecutionMode, Task


class FailIfNoPartitionValuesMode(ExecutionMode, frozen=True, kw_only=True):
    """Fails the action if its main input has no partition values."""

    def choose(self, task: Task) -> None:
        if not task.given:
            message = f"no partition values are given for {task.wiring.input.label}"
            raise SdlError(message, self.origin.span, "give --partition-values")


class ProcessAllMode(ExecutionMode, frozen=True, kw_only=True):
    """Reads all stored rows of every input, whatever the partition values, and takes them as complete."""

    reads_all: ClassVar[bool] = True
    keeps_given_partitions: ClassVar[bool] = False

    def choose(self, task: Task) -> Choice:
        return Choice()

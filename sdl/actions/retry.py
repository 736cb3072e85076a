"""When a failed action is tried again."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import msgspec

from sdl.config.duration import Duration
from sdl.config.model import ConfigObject, Positive


class Retry(ConfigObject, frozen=True, kw_only=True):
    """Repeats an action after a lost connection, a timeout, throttling or a deadlock."""

    attempts: Positive = 3
    """The tries in all, so 1 means no retry."""
    delay: Duration | None = None
    """The wait before the second try; otherwise one second."""
    backoff: Annotated[float, msgspec.Meta(ge=1)] = 2
    """The factor by which each further wait is longer."""
    max_delay: Duration | None = None
    """The longest wait; otherwise five minutes, or `delay` if that is longer."""

    def over(self, default: Retry) -> Retry:
        """What it leaves out is as in the default."""
        return msgspec.structs.replace(
            default, **{name: getattr(self, name) for name in self.origin.attribute_spans}
        )

    def waits(self) -> Iterator[float]:
        """Seconds, between one try and the next."""
        wait = self.delay.length.total_seconds() if self.delay else 1.0
        longest = self.max_delay.length.total_seconds() if self.max_delay else max(wait, 300.0)
        for _ in range(self.attempts - 1):
            wait = min(wait, longest)
            yield wait
            wait *= self.backoff

"""The root of every error that is meant for users, who never see its traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

from sdl.source import Span


class SdlError(Exception):
    """What is wrong, where, and what to try."""

    during: str | None = None
    """The phase and the action that met it."""

    def __init__(
        self, message: str, span: Span | None = None, hint: str | None = None, owner: str | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.span = span
        self.hint = hint
        self.owner = owner
        """The object concerned, such as `Action~load`."""

    @property
    def headline(self) -> str:
        return f"({self.owner}) {self.message}" if self.owner else self.message

    def __str__(self) -> str:
        text = f"{self.span}: {self.headline}" if self.span else self.headline
        return f"{text}; {self.hint}" if self.hint else text


class TransientError(SdlError):
    """The same work may succeed later: a lost connection, a timeout, throttling or a deadlock."""


class MissingColumn(SdlError):
    """A mistake in the names of columns, which holds whatever their types turn out to be."""


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    """A hint that names the closest candidates, if any is close."""
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    if name.lower() in by_lower_case:
        closest = [name.lower()]
    else:
        closest = get_close_matches(name.lower(), by_lower_case, n=2, cutoff=0.6)
    if not closest:
        return None
    return "did you mean " + " or ".join(f'"{by_lower_case[match]}"' for match in closest) + "?"

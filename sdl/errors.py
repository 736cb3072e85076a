"""The root of every error that is meant for users, who never see its traceback."""

import errno
import os
import re
from collections.abc import Iterable
from difflib import get_close_matches

from sdl.source import Span

_SEE_THE_LOG = "the run's log has the traceback"


class SdlError(Exception):
    """What is wrong, where, and what to try."""

    during: str | None = None
    """The phase and the action that met it."""
    log_file: str | None = None
    """That of the run which it has ended."""
    rule: str | None = None
    """The name of the constraint or expectation that is broken."""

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

    def __copy__(self) -> "SdlError":
        """Without `__init__`, whose parameters differ by class."""
        twin = type(self).__new__(type(self), *self.args)
        vars(twin).update(vars(self))
        return twin

    def __str__(self) -> str:
        text = f"{self.span}: {self.headline}" if self.span else self.headline
        return f"{text}; {self.hint}" if self.hint else text


class TransientError(SdlError):
    """The same work may succeed later: a lost connection, a timeout, throttling or a deadlock."""


class Objection(SdlError):
    """It may not hold for another engine, so validation goes on with the rest of the object."""

    is_final = False
    """Whether it holds for every engine after all."""


class MissingColumn(SdlError):
    """A mistake in the names of columns, which holds whatever their types turn out to be."""


def from_root_cause(error: BaseException) -> str:
    causes = [error]
    while (cause := causes[-1].__cause__) and cause not in causes:
        causes.append(cause)
    told = dict.fromkeys(f"{type(cause).__name__}: {cause}" for cause in (causes[-1], error))
    return ", which led to ".join(told)


def as_sdl_error(error: Exception, owner: str | None = None) -> SdlError:
    """An error that nobody has foreseen is told by its root cause."""
    if isinstance(error, SdlError):
        failure = error
    elif isinstance(error, OSError) and error.filename and _is_out_of_room(str(error)):
        failure = SdlError(f"cannot write {error.filename}: {error.strerror}")
        failure.__cause__ = error
    else:
        failure = SdlError(from_root_cause(error), hint=_SEE_THE_LOG)
        failure.__cause__ = error
    if _is_out_of_room(failure.message) and failure.hint in (None, _SEE_THE_LOG):
        disk = "that disk" if os.sep in failure.message else "the disks of the target, the state and $TMPDIR"
        failure.hint = f"make room on {disk}, and run the same command again"
    failure.owner = failure.owner or owner
    return failure


def _is_out_of_room(message: str) -> bool:
    """Engines and servers pass on the system's words, but not its number."""
    return any(os.strerror(number) in message for number in (errno.ENOSPC, errno.EDQUOT))


def closest(name: str, candidates: Iterable[str]) -> list[str]:
    """The one or two candidates that may have been meant, whatever their letter case."""
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    if name.lower() in by_lower_case:
        return [by_lower_case[name.lower()]]
    return [by_lower_case[match] for match in get_close_matches(name.lower(), by_lower_case, n=2, cutoff=0.6)]


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    """A hint that names the closest candidates, if any is close."""
    quoted = " or ".join(f'"{match}"' for match in closest(name, candidates))
    return f"did you mean {quoted}?" if quoted else None


def suggested(hint: str) -> list[str]:
    """The names in a hint that holds one from `did_you_mean`."""
    found = re.search(r'did you mean "([^"]+)"(?: or "([^"]+)")?\?', hint)
    return [name for name in found.groups() if name] if found else []

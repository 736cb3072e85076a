"""Takes the values of rows out of an error's text.

A bad row may have any value in any column, so no value is spared. Messages quote texts, and those of an
engine give numbers bare. What Spark, a library or a user's code has said may be anything, and goes
altogether.
"""

import re
from collections.abc import Callable

from sdl.config.diagnostics import Problems
from sdl.config.masking import MASK
from sdl.engines.base import EngineError
from sdl.engines.streams import DataError
from sdl.errors import SdlError, as_sdl_error
from sdl.sql.errors import SqlError

_QUOTED = re.compile(r"""(?<!\w)(column )?(["'])(.*?)(?:\2(?!\w)|\Z)""", re.DOTALL)
_NUMBER = re.compile(r"(?i)(decimal\(\d+, ?\d+\))|(?<![\w.])-?\d[\w.:+-]*")
_FREE_TEXT = re.compile(
    r"(?s)(\b\w+(?:Error|Exception): |\[[A-Z]*_[A-Z\d_.]+\] |\bKey \([^=]*\)=|Failing row contains ).*"
)
_NOTE = "values are masked, as sensitive columns are involved"


def redacted(error: Exception, is_name: Callable[[str], bool]) -> SdlError:
    """Without its causes, which a log would show. `is_name` tells the quoted texts that may stay."""
    failure = as_sdl_error(error)
    if isinstance(failure, Problems):
        failure.problems = [redacted(problem, is_name) for problem in failure.problems]
        failure.message = "\n".join(map(str, failure.problems))
    elif not isinstance(failure, SqlError):
        message = _without_quoted(_without_foreign(failure), is_name)
        if isinstance(failure, EngineError) and not isinstance(failure, DataError):
            message = _NUMBER.sub(lambda found: found[1] or MASK, message)
        if message != failure.message:
            hint = failure.hint and failure is error and _without_quoted(failure.hint, is_name)
            failure.message, failure.hint = message, f"{hint}; {_NOTE}" if hint else _NOTE
    failure.args = (failure.message,)
    failure.__cause__ = failure.__context__ = None
    return failure


def _without_foreign(failure: SdlError) -> str:
    cause = failure.__cause__
    while isinstance(cause, SdlError):
        cause = cause.__cause__
    message = _FREE_TEXT.sub(rf"\1{MASK}", failure.message)
    if cause is None or isinstance(failure, EngineError) or isinstance(cause, OSError):
        return message
    said = [
        str(part).strip().partition("\n")[0]
        for part in (cause, *cause.args)
        if isinstance(part, str | Exception)
    ]
    starts = [message.index(text) for text in said if text and text in message]
    return f"{message[: min(starts)]}{MASK} ({type(cause).__name__})" if starts else message


def _without_quoted(text: str, is_name: Callable[[str], bool]) -> str:
    """A value may hold quotes itself, so all goes from the first one to the last."""
    are_paired = '"' not in _QUOTED.sub("", text)
    for found in _QUOTED.finditer(text):
        if not (found[1] or (are_paired and is_name(found[3]))):
            end = max(found.end(), text.rfind(found[2]) + 1, text.rfind('"') + 1, text.rfind("' ") + 1)
            return f"{text[: found.start()]}{found[2]}{MASK}{found[2]}{text[end:]}"
    return text

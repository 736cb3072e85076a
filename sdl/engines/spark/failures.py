"""Finds the root cause in what Spark raises."""

import builtins
import json
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from sdl.config.masking import mask, scrub
from sdl.engines.base import EngineError
from sdl.engines.streams import DataError
from sdl.errors import MissingColumn, SdlError, TransientError, as_sdl_error

INSTALL_HINT = (
    "install this version of sdl on every worker, and name its Python in the option spark.pyspark.python"
)

_MARK = "sdl-error "
_KINDS = (TransientError, MissingColumn, DataError, EngineError, SdlError)
_LOST = re.compile(
    r"ExecutorLostFailure|FetchFailed|Master removed our application|All masters are unresponsive"
    r"|SparkContext (was|has been) shut ?down|stopped SparkContext|StatusCode\.UNAVAILABLE|RETRIES_EXCEEDED"
    r"|INVALID_HANDLE\.|Py4JNetworkError|ConnectionRefusedError"
)
_JAVA_CAUSE = re.compile(r"^(?:Caused by: |: )(?:[\w$]+\.)+([\w$]+)(?:: (.*))?", re.MULTILINE)
_PYTHON_CAUSE = re.compile(r"^(?:\w+\.)*\w+(?:Error|Exception): .*", re.MULTILINE)
_FAILED_TASK = re.compile(r".*most recent failure: Lost task [^:]*: (?:(?:[\w$]+\.)+[\w$]+: )?")


class NoAnswer(TransientError):
    """Of Spark itself."""


@contextmanager
def sent_to_driver() -> Iterator[None]:
    """On an executor. Of an exception, only the text gets through Spark, which also logs it."""
    try:
        yield
    except (SdlError, OSError) as error:
        failure = scrub(as_sdl_error(error))
        kind = next(at for at, kind in enumerate(_KINDS) if isinstance(failure, kind))
        cause = failure.__cause__
        while isinstance(cause, SdlError):
            cause = cause.__cause__
        told = cause and [[base.__name__ for base in type(cause).__mro__], mask(str(cause))]
        facts = json.dumps([kind, failure.message, failure.hint, told])
        raise RuntimeError(f"{_MARK}{facts}\n{mask(traceback.format_exc())}") from None


def _received(kind: int, message: str, hint: str | None, cause: tuple[list[str], str] | None) -> SdlError:
    """With a likeness of its cause, which decides about retries and about what is masked."""
    failure = _KINDS[kind].__new__(_KINDS[kind])
    SdlError.__init__(failure, message, hint=hint)
    if cause:
        names, text = cause
        known = (getattr(builtins, name, None) for name in names)
        base = next((k for k in known if isinstance(k, type) and issubclass(k, OSError)), Exception)
        failure.__cause__ = type(names[0], (base,), {})(text)
    return failure


def explained(error: BaseException, master: str) -> SdlError:
    """The original is among its causes, so that its whole text goes into the run's log."""
    failure = _recognized(error, master)
    (failure.__cause__ or failure).__cause__ = error
    return failure


def _recognized(error: BaseException, master: str) -> SdlError:
    text = f"{type(error).__name__}: {error}"
    if sent := re.search(f"RuntimeError: {_MARK}(.*)", text):
        return _received(*json.JSONDecoder().raw_decode(sent[1])[0])
    cause = root_cause(error)
    is_from_task = type(error).__name__ == "PythonException"
    if not is_from_task and (lost := _LOST.search(text)):
        if re.match("StatusCode|RETRIES|Py4J|Connection|All masters|stopped", lost[0]):
            return NoAnswer(f"Spark at {master} does not answer", hint="check the URL, and that it runs")
        return TransientError(f"Spark has lost a part of its cluster: {cause}")
    if re.search(r"No module named '(sdl|duckdb|pyarrow|pandas|msgspec)|PYTHON_VERSION_MISMATCH", text):
        return EngineError(f"an executor cannot run sdl: {cause}", hint=INSTALL_HINT)
    return EngineError(cause)


def root_cause(error: BaseException) -> str:
    text = str(error).strip()
    if "Traceback (most recent call last)" in text and (raised := _PYTHON_CAUSE.findall(text)):
        return str(raised[-1])
    cause = _FAILED_TASK.sub("", text.partition("\n")[0])
    if wrapped := _JAVA_CAUSE.findall(text):
        kind, message = wrapped[-1]
        cause = message if message.startswith("[") else f"{kind}: {message}".removesuffix(": ")
    # What follows quotes the whole query, which the user never wrote.
    return re.sub(r"\.? SQLSTATE: \w+.*", "", cause) or type(error).__name__

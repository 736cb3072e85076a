"""Finds the root cause in what Spark raises."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from sdl.engines.base import EngineError
from sdl.errors import MissingColumn, SdlError, TransientError

INSTALL_HINT = (
    "install this version of sdl on every worker, and name its Python in the option spark.pyspark.python"
)

_MARK = "sdl-error "
_KINDS = (TransientError, MissingColumn, EngineError, SdlError)
_LOST = re.compile(
    r"ExecutorLostFailure|FetchFailed|Master removed our application|All masters are unresponsive"
    r"|SparkContext (was|has been) shut ?down|stopped SparkContext|StatusCode\.UNAVAILABLE|RETRIES_EXCEEDED"
    r"|INVALID_HANDLE\.|Py4JNetworkError|ConnectionRefusedError"
)
_JAVA_CAUSE = re.compile(r"^(?:Caused by: |: )(?:[\w$]+\.)+([\w$]+)(?:: (.*))?", re.MULTILINE)
_PYTHON_CAUSE = re.compile(r"^(?:\w+\.)*\w+(?:Error|Exception): .*", re.MULTILINE)
_FAILED_TASK = re.compile(r".*most recent failure: Lost task [^:]*: (?:(?:[\w$]+\.)+[\w$]+: )?")


@contextmanager
def sent_to_driver() -> Iterator[None]:
    """On an executor. Of an exception, only the text gets through Spark."""
    try:
        yield
    except SdlError as error:
        kind = next(at for at, kind in enumerate(_KINDS) if isinstance(error, kind))
        raise RuntimeError(_MARK + json.dumps([kind, error.message, error.hint])) from error


def explained(error: BaseException, master: str) -> SdlError:
    """Raise it from the original, whose whole text then goes into the run's log."""
    text = f"{type(error).__name__}: {error}"
    if sent := re.search(f"RuntimeError: {_MARK}(.*)", text):
        (kind, message, hint), _ = json.JSONDecoder().raw_decode(sent[1])
        return _KINDS[kind](message, hint=hint)
    cause = root_cause(error)
    if lost := _LOST.search(text):
        if re.match("StatusCode|RETRIES|Py4J|Connection|All masters|stopped", lost[0]):
            return TransientError(
                f"Spark at {master} does not answer", hint="check the URL, and that it runs"
            )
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

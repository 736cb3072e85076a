"""Spark's JDBC source. Values travel as text, since its own conversions round numbers and shift old dates."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from pyspark.errors import AnalysisException

from sdl.engines.base import EngineError, Frame
from sdl.engines.spark.engine import SparkEngine
from sdl.engines.spark.rendering import quote_text
from sdl.errors import SdlError, TransientError

_LOST = re.compile(
    r"refused|I/O error|connection attempt failed|terminating connection|too many c|timed out|EOF"
)


def has_driver(engine: SparkEngine, name: str) -> bool:
    def try_it() -> bool:
        try:
            _ = engine.cluster.session.sql(f"SELECT reflect({quote_text(name)}, 'isRegistered')").schema
        except AnalysisException as error:
            return "UNEXPECTED_CLASS_TYPE" not in str(error)
        return True

    return engine.run(try_it)


def read(engine: SparkEngine, source: str, options: Mapping[str, str], parts: Sequence[str]) -> Frame:
    """With a task for each of the conditions in `parts`."""

    def load() -> Frame:
        rest = {key: str(value) for key, value in options.items()}
        reader = engine.cluster.session.read
        rows = reader.jdbc(rest.pop("url"), source, predicates=list(parts), properties=rest)
        return engine.from_spark(rows, ordered=False)

    return engine.run(load)


def append(engine: SparkEngine, frame: Frame, options: Mapping[str, str]) -> None:
    """Each task commits its own rows."""
    own = engine.own(frame)
    with explained():
        engine.run(lambda: engine.to_spark(own).write.format("jdbc").options(**options).mode("append").save())


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        whole = str(error.__cause__)
        if "SQLException" not in whole:
            if "FAILED_JDBC.CONNECTION" in whole:
                raise TransientError("Spark cannot connect to the database") from error.__cause__
            raise
        said = re.findall(r"SQLException\)?:? (?:ERROR: |FATAL: )?(.*)", whole)[-1:] or [error.message]
        kind = TransientError if _LOST.search(said[0].partition('"')[0]) else SdlError  # Values are quoted.
        raise kind(f"the database says to Spark: {said[0]}") from error.__cause__

"""Spark's JDBC source. Values travel as text, since its own conversions round numbers and shift old dates."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from sdl.engines.base import EngineError, Frame
from sdl.engines.spark.engine import SparkEngine
from sdl.errors import SdlError, TransientError

_LOST = re.compile(
    r"refused|I/O error|connection attempt failed|terminating connection|too many c|timed out|EOF"
)


def read(engine: SparkEngine, options: Mapping[str, str]) -> Frame:
    with explained():
        return engine.run(
            lambda: engine.from_spark(
                engine.cluster.session.read.format("jdbc").options(**options).load(), ordered=False
            )
        )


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
        if "ClassNotFoundException" in f"{whole} {error.message}" or "No suitable driver" in whole:
            hint = "name its jar in the option spark.jars, or give the action engine = duckdb"
            raise SdlError(f"Spark lacks the JDBC driver: {error.message}", hint=hint) from error.__cause__
        if "SQLException" not in whole:
            raise
        said = re.findall(r"SQLException\)?:? (?:ERROR: |FATAL: )?(.*)", whole)[-1:] or [error.message]
        kind = TransientError if _LOST.search(said[0].partition('"')[0]) else SdlError  # Values are quoted.
        raise kind(f"the database says to Spark: {said[0]}") from error.__cause__

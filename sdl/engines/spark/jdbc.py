"""Spark's JDBC source. Values travel as text, since its own conversions round numbers and shift old dates."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from sdl.engines.base import EngineError, Frame
from sdl.engines.spark.engine import SparkEngine
from sdl.errors import SdlError, TransientError

_LOST = re.compile(
    r"refused|I/O error|connection attempt failed|terminating connection|too many c|timed out|EOF"
)


def has_driver(engine: SparkEngine, name: str) -> bool:
    def try_it() -> bool:
        try:  # Spark loads the class before it finds that the URL leads nowhere.
            _ = engine.cluster.session.read.jdbc("jdbc:none", "t", properties={"driver": name}).schema
        except Exception as error:
            if "ClassNotFoundException" in str(error):
                return False
            if "could not open a JDBC connection" not in str(error):
                raise
        return True

    return engine.run(try_it)


def read(
    engine: SparkEngine, source: str, options: Mapping[str, str], parts: Sequence[str] | None = None
) -> Frame:
    """With a task for each of the conditions in `parts`."""

    def load() -> Frame:
        rest = {key: str(value) for key, value in options.items()}
        reader, predicates = engine.cluster.session.read, list(parts) if parts else None
        rows = reader.jdbc(rest.pop("url"), source, predicates=predicates, properties=rest)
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
            raise
        said = re.findall(r"SQLException\)?:? (?:ERROR: |FATAL: )?(.*)", whole)[-1:] or [error.message]
        kind = TransientError if _LOST.search(said[0].partition('"')[0]) else SdlError  # Values are quoted.
        raise kind(f"the database says to Spark: {said[0]}") from error.__cause__

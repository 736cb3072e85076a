"""What runs on the executors: the embedded engine, on one part of the files or rows.

So files are read and written by the same rules on both engines.
"""

from __future__ import annotations

import os
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from sdl import __version__
from sdl.engines.base import EmbeddedEngine, Engine, FileFormat, Frame, Written
from sdl.engines.scratch import Scratch
from sdl.engines.spark.failures import sent_to_driver
from sdl.sql.settings import Settings
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

ANSWERS = "answer binary"
"""The columns of `answering` and `answering_rows`."""

Batches = Iterator[pa.RecordBatch]


class Folder(NamedTuple):
    path: str
    """With its protocol unless local."""
    filesystem: AbstractFileSystem | None = None

    def new_folder(self) -> Folder:
        """Each attempt of a task gets one, so that what a failed attempt has left is never taken."""
        path = f"{self.path}/{uuid.uuid4().hex}"
        (self.filesystem or os).makedirs(path, exist_ok=True)
        return Folder(path, self.filesystem)

    def write(self, engine: Engine, frame: Frame, file_format: FileFormat, by: Sequence[str] = ()) -> Written:
        return engine.write(frame, file_format, self.new_folder().path, by, self.filesystem)


@contextmanager
def embedded_engine(settings: Settings) -> Iterator[EmbeddedEngine]:
    from sdl.engines.duckdb.engine import DuckDbEngine

    scratch = Scratch()
    engine = DuckDbEngine(settings, scratch, threads=1)  # A task has one core.
    try:
        yield engine
    finally:
        engine.close()
        scratch.clear()


def part_number() -> int:
    """Of the rows that the running task has. Each attempt of a task gets the same ones."""
    from pyspark import TaskContext

    task = TaskContext.get()
    assert task
    return task.partitionId()


def _answer(value: object) -> pa.RecordBatch:
    return pa.record_batch({"answer": pa.array([pickle.dumps(value)], pa.binary())})


def _numbers(batches: Iterable[pa.RecordBatch]) -> list[int]:
    return [number for batch in batches for number in batch.column(0).to_pylist()]


def answering(function: Callable[[Any], object], items: Sequence[object], numbers: Batches) -> Batches:
    with sent_to_driver():
        for number in _numbers(numbers):
            yield _answer(function(items[number]))


def producing(function: Callable[[Any], Batches], items: Sequence[object], numbers: Batches) -> Batches:
    with sent_to_driver():
        for number in _numbers(numbers):
            for batch in function(items[number]):
                yield batch.rename_columns([f"c{at}" for at in range(batch.num_columns)])


def answering_rows(
    function: Callable[[Engine, Frame], object], schema: Schema, settings: Settings, batches: Batches
) -> Batches:
    """A partition without rows gives no answer."""
    if (first := next((batch for batch in batches if batch.num_rows), None)) is not None:
        with sent_to_driver(), embedded_engine(settings) as engine:
            answer = function(engine, engine.from_batches(chain([first], batches), schema))
        yield _answer(answer)


def look_for(marks: Mapping[str, Folder]) -> tuple[str, list[str]]:
    """The version of `sdl` here, and the names of the marks that are not to be seen."""
    return __version__, [
        name for name, mark in marks.items() if not (mark.filesystem or os.path).exists(mark.path)
    ]

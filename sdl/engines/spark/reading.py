"""Files as a frame, read by the embedded engine on the executors."""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from sdl.engines.base import DataFile, FileSet
from sdl.engines.scratch import Scratch
from sdl.engines.spark import pieces
from sdl.engines.spark.executors import Batches, embedded_engine, producing
from sdl.engines.spark.frame import positional
from sdl.engines.spark.pieces import Piece
from sdl.engines.streams import DataError, open_file
from sdl.sql.ddl import to_ddl
from sdl.sql.settings import Settings
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from sdl.engines.spark.cluster import Cluster

_BATCH_ROWS = 20_000
_COPY_BYTES = 4 << 20
_COST_OF_A_FILE = 1 << 20
"""Opening one takes about as long as reading this many bytes."""


class Scan(NamedTuple):
    files: FileSet
    schema: Schema
    declared: bool
    settings: Settings

    @property
    def columns(self) -> Schema:
        constants = self.files.constant_columns
        return Schema((*(field for field in self.schema if not constants.find(field.name)), *constants))

    def of(self, files: Sequence[DataFile]) -> Scan:
        return self._replace(files=replace(self.files, files=tuple(files)))


def infer_on_executors(cluster: Cluster, file_set: FileSet) -> Schema:
    """Types that differ cannot be united afterwards: a string may stand for text, or for nulls alone."""
    files, infer = file_set.files, partial(_infer_schema, cluster.settings)
    total = sum(file.size for file in files)
    tasks = min(len(files), math.ceil(total / cluster.task_bytes(total))) if total else 1
    shares = [replace(file_set, files=files[at::tasks]) for at in range(tasks)]
    schemas = set(cluster.each(infer, shares))
    [schema] = schemas if len(schemas) == 1 else cluster.each(infer, [file_set])
    return schema


def _infer_schema(settings: Settings, file_set: FileSet) -> Schema:
    with embedded_engine(settings) as engine:
        return engine.infer_schema(file_set)


def read_on_executors(cluster: Cluster, scan: Scan) -> DataFrame:
    files = scan.files.files
    task_bytes = cluster.task_bytes(sum(file.size + _COST_OF_A_FILE for file in files))
    large = [file for file in files if file.size > task_bytes and pieces.may_be_cut(scan.files.format)]
    cut = partial(pieces.cut, scan.schema, scan.declared, task_bytes)
    cuts = dict(zip(large, cluster.each(cut, [scan.of([file]).files for file in large]), strict=True))
    tasks: list[tuple[list[DataFile], Piece | None]] = []
    room = 0
    for file in files:
        if cuts.get(file):
            tasks += [([file], piece) for piece in cuts[file]]
            room = 0
            continue
        if file.size > room or not room:
            tasks.append(([], None))
            room = task_bytes
        tasks[-1][0].append(file)
        room = max(room - file.size - _COST_OF_A_FILE, 0)
    work = [(scan.of(group), piece) for group, piece in tasks]
    return cluster.numbers(len(work)).mapInArrow(
        partial(producing, _read, work), to_ddl(positional(scan.columns))
    )


def _read(task: tuple[Scan, Piece | None]) -> Batches:
    scan, piece = task
    with embedded_engine(scan.settings) as engine:

        def batches(files: FileSet) -> Batches:
            return iter(engine.batches(engine.scan(files, scan.schema, scan.declared), _BATCH_ROWS))

        if piece is None:
            yield from batches(scan.files)
            return
        try:
            yield from batches(_copy_of(scan.files, piece, engine.scratch))
        except DataError:
            deque(batches(scan.files), maxlen=0)  # The whole file gives the error with its true line.
            raise


def _copy_of(file_set: FileSet, piece: Piece, scratch: Scratch) -> FileSet:
    [file] = file_set.files
    path = scratch.new_folder() / os.path.basename(file.path)
    with open_file(file.path, file_set.filesystem, "rb") as stream, path.open("wb") as copy:
        # A reader drops one byte order mark, which must not be one that starts a later row.
        copy.write(piece.header or b"\xef\xbb\xbf" * bool(piece.start))
        stream.seek(piece.start)
        copy.writelines(stream.read(size) for size in _steps(piece.end - piece.start))
    copied = DataFile(str(path), path.stat().st_size, file.constants)
    return replace(file_set, format=piece.format, files=(copied,), filesystem=None)


def _steps(total: int) -> Iterator[int]:
    return (min(_COPY_BYTES, total - done) for done in range(0, total, _COPY_BYTES))

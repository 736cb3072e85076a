"""The engine interface on Spark.

It leans on the embedded engine for what involves no more than a few rows: types, facts of the run, and the
first lines and footers of files.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pyarrow as pa

from sdl.engines.base import DataFile, Engine, EngineName, FileFormat, FileSet, Frame, Spread, Written
from sdl.engines.demand import Demand
from sdl.engines.duckdb.arrow import as_schema
from sdl.engines.duckdb.engine import DuckDbEngine
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.formats import CsvFormat, ParquetFormat
from sdl.engines.spark import pending, queries, reading, writing
from sdl.engines.spark.cluster import Cluster
from sdl.engines.spark.executors import Folder
from sdl.engines.spark.frame import SparkFrame, no_rows, positional, positions, schema_of
from sdl.engines.spark.reach import can_use, check_reach
from sdl.engines.spark.reading import Scan
from sdl.engines.spark.scanning import scan_rows
from sdl.engines.unbound import UnboundFrame
from sdl.logs import log
from sdl.source import Locator
from sdl.sql import types
from sdl.sql.parse import parse_query
from sdl.sql.types import Field, Schema

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem
    from pyspark.sql import DataFrame
    from sqlglot import exp

Result = TypeVar("Result")


class SparkEngine:
    name: EngineName = "spark"

    def __init__(self, cluster: Cluster, embedded: DuckDbEngine, cancelled: threading.Event) -> None:
        self.settings = embedded.settings
        self.cluster = cluster
        self.embedded = embedded
        self._cancelled = cancelled
        self._interrupted = False

    def run(self, work: Callable[[], Result], bounded: bool = False) -> Result:
        """Every call to Spark goes through here, so that a cancel reaches its jobs."""
        return self.cluster.run(work, lambda: self._interrupted or self._cancelled.is_set(), bounded)

    def prepare(self, folders: Sequence[str]) -> None:
        self.run(partial(check_reach, self.cluster, folders), bounded=True)

    def engine_for(self, folder: str) -> Engine:
        known = self.cluster.usable_folders
        if folder not in known:
            known[folder] = self.run(partial(can_use, self.cluster, folder))
            if not known[folder]:
                log.info("Rows in %s pass through Spark's driver, as the executors cannot use it", folder)
        return self if known[folder] else self.embedded

    def own(self, frame: Frame) -> SparkFrame:
        """Rows of the embedded engine are put into the staging folder when Spark first needs them."""
        if isinstance(frame, UnboundFrame):
            frame = frame.scan(self)
        if isinstance(frame, pending.PendingFrame):
            frame = frame.fetched()
        if isinstance(frame, SparkFrame):
            return frame
        return SparkFrame(
            self,
            frame.schema,
            lambda: self._uploaded(frame),
            twin=lambda: frame,
            ordered=cast(DuckFrame, frame).ordered,
            guessed=frame.guessed,
        )

    def _uploaded(self, frame: Frame) -> DataFrame:
        numbered = self.embedded.renamed(frame, positions(frame.schema))
        written = self.cluster.staging.write(self.embedded, numbered, ParquetFormat())
        scan = Scan(_file_set([written], self.cluster), numbered.schema, False, self.settings)
        return scan_rows(self.cluster, self.embedded, scan, in_order=False)

    def empty(self, schema: Schema, guessed: bool = False) -> Frame:
        twin = partial(self.embedded.empty, schema)
        frame = SparkFrame(self, schema, partial(no_rows, schema), twin=twin, is_small=True, guessed=guessed)
        frame.describe = partial(no_rows, schema)
        return frame

    def from_rows(self, rows: Sequence[Mapping[str, Any]], schema: Schema) -> Frame:
        frame = self.own(self.embedded.from_rows(rows, schema))
        frame.is_small = True
        return frame

    def from_arrow(self, table: pa.Table, guessed: bool = False) -> Frame:
        return self.own(self.embedded.from_arrow(table, guessed))

    def from_batches(self, batches: Iterable[pa.RecordBatch], schema: Schema) -> Frame:
        return self.own(self.embedded.from_batches(batches, schema))

    def on_demand(self, schema: Schema, fetch: Callable[[Demand], Frame]) -> Frame:
        return pending.on_demand(self, schema, fetch)

    def from_spark(self, rows: DataFrame, ordered: bool, guessed: bool = False) -> Frame:
        """Like `to_spark`, only within `run`."""
        schema = schema_of(rows)
        return SparkFrame(
            self, schema, lambda: rows.toDF(*positions(schema)), ordered=ordered, guessed=guessed
        )

    def to_spark(self, frame: SparkFrame) -> DataFrame:
        return frame.data(self.cluster).toDF(*frame.schema.names)

    def numbers(self, count: int) -> Frame:
        """From 0, each in a part of its own."""
        schema = Schema((Field("id", types.BIGINT),))
        return SparkFrame(self, schema, partial(self.cluster.numbers, count))

    def in_parts(self, frame: Frame, most: int) -> Frame:
        own = self.own(frame)
        return SparkFrame(self, own.schema, lambda: own.data(self.cluster).coalesce(most), [own])

    def infer_schema(self, file_set: FileSet) -> Schema:
        file_format = file_set.format
        is_told = isinstance(file_format, ParquetFormat) or (
            isinstance(file_format, CsvFormat) and not file_format.infer_types
        )
        if is_told or self.cluster.launch.is_local or self._is_private(file.path for file in file_set.files):
            return self.embedded.infer_schema(file_set)
        return self.run(partial(reading.infer_on_executors, self.cluster, file_set))

    def _is_private(self, paths: Iterable[str]) -> bool:
        """Such as a download: only this machine has it."""
        return not self.cluster.launch.is_local and any(map(self.cluster.scratch.holds, paths))

    def scan(
        self, file_set: FileSet, schema: Schema, declared: bool = False, in_order: bool = False
    ) -> Frame:
        scan = Scan(file_set, schema, declared, self.settings)
        twin = cache(partial(self.embedded.scan, file_set, schema, declared))
        if not file_set.files:
            return self.empty(scan.columns)
        if self._is_private(file.path for file in file_set.files):
            return self.own(twin())
        twin()  # It checks headers and footers now.
        source = partial(scan_rows, self.cluster, self.embedded, scan, in_order)
        frame = SparkFrame(self, scan.columns, source, twin=twin, ordered=in_order)
        frame.describe = lambda: (
            f"SELECT * FROM <{len(file_set.files)} file(s), such as {file_set.files[0].path}>"
        )
        return frame

    def renamed(self, frame: Frame, names: Sequence[str]) -> Frame:
        return pending.derived(
            self,
            {"rows": frame},
            lambda given: self._renamed(self.own(given["rows"]), names),
            lambda given: self.embedded.renamed(given["rows"], names),
        )

    def _renamed(self, own: SparkFrame, names: Sequence[str]) -> SparkFrame:
        schema = Schema(tuple(Field(name, field.type) for name, field in zip(names, own.schema, strict=True)))
        twin = own.twin and (lambda: self.embedded.renamed(own.for_embedded_engine(), names))
        renamed = SparkFrame(
            self, schema, partial(own.sql, self.cluster), [own], twin=twin, is_small=own.is_small
        )
        renamed.describe = own.describe
        return renamed

    def materialize(self, frame: Frame) -> tuple[Frame, int]:
        own = self.own(frame)
        if own.kept_rows is None:
            own = self.stored(own)
        assert own.kept_rows is not None
        return own, own.kept_rows

    def stored(self, frame: SparkFrame) -> SparkFrame:
        """The rows in files, which outlive a lost executor."""
        if frame.is_small:
            rows, count = self.embedded.materialize(frame.for_embedded_engine())
            kept = self.own(rows)
            kept.is_small = True
        else:
            path, filesystem = self.cluster.staging.new_folder()
            written = self.write(
                self.renamed(frame, positions(frame.schema)), ParquetFormat(), path, (), filesystem
            )
            kept, count = self._staged([written], frame.schema, frame.ordered), written.rows
        kept.kept_rows = count
        return kept

    def _staged(self, parts: Sequence[Written], schema: Schema, in_order: bool) -> SparkFrame:
        rows = self.scan(_file_set(parts, self.cluster), positional(schema), in_order=in_order)
        return self.own(self.renamed(rows, schema.names))

    def query(self, tree: exp.Query, views: Mapping[str, Frame]) -> Frame:
        on_spark = partial(queries.built_query, self, tree)
        return pending.derived(self, views, on_spark, partial(self.embedded.query, tree))

    def native_query(self, text: str, locate: Locator, views: Mapping[str, Frame]) -> Frame:
        on_spark = partial(queries.written_query, self, text, locate)
        return pending.derived(
            self, views, on_spark, lambda given: self.embedded.query(parse_query(text), given)
        )

    def spread(self, frame: Frame, task: Callable[[Engine, Frame], tuple[Frame, Result]]) -> Spread[Result]:
        own, cluster = self.own(frame), self.cluster
        on_executor = partial(_stage_result, task, cluster.staging)
        parts = self.run(lambda: writing.on_parts(cluster, own.data(cluster), own.schema, on_executor))
        if not parts:
            rows, note = task(self.embedded, self.embedded.empty(own.schema))
            return Spread([self.own(rows)], [note])
        by_schema: dict[Schema, list[Written]] = {}
        for written, schema, _ in [part for part in parts if part[0].rows] or parts[:1]:
            by_schema.setdefault(schema, []).append(written)
        frames = [self._staged(files, schema, own.ordered) for schema, files in by_schema.items()]
        return Spread(frames, [note for *_, note in parts])

    def explain(self, frame: Frame) -> str:
        return self.own(frame).describe()

    def rows(self, frame: Frame) -> list[tuple[Any, ...]]:
        own = self.own(frame)
        if own.is_small:
            return self.embedded.rows(own)
        table = as_schema(self.run(lambda: own.data(self.cluster).toArrow()), own.schema)
        return self.embedded.rows(self.embedded.from_arrow(table))  # For the same Python values.

    def to_arrow(self, frame: Frame) -> pa.Table:
        """By way of files, as Spark limits what a job may return."""
        return self.embedded.to_arrow(frame)

    def batches(self, frame: Frame, rows: int) -> Iterable[pa.RecordBatch]:
        return self.embedded.batches(frame, rows)

    def write(
        self,
        frame: Frame,
        file_format: FileFormat,
        folder: str,
        partition_by: Sequence[str] = (),
        filesystem: AbstractFileSystem | None = None,
        most_files: int | None = None,
    ) -> Written:
        own, target = self.own(frame), Folder(folder, filesystem)
        if own.is_small or self._is_private([folder]):
            return self.embedded.write(own, file_format, folder, partition_by, filesystem)
        written = self.run(
            partial(writing.write, self.cluster, own, file_format, target, partition_by, most_files)
        )
        if written.files or partition_by:
            return written
        return target.write(self.embedded, self.embedded.empty(own.schema), file_format)

    def fork(self) -> SparkEngine:
        return SparkEngine(self.cluster, self.embedded.fork(), self._cancelled)

    def interrupt(self) -> None:
        self._interrupted = True
        self.embedded.interrupt()

    def close(self) -> None:
        """The run closes the cluster."""


def _file_set(parts: Sequence[Written], cluster: Cluster) -> FileSet:
    files = tuple(DataFile(file.path, file.size) for part in parts for file in part.files)
    return FileSet(ParquetFormat(), files, filesystem=cluster.staging.filesystem)


def _stage_result(
    task: Callable[[Engine, Frame], tuple[Frame, Result]], staging: Folder, engine: Engine, frame: Frame
) -> tuple[Written, Schema, Result]:
    rows, note = task(engine, frame)
    return (
        staging.write(engine, engine.renamed(rows, positions(rows.schema)), ParquetFormat()),
        rows.schema,
        note,
    )

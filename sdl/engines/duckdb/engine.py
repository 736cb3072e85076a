"""The engine interface on DuckDB."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, cast

import msgspec

from sdl.engines.base import DataFile, Engine, EngineName, FileFormat, FileSet, Frame, Note, Spread, Written
from sdl.engines.duckdb import files
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.queries import Queries
from sdl.engines.duckdb.session import Session
from sdl.engines.scratch import Scratch
from sdl.source import Locator
from sdl.sql.duckdb_names import column_names, duckdb_type, quote_name, quote_text
from sdl.sql.settings import Settings
from sdl.sql.types import Field, Schema

if TYPE_CHECKING:
    import pyarrow as pa
    from fsspec import AbstractFileSystem
    from sqlglot import exp

    from sdl.engines.demand import Demand
    from sdl.engines.spark.frame import SparkFrame


def _own(frame: Frame) -> DuckFrame:
    while not isinstance(frame, DuckFrame):
        frame = cast("SparkFrame", frame).for_embedded_engine()
    return frame


class DuckDbEngine:
    name: EngineName = "duckdb"

    def __init__(
        self, settings: Settings, scratch: Scratch, threads: int | None = None, memory: int | None = None
    ) -> None:
        self.settings = settings
        self.scratch = scratch
        self._session = Session(settings, scratch, threads, memory)
        self._planner = Session(settings, scratch, threads=1)
        self._queries = Queries()

    @property
    def embedded(self) -> DuckDbEngine:
        return self

    def prepare(self, folders: Sequence[str]) -> None:
        """It sees what `sdl` sees."""
        self._session.open_ahead()

    def engine_for(self, folder: str) -> DuckDbEngine:
        return self

    def parquet_schemas(self, file_set: FileSet) -> list[Schema]:
        """Each file's columns as they are stored. Equal schemas are the same object."""
        from sdl.engines.duckdb.files.parquet.footers import file_schemas

        return file_schemas(self._session, file_set)

    def constant_texts(self, file_set: FileSet) -> list[tuple[str | None, ...]]:
        """Each file's constants, checked and in a plain spelling."""
        from sdl.engines.duckdb.files.sources import constant_texts

        columns = [
            constant_texts(self._session, file_set, *own) for own in enumerate(file_set.constant_columns)
        ]
        return [tuple(column[at] for column in columns) for at in range(len(file_set.files))]

    def empty(self, schema: Schema, guessed: bool = False) -> Frame:
        columns = ", ".join(
            f"NULL::{duckdb_type(field.type)} AS {quote_name(name)}"
            for name, field in zip(column_names(schema), schema, strict=True)
        )
        return DuckFrame(f"SELECT {columns} WHERE false", schema, guessed=guessed)

    def infer_schema(self, file_set: FileSet) -> Schema:
        return files.infer_schema(self._session, file_set)

    def scan(self, file_set: FileSet, schema: Schema, declared: bool = False) -> Frame:
        if not file_set.files:
            return self.empty(Schema(schema.fields + file_set.constant_columns.fields))
        return files.scan(self._session, file_set, schema, declared)

    def renamed(self, frame: Frame, names: Sequence[str]) -> Frame:
        schema = Schema(
            tuple(Field(name, field.type) for name, field in zip(names, frame.schema, strict=True))
        )
        columns = ", ".join(map(quote_name, column_names(schema)))
        return DuckFrame(f"SELECT * FROM {_own(frame).name} AS renamed({columns})", schema, [_own(frame)])

    def from_rows(self, rows: Sequence[Mapping[str, Any]], schema: Schema) -> Frame:
        document = quote_text(msgspec.json.encode(rows, enc_hook=str).decode())
        typed = f"CAST({document}::JSON AS {duckdb_type(schema)}[])"
        return DuckFrame(f"SELECT _row.* FROM (SELECT unnest({typed}) AS _row)", schema)

    def from_arrow(self, table: pa.Table, guessed: bool = False) -> Frame:
        from sdl.engines.duckdb.arrow import table_frame

        return table_frame(table, guessed)

    def from_batches(self, batches: Iterable[pa.RecordBatch], schema: Schema) -> Frame:
        from sdl.engines.duckdb.arrow import spool

        spooled = _own(self.scan(spool(batches, schema, self._session.scratch), schema))
        spooled.ordered = True  # Whoever made the batches may have sorted them.
        return spooled

    def demands(self, frame: Frame) -> Mapping[str, Demand]:
        """What it needs of the frames that `on_demand` has made, by their names."""
        from sdl.engines.duckdb.on_demand import demands_of

        return demands_of(self._planner, _own(frame).lineage())

    def on_demand(self, schema: Schema, fetch: Callable[[Demand], Frame]) -> Frame:
        from sdl.engines.duckdb.on_demand import OnDemandFrame

        return OnDemandFrame(schema, lambda demand: _own(fetch(demand)), self._session, self._planner)

    def materialize(self, frame: Frame) -> tuple[Frame, int]:
        from sdl.engines.formats import ParquetFormat

        if (count := _own(frame).kept_rows) is not None:
            return frame, count
        written = self.write(frame, ParquetFormat(), str(self._session.scratch.new_folder()))
        kept = FileSet(ParquetFormat(), tuple(DataFile(file.path, file.size) for file in written.files))
        rows = _own(self.scan(kept, frame.schema))
        rows.ordered, rows.kept_rows = _own(frame).ordered, written.rows
        return rows, written.rows

    def query(self, tree: exp.Query, views: Mapping[str, Frame], settings: Settings | None = None) -> Frame:
        frames = {view: _own(frame) for view, frame in views.items()}
        return self._queries.frame(tree, frames, settings or self.settings)

    def native_query(self, text: str, locate: Locator, views: Mapping[str, Frame]) -> Frame:
        from sdl.engines.duckdb.native import native_frame

        return native_frame(self._session, text, locate, {v: _own(frame) for v, frame in views.items()})

    def spread(self, frame: Frame, task: Callable[[Engine, Frame], tuple[Frame, Note]]) -> Spread[Note]:
        rows, note = task(self, frame)
        return Spread([rows], [note])

    def explain(self, frame: Frame) -> str:
        return _own(frame).full_sql()

    def rows(self, frame: Frame) -> list[tuple[Any, ...]]:
        with self._session.cursor(_own(frame)) as cursor:
            return cursor.execute(_own(frame).full_sql()).fetchall()

    def to_arrow(self, frame: Frame) -> pa.Table:
        from sdl.engines.duckdb.arrow import as_schema

        with self._session.cursor(_own(frame)) as cursor:
            return as_schema(cursor.sql(_own(frame).full_sql()).to_arrow_table(), frame.schema)

    def batches(self, frame: Frame, rows: int) -> Iterator[pa.RecordBatch]:
        from sdl.engines.duckdb.arrow import as_schema

        with self._session.cursor(_own(frame)) as cursor:
            for batch in cursor.sql(_own(frame).full_sql()).to_arrow_reader(rows):
                yield as_schema(batch, frame.schema)

    def write(
        self,
        frame: Frame,
        file_format: FileFormat,
        folder: str,
        partition_by: Sequence[str] = (),
        filesystem: AbstractFileSystem | None = None,
        most_files: int | None = None,
    ) -> Written:
        return files.write(self._session, _own(frame), file_format, folder, partition_by, filesystem)

    def fork(self) -> DuckDbEngine:
        fork = copy(self)
        fork._session = self._session.fork()
        return fork

    def interrupt(self) -> None:
        self._session.interrupt()

    def close(self) -> None:
        self._session.close()
        self._planner.close()

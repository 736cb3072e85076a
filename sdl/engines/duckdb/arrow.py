"""Arrow data into and out of frames."""

import errno
import os
from collections.abc import Iterable
from typing import TypeVar

import pyarrow as pa

from sdl.engines.base import DataFile, EngineError, FileSet
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.formats import ParquetFormat
from sdl.engines.scratch import Scratch
from sdl.sql.arrow import cast_column, from_arrow_schema, to_arrow_schema
from sdl.sql.duckdb_names import column_names
from sdl.sql.types import Schema

Rows = TypeVar("Rows", pa.Table, pa.RecordBatch)


def as_schema(rows: Rows, schema: Schema) -> Rows:
    """The same rows with the schema's names and Arrow types; fails where a value would change."""
    target = to_arrow_schema(schema)
    columns = []
    for column, field in zip(rows.columns, target, strict=True):
        if column.type == field.type:  # Casting a nested null type, even to itself, corrupts it.
            columns.append(column)
            continue
        try:
            columns.append(
                pa.nulls(len(column)) if field.type == pa.null() else cast_column(column, field.type)
            )
        except pa.ArrowException as error:
            raise EngineError(f'column "{field.name}": {error}') from error
    return type(rows).from_arrays(columns, schema=target)


def table_frame(table: pa.Table, guessed: bool) -> DuckFrame:
    schema = from_arrow_schema(table.schema)
    if not schema.fields:
        raise EngineError("the table has no columns")
    arrow = as_schema(table, schema).rename_columns(column_names(schema))
    return DuckFrame("", schema, arrow=arrow, ordered=True, guessed=guessed)


def spool(batches: Iterable[pa.RecordBatch], schema: Schema, scratch: Scratch) -> FileSet:
    import pyarrow.parquet as pq

    path = scratch.new_folder() / "batches.parquet"
    try:
        with pq.ParquetWriter(path, to_arrow_schema(schema), use_dictionary=False) as writer:
            for batch in batches:
                writer.write_batch(as_schema(batch, schema))
    except OSError as error:
        if error.errno != errno.ENOSPC:  # It may be of whoever makes the batches.
            raise
        raise scratch.unwritable(os.strerror(error.errno)) from error
    return FileSet(ParquetFormat(), (DataFile(str(path), path.stat().st_size),))

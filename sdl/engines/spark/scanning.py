"""Chooses the reader for each file of a set."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING

from sdl.engines.duckdb.engine import DuckDbEngine
from sdl.engines.formats import ParquetFormat
from sdl.engines.spark import parquet
from sdl.engines.spark.reading import Scan, read_on_executors
from sdl.sql import types
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from sdl.engines.spark.cluster import Cluster


def scan_rows(cluster: Cluster, embedded: DuckDbEngine, scan: Scan, in_order: bool) -> DataFrame:
    """Spark's own reader takes files by their size, so it cannot read them `in_order`."""
    file_set = scan.files
    has_binary_constants = any(field.type == types.BINARY for field in file_set.constant_columns)
    if (
        in_order
        or file_set.filesystem
        or has_binary_constants
        or not isinstance(file_set.format, ParquetFormat)
    ):
        return read_on_executors(cluster, scan)
    stored, constants = embedded.parquet_schemas(file_set), embedded.constant_texts(file_set)
    readable = {
        id(schema): parquet.readable_columns(scan, schema) for schema in {id(s): s for s in stored}.values()
    }
    groups: dict[Schema | None, list[int]] = {}
    for at, file in enumerate(file_set.files):
        groups.setdefault(readable[id(stored[at])] if parquet.is_plain(file.path) else None, []).append(at)
    parts = []
    for columns, numbers in groups.items():
        part = scan.of([file_set.files[at] for at in numbers])
        if columns is None:
            parts.append(read_on_executors(cluster, part))
        else:
            parts.append(parquet.read(cluster, part, columns, [constants[at] for at in numbers]))
    return reduce(lambda first, second: first.union(second), parts)

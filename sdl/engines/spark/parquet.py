"""Local Parquet files through Spark's own reader and writer, where these do exactly what the embedded do."""

from __future__ import annotations

import os
import re
from base64 import urlsafe_b64decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from sdl.engines.base import FileFormat, Written, WrittenFile
from sdl.engines.duckdb.files.parquet.footers import Foreign
from sdl.engines.formats import ParquetFormat
from sdl.engines.spark.reading import Scan
from sdl.engines.spark.rendering import quote_name, quote_text
from sdl.engines.type_trees import leaves, with_leaves
from sdl.sql import types
from sdl.sql.ddl import to_ddl, type_ddl
from sdl.sql.types import DataType, Field, Schema

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from sdl.engines.spark.cluster import Cluster

_PLAIN_PATH = re.compile(r"[\w/.=+,@%~()' -]*/(?![_.])[\w.=+,@~() -]+(?<!\._COPYING_)", re.ASCII)
"""Hadoop takes some characters for a pattern or a protocol, and some names for hidden."""
_CODECS = ("snappy", "gzip", "zstd", "uncompressed")
_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
_KEY = "sdl_key"


def is_plain(path: str) -> bool:
    return bool(_PLAIN_PATH.fullmatch(path))


def _as_spark_reads(stored: DataType) -> DataType:
    is_sparks_own = isinstance(stored, Foreign) and stored.name == "int96"
    return types.TIMESTAMP if is_sparks_own else stored


def readable_columns(scan: Scan, stored: Schema) -> Schema | None:
    """Those to ask Spark's reader for; None if the file needs the conversions of the embedded one."""
    names = [name.lower() for name in stored.names]
    if len(set(names)) < len(names) or "_metadata" in names:
        return None
    columns = []
    for wanted in scan.schema:
        found = stored.find(wanted.name)
        if (
            found
            and wanted.name != scan.files.row_number
            and not scan.files.constant_columns.find(found.name)
        ):
            kind = with_leaves(found.type, _as_spark_reads)
            widens = {kind, wanted.type} <= {*types.INTEGRALS} and (
                types.INTEGRALS.index(kind) < types.INTEGRALS.index(wanted.type)
            )
            if types.VOID in leaves(kind) or not (kind == wanted.type or widens):
                return None
            columns.append(Field(wanted.name, kind))
    return Schema(tuple(columns)) if columns else None


def read(cluster: Cluster, scan: Scan, stored: Schema, constants: Sequence[tuple[Any, ...]]) -> DataFrame:
    """`constants` has a row for each file, of text that Spark casts to the values of the constant columns."""
    reader = cluster.session.read.schema(to_ddl(stored)).option("recursiveFileLookup", "true")
    rows = reader.parquet(*(f"file:{file.path}" for file in scan.files.files))
    values = {field.name: quote_name(field.name) for field in stored}
    values |= {scan.files.row_number: "_metadata.row_index"} if scan.files.row_number else {}
    names = scan.files.constant_columns.names
    if len(set(constants)) == 1:
        values |= {
            name: "NULL" if v is None else quote_text(v) for name, v in zip(names, constants[0], strict=True)
        }
        return rows.selectExpr(*_typed(scan.columns, values))
    # A join costs the same for each row, however many files there are.
    listed = [(f"file:{file.path}", list(row)) for file, row in zip(scan.files.files, constants, strict=True)]
    kind = pa.schema({f"{_KEY}_path": pa.string(), f"{_KEY}_values": pa.list_(pa.string())})
    known = cluster.session.createDataFrame(pa.table(list(zip(*listed, strict=True)), schema=kind))
    path = "regexp_replace(url_decode(replace(_metadata.file_path, '+', '%2B')), '^file:/+', 'file:/')"
    own = _typed(Schema(scan.columns.fields[: -len(names)]), values)
    joined = rows.selectExpr(*own, f"{path} AS {_KEY}_path").join(
        known.hint("broadcast"), f"{_KEY}_path", "left"
    )
    found = f"coalesce({_KEY}_values, raise_error('Spark has read an unknown file: ' || {_KEY}_path))"
    values = {name: f"c{at}" for at, name in enumerate(scan.columns.names)}
    values |= {name: f"{found}[{at}]" for at, name in enumerate(names)}
    return joined.selectExpr(*_typed(scan.columns, values))


def _typed(schema: Schema, values: dict[str, str]) -> list[str]:
    return [
        f"CAST({values.get(f.name, 'NULL')} AS {type_ddl(f.type)}) AS c{at}" for at, f in enumerate(schema)
    ]


def is_writable(file_format: FileFormat, schema: Schema, folder: str, keys: Sequence[int]) -> bool:
    if any(schema.fields[at].type == types.BINARY for at in keys):
        return False
    if not (isinstance(file_format, ParquetFormat) and file_format.compression in _CODECS):
        return False
    # Spark cannot give an ID to the element of an array.
    has_inner_ids = any(len(path) > 1 for path, _ in file_format.field_ids)
    return is_plain(f"{folder}/part") and not has_inner_ids and types.VOID not in leaves(schema)


def write(
    rows: DataFrame, schema: Schema, parquet: ParquetFormat, folder: str, keys: Sequence[int]
) -> Written:
    """`rows` has columns by position, of which `keys` are the partition columns."""
    stored = {f"c{at}": field for at, field in enumerate(schema) if at not in keys}
    # In Base64 after a letter, so that no file system and no rule of Hive changes a value.
    folders = {
        f"{_KEY}{number}": f"'v' || translate(base64(binary(string(c{at}))), '+/=\\r\\n', '-_')"
        for number, at in enumerate(keys)
    }
    rows = rows.selectExpr(
        *(f"{column} AS {quote_name(field.name)}" for column, field in stored.items()),
        *(f"{value} AS {name}" for name, value in folders.items()),
    )
    if ids := dict(parquet.field_ids):
        for field in stored.values():
            rows = rows.withMetadata(field.name, {"parquet.field.id": ids[(field.name.lower(),)]})
    writer = rows.write.option("compression", parquet.compression)
    writer.partitionBy(*folders).parquet(f"file:{folder}")
    paths = sorted(
        Path(folder).glob("*/" * len(keys) + "part-*"), key=lambda path: (path.parent, _task_of(path))
    )
    files = tuple(_described(path, len(keys), Schema(tuple(stored.values()))) for path in paths)
    # Spark's first task leaves a file even if only the others have rows.
    files = tuple(file for file in files if file.rows) or files[:1]
    return Written(sum(file.rows or 0 for file in files), files)


def _task_of(path: Path) -> tuple[int, str]:
    return int(path.name.split("-")[1]), path.name


def _described(path: Path, depth: int, schema: Schema) -> WrittenFile:
    values = (folder.partition("=")[2] for folder in path.parts[-1 - depth : -1])
    partition = tuple(None if v == _NULL_FOLDER else urlsafe_b64decode(v[1:] + "==").decode() for v in values)
    footer = pq.read_metadata(path)
    return WrittenFile(
        str(path), os.path.getsize(path), partition, footer.num_rows, dict(_statistics(footer, schema))
    )


def _statistics(footer: Any, schema: Schema) -> Iterator[tuple[str, dict[str, str]]]:
    position = 0
    for field in schema:
        chunks = [footer.row_group(at).column(position) for at in range(footer.num_row_groups)]
        position += len(list(leaves(field.type)))
        groups = [chunk.statistics for chunk in chunks]
        if types.is_nested(field.type) or not all(group and group.has_null_count for group in groups):
            continue
        found = {"null_count": str(sum(group.null_count for group in groups))}
        filled = [group for group in groups if group.num_values]
        # Bounds may leave out NaN, which would let a reader skip a file that it needs.
        if field.type not in (*types.FLOATS, types.BINARY) and all(group.has_min_max for group in filled):
            with suppress(ValueError, OverflowError):  # There are none, or Python cannot hold them.
                bounds = {
                    "min": min(group.min for group in filled),
                    "max": max(group.max for group in filled),
                }
                found |= {end: str(int(v) if isinstance(v, bool) else v) for end, v in bounds.items()}
        yield field.name, found

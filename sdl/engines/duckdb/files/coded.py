"""The formats that `codecs` handles. Their rows pass into and out of DuckDB as temporary Parquet files."""

import os
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace

from sdl.engines import codecs
from sdl.engines.base import DataFile, EngineError, FileFormat, FileSet, Written, WrittenFile
from sdl.engines.duckdb.arrow import as_schema, spool
from sdl.engines.duckdb.files import parquet
from sdl.engines.duckdb.files.nested import check_depth
from sdl.engines.duckdb.files.output import Output
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import ParquetFormat
from sdl.sql.types import Schema

_BATCH_BYTES = 4 << 20


def infer_schema(session: Session, file_set: FileSet, file_format: FileFormat) -> Schema:
    return codecs.infer_schema(file_format, file_set.files, file_set.filesystem, session.stop_if_interrupted)


def scan(
    session: Session, file_set: FileSet, file_format: FileFormat, schema: Schema, declared: bool
) -> DuckFrame:
    check_depth(schema)
    codecs.load(file_format)  # So that a dry run shows a missing extra.

    def decoded(file: DataFile) -> DataFile:
        zone = session.settings.time_zone
        batches = codecs.read(
            file_format, file, file_set.filesystem, schema, zone, declared, session.stop_if_interrupted
        )
        return replace(spool(batches, schema, session.scratch).files[0], constants=file.constants)

    def sql() -> str:
        if not schema.fields:
            raise EngineError(f"{file_set.files[0].path} has no columns", hint="declare a `schema`")
        copies = FileSet(ParquetFormat(), tuple(map(decoded, file_set.files)), file_set.constant_columns)
        return parquet.scan(session, copies, ParquetFormat(), schema, declared=False).sql

    whole = Schema(schema.fields + file_set.constant_columns.fields)
    return DuckFrame(sql, whole, size=sum(file.size for file in file_set.files))


def write(output: Output, file_format: FileFormat) -> Written:
    session, schema = output.session, output.schema

    def encoded(file: WrittenFile) -> WrittenFile:
        path = file.path.removesuffix(".parquet") + file_format.suffix
        try:
            with pq.ParquetFile(file.path) as staged, open(path, "wb") as stream:
                batches = (as_schema(batch, schema) for batch in _batches(staged, session))
                rows = codecs.write(file_format, stream, schema, batches, session.settings.time_zone)
            os.remove(file.path)
        except OSError as error:
            raise EngineError(f"cannot write {path}: {error}") from error
        return WrittenFile(path, os.path.getsize(path), file.partition, rows)

    written = parquet.write(output, ParquetFormat())
    return Written(written.rows, tuple(map(encoded, written.files)))


def _batches(staged: pq.ParquetFile, session: Session) -> Iterator[pa.RecordBatch]:
    for batch in staged.iter_batches(8192):
        step = max(1, len(batch) * _BATCH_BYTES // max(batch.nbytes, 1))
        for start in range(0, len(batch), step):
            session.stop_if_interrupted()
            yield batch.slice(start, step)

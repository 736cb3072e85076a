"""Reading and writing files with DuckDB. A format's module loads when it is first used."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, cast

from sdl.engines.base import EngineError, FileFormat, FileSet, Written
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import Format
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from types import ModuleType

    from fsspec import AbstractFileSystem

_MODULES = {"csv": "csv", "json": "json", "parquet": "parquet", "text": "text", "binaryFile": "binary"}


def _module(file_format: FileFormat) -> ModuleType:
    """Each has `infer_schema`, `scan` and, unless the format is only read, `write`."""
    return import_module(f"{__name__}.{_MODULES[file_format.name]}")


def infer_schema(session: Session, file_set: FileSet) -> Schema:
    session.use_filesystem(file_set.filesystem)
    schema = _module(file_set.format).infer_schema(session, file_set, file_set.format)
    return Schema(tuple(field for field in schema if not file_set.constant_columns.find(field.name)))


def scan(session: Session, file_set: FileSet, schema: Schema, declared: bool) -> DuckFrame:
    session.use_filesystem(file_set.filesystem)
    stored = Schema(tuple(field for field in schema if not file_set.constant_columns.find(field.name)))
    if not (stored.fields or file_set.constant_columns.fields):
        raise EngineError(
            f"{file_set.files[0].path} is empty, so it names no columns", hint="declare a `schema`"
        )
    frame: DuckFrame = _module(file_set.format).scan(session, file_set, file_set.format, stored, declared)
    return frame


def write(
    session: Session,
    frame: DuckFrame,
    file_format: FileFormat,
    folder: str,
    partition_by: Sequence[str],
    filesystem: AbstractFileSystem | None,
) -> Written:
    from sdl.engines.duckdb.files.output import Output

    session.use_filesystem(filesystem)
    output = Output(session, frame, folder, partition_by, filesystem)
    cast(Format, file_format).check_writable(output.schema)
    written: Written = _module(file_format).write(output, file_format)
    return written

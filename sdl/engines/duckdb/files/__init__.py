"""Reading and writing files with DuckDB. A format's module loads when it is first used."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, cast

from sdl.engines import codecs
from sdl.engines.base import EngineError, FileFormat, FileSet, Written
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import Format
from sdl.engines.streams import with_members
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from types import ModuleType

    from fsspec import AbstractFileSystem

_MODULES = {"csv": "csv", "json": "json", "parquet": "parquet", "text": "text", "binaryFile": "binary"}
_MODULES |= dict.fromkeys(codecs.NAMES, "coded")
_MODULES["postgres"] = "postgres"


def _module(file_format: FileFormat) -> ModuleType:
    """Each has `infer_schema`, `scan` and, unless the format is only read, `write`."""
    return import_module(f"{__name__}.{_MODULES[file_format.name]}")


def infer_schema(session: Session, file_set: FileSet) -> Schema:
    file_set = session.reachable(file_set)
    schema = _module(file_set.format).infer_schema(session, with_members(file_set), file_set.format)
    return Schema(tuple(field for field in schema if not file_set.constant_columns.find(field.name)))


def scan(session: Session, file_set: FileSet, schema: Schema, declared: bool) -> DuckFrame:
    file_set = session.reachable(file_set)
    stored = Schema(tuple(field for field in schema if not file_set.constant_columns.find(field.name)))
    if not (stored.fields or file_set.constant_columns.fields):
        raise EngineError(
            f"{file_set.files[0].path} is empty, so it names no columns", hint="declare a `schema`"
        )
    file_set = with_members(file_set)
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

    local = folder if filesystem is None else str(session.scratch.new_folder())
    output = Output(session, frame, local, partition_by)
    cast(Format, file_format).check_writable(output.schema)
    written: Written = _module(file_format).write(output, file_format)
    if filesystem is None:
        return written
    from sdl.engines.transfers import uploaded

    return uploaded(written, local, folder, filesystem, session.stop_if_interrupted)

"""Excel, XML and Avro files as Arrow batches and back, for any engine.

Each format's package has `infer_schema`, `read` and `write`, and loads its library when first used.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from typing import IO, TYPE_CHECKING

from sdl.config.extras import needing_extra
from sdl.engines.base import DataFile, EngineError, FileFormat
from sdl.engines.codecs.inputs import Input
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from types import ModuleType

    import pyarrow as pa
    from fsspec import AbstractFileSystem

NAMES = ("avro", "excel", "xml")


def load(file_format: FileFormat) -> ModuleType:
    """A format's name is also that of its package and of its extra."""
    with needing_extra(file_format.name):
        return import_module(f"{__name__}.{file_format.name}")


def infer_schema(
    file_format: FileFormat,
    files: Sequence[DataFile],
    filesystem: AbstractFileSystem | None,
    check: Callable[[], None] = lambda: None,
) -> Schema:
    """The columns of all the files, with types that fit every row. `check` raises to stop the work."""
    schema: Schema = load(file_format).infer_schema(
        file_format, [Input(f.path, filesystem, check) for f in files]
    )
    return schema


def read(
    file_format: FileFormat,
    file: DataFile,
    filesystem: AbstractFileSystem | None,
    schema: Schema,
    time_zone: str,
    declared: bool,
    check: Callable[[], None] = lambda: None,
) -> Iterator[pa.RecordBatch]:
    """The file's rows as `schema`, matched by name; see `Engine.scan`."""
    yield from load(file_format).read(
        file_format, Input(file.path, filesystem, check), schema, time_zone, declared
    )


def write(
    file_format: FileFormat,
    stream: IO[bytes],
    schema: Schema,
    batches: Iterable[pa.RecordBatch],
    time_zone: str,
) -> int:
    """Writes one whole file of columns that passed `check_writable`, and gives its number of rows."""
    from sdl.engines.codecs.columns import Misfit

    before = rows = 0

    def counted() -> Iterator[pa.RecordBatch]:
        nonlocal before, rows
        for batch in filter(len, batches):
            before, rows = rows, rows + len(batch)
            yield batch

    try:
        load(file_format).write(file_format, stream, schema, counted(), time_zone)
    except Misfit as misfit:
        message = f"cannot write row {before + misfit.row + 1}, {misfit.problem}"
        raise EngineError(message, hint=misfit.hint) from None
    return rows

"""Each file as one row of bytes."""

from sdl.engines.base import FileSet
from sdl.engines.duckdb.files.sources import Branch, Source, files_frame, union
from sdl.engines.duckdb.frame import DuckFrame
from sdl.engines.duckdb.session import Session
from sdl.engines.formats import BinaryFormat
from sdl.errors import SdlError
from sdl.sql.types import Schema


def infer_schema(session: Session, file_set: FileSet, binary: BinaryFormat) -> Schema:
    return binary.columns


def scan(
    session: Session, file_set: FileSet, binary: BinaryFormat, schema: Schema, declared: bool
) -> DuckFrame:
    path = "filename" if file_set.filesystem else "'file:' || filename"
    values = pick(binary.columns, [path, "last_modified", "size::BIGINT", "content"], schema)
    sources = [Source(number, file.path, None) for number, file in enumerate(file_set.files)]

    def read(_: None, files: str) -> Branch:
        return Branch(values, f"read_blob({files})")

    return files_frame(file_set, schema, lambda: union(session, file_set, sources, read))


def pick(columns: Schema, values: list[str], wanted: Schema) -> list[str]:
    """The values of those of a format's fixed columns that are wanted."""
    by_column = {
        (field.name.lower(), field.type): value for field, value in zip(columns, values, strict=True)
    }
    try:
        return [by_column[field.name.lower(), field.type] for field in wanted]
    except KeyError:
        raise SdlError(f"files of this format have the columns {columns}, not {wanted}") from None

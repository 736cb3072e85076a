"""What a data object's own config says of its columns."""

from collections.abc import Iterator

from sdl.columns.links import NOTHING_KNOWN, OTHERS, Columns
from sdl.dataobjects.base import DataObject, FrameSource
from sdl.errors import SdlError
from sdl.sql.schemas import require_column
from sdl.sql.types import VOID, Field, Schema


def declared_columns(data: DataObject) -> Columns:
    schema = data.stated_schema() if isinstance(data, FrameSource) else None
    if schema is None:
        return NOTHING_KNOWN
    is_minimum = bool(getattr(data, "schema_min", None) and not getattr(data, "schema", None))
    return Columns(schema, is_open=is_minimum)


def with_listed(data: DataObject, columns: Columns) -> Columns:
    """Sensitive and released columns are known to exist, so they can be followed by name."""
    if not columns.is_open:
        return columns
    listed = {name.lower(): str(name) for name in (*data.released_columns, *data.sensitive_columns)}
    added = (
        Field(name, VOID) for name in listed.values() if name != OTHERS and not columns.schema.find(name)
    )
    return columns._replace(schema=Schema((*columns.schema.fields, *added)))


def listing_problems(data: DataObject, columns: Columns) -> Iterator[SdlError]:
    for role, names in (
        ("sensitive column", data.sensitive_columns),
        ("released column", data.released_columns),
    ):
        for name in () if columns.is_open else names:
            try:
                if name != OTHERS:
                    require_column(columns.schema, name, role)
            except SdlError as error:
                if columns.schema.find(whole := name.partition(".")[0]):
                    error.hint = f'list the whole column, "{whole}"'
                error.owner = data.label
                yield error
    sensitive = {name.lower() for name in data.sensitive_columns}
    for name in data.released_columns:
        if name.lower() in sensitive:
            yield SdlError(f'"{name}" is both sensitive and released', name.span, "keep one", data.label)

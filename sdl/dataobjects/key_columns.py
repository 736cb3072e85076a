"""Checks the columns that an object names as its partitions or its primary key."""

from collections.abc import Iterator, Sequence

from sdl.config.model import Text
from sdl.context import Context
from sdl.dataobjects.schemas import DeclaredSchema
from sdl.engines.base import Frame
from sdl.engines.frames import conform
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.schemas import require_column, require_distinct_names, unite
from sdl.sql.types import Schema


def repeated_columns(partitions: Sequence[Text], primary_key: Sequence[Text]) -> Iterator[SdlError]:
    for role, columns in (("partition", partitions), ("primary key", primary_key)):
        for number, column in enumerate(columns):
            if column.lower() in (earlier.lower() for earlier in columns[:number]):
                yield SdlError(f'the {role} column "{column}" is listed twice', column.span)


def check_partition_types(schema: Schema, partitions: Sequence[Text]) -> None:
    for column in partitions:
        found = require_column(schema, column, "partition column").type
        if not isinstance(found, types.Atomic | types.DecimalType) or found == types.BINARY:
            raise SdlError(f'cannot partition by "{column}", which is a {found}', column.span)


def with_required_columns(
    context: Context,
    frame: Frame,
    schema_min: DeclaredSchema | None,
    primary_key: Sequence[Text],
    partitions: Sequence[Text],
) -> Frame:
    schema = frame.schema
    require_distinct_names(schema)
    if schema_min:
        schema_min.require_in(schema, "schemaMin", exactly=False)
        schema = unite(schema, schema_min.columns)
    for column in primary_key:
        require_column(schema, column, "primary key column")
    check_partition_types(schema, partitions)
    return conform(context.engine, frame, schema)

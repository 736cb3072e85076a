"""An archive's partition values must be values of their columns, or the object could not be read."""

from collections.abc import Sequence

from sdl.dataobjects.housekeeping import Move
from sdl.dataobjects.partition_values import canonical, is_spelled
from sdl.errors import SdlError
from sdl.source import Span
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType, Schema
from sdl.storage.partitions import describe, restrict


def typed_moves(moves: Sequence[Move], schema: Schema, span: Span) -> list[Move]:
    typed = []
    for source, target in moves:
        if target is not None:
            [target] = restrict([canonical(target, schema)], list(source))
            for column, text in target.items():
                field = schema.find(column)
                if (
                    field
                    and text is not None
                    and not (is_spelled(text, field.type) and _in_range(text, field.type))
                ):
                    message = (
                        f'cannot archive {describe(source)} as "{text}", since "{column}" is a {field.type}'
                    )
                    raise SdlError(message, span, f"give a {field.type}")
        typed.append(Move(source, target))
    return typed


def _in_range(text: str, data_type: DataType) -> bool:
    if isinstance(data_type, DecimalType):
        return len(text.lstrip("-0").partition(".")[0]) <= data_type.precision - data_type.scale
    if data_type in types.INTEGRALS:
        limit = 1 << ((8 << types.INTEGRALS.index(data_type)) - 1)
        return -limit <= int(text) < limit
    return True

"""Converts a value to another type, matching struct fields by name where CAST goes by position."""

from sqlglot import exp

from sdl.sql import build, types
from sdl.sql.types import ArrayType, DataType, Field, MapType, StructType


def convert(value: exp.Expr, source: DataType, target: DataType, depth: int = 0) -> exp.Expr:
    """A field that the source lacks is null."""
    if source == target:
        return value
    item = f"_item{depth}"
    match source, target:
        case StructType(), StructType():
            arguments = []
            for field in target:
                found = source.find(field.name)
                part = (
                    exp.Dot(this=value.copy(), expression=build.identifier(found.name))
                    if found
                    else exp.Null()
                )
                converted = convert(part, found.type if found else types.VOID, field.type, depth)
                arguments += [build.literal(field.name), converted]
            is_null = build.call("isnull", value)
            return build.call("if", is_null, exp.Null(), build.call("named_struct", *arguments))
        case ArrayType(), ArrayType():
            body = convert(build.column(item), source.element, target.element, depth + 1)
            return build.call("transform", value, exp.Lambda(this=body, expressions=[build.identifier(item)]))
        case MapType(), MapType() if source.key == target.key:
            body = convert(build.column(item), source.value, target.value, depth + 1)
            parameters = [build.identifier(f"_key{depth}"), build.identifier(item)]
            return build.call("transform_values", value, exp.Lambda(this=body, expressions=parameters))
    return build.cast(value, target)


def comparable(value: exp.Expr, data_type: DataType, depth: int = 0) -> exp.Expr:
    """A stand-in that can be compared and grouped: each map within becomes its sorted entries."""
    if not types.has_map(data_type):
        return value
    if isinstance(data_type, MapType):
        entries = ArrayType(StructType((Field("key", data_type.key), Field("value", data_type.value))))
        return build.call("sort_array", comparable(build.call("map_entries", value), entries, depth))
    if isinstance(data_type, ArrayType):
        item = f"_item{depth}"
        body = comparable(build.column(item), data_type.element, depth + 1)
        return build.call("transform", value, exp.Lambda(this=body, expressions=[build.identifier(item)]))
    assert isinstance(data_type, StructType)
    parts = (
        comparable(exp.Dot(this=value.copy(), expression=build.identifier(field.name)), field.type, depth)
        for field in data_type
    )
    return build.call("struct", build.call("isnull", value.copy()), *parts)

"""Converts a value to another type, matching struct fields by name where CAST goes by position."""

from sqlglot import exp

from sdl.sql import build, types
from sdl.sql.types import ArrayType, DataType, MapType, StructType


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

"""A type as a tree. Its leaves are all that is no struct, array or map."""

from collections.abc import Callable, Iterator
from typing import TypeVar, cast

from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, Field, MapType, StructType

AnyType = TypeVar("AnyType", bound=DataType)


def children(data_type: DataType) -> tuple[Field, ...]:
    """Named as in Parquet."""
    match data_type:
        case ArrayType(element):
            return (Field("element", element),)
        case MapType(key, value):
            return Field("key", key), Field("value", value)
        case StructType(fields):
            return fields
    return ()


def parts(data_type: DataType) -> Iterator[DataType]:
    """The type, and all within it."""
    yield data_type
    for child in children(data_type):
        yield from parts(child.type)


def leaves(data_type: DataType) -> Iterator[DataType]:
    return (part for part in parts(data_type) if not types.is_nested(part))


def with_leaves(data_type: AnyType, change: Callable[[DataType], DataType]) -> AnyType:
    changed: DataType
    match data_type:
        case ArrayType(element):
            changed = ArrayType(with_leaves(element, change))
        case MapType(key, value):
            changed = MapType(with_leaves(key, change), with_leaves(value, change))
        case StructType(fields):
            changed = StructType(
                tuple(Field(field.name, with_leaves(field.type, change)) for field in fields)
            )
        case _:
            changed = change(data_type)
    return cast(AnyType, changed)


def as_text(data_type: AnyType) -> AnyType:
    return with_leaves(data_type, lambda _: types.STRING)

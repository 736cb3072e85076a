"""Takes nested values apart, and puts them together."""

import re
from collections.abc import Callable, Iterable

from sdl.sql.duckdb_names import column_names, quote_name
from sdl.sql.errors import SqlError
from sdl.sql.rules.coercion import wider_type
from sdl.sql.rules.templates import Sql, let_values, variable_name
from sdl.sql.rules.value import Value
from sdl.sql.types import ArrayType, DataType, DecimalType, Field, MapType, StructType, has_map

_FIELD_OF_NAME = re.compile(r"(struct_extract_at\()+[\w.]+(, \d+\))+")


def element_type(array: Value) -> DataType:
    assert isinstance(array.type, ArrayType)
    return array.type.element


def map_type(value: Value) -> MapType:
    assert isinstance(value.type, MapType)
    return value.type


def field_at(struct: Value, index: int) -> Value:
    assert isinstance(struct.type, StructType)
    return Value(f"struct_extract_at({struct}, {index + 1})", struct.type.fields[index].type)


def fields_of(struct: Value) -> list[Value]:
    """The struct should be cheap, as it is repeated."""
    assert isinstance(struct.type, StructType)
    return [field_at(struct, index) for index in range(len(struct.type.fields))]


def packed(names: Iterable[str], values: list[Value]) -> Value:
    struct = StructType(tuple(Field(name, value.type) for name, value in zip(names, values, strict=True)))
    fields = (f"{quote_name(n)} := {value}" for n, value in zip(column_names(struct), values, strict=True))
    return Value(f"struct_pack({', '.join(fields)})", struct)


def entries_of(value: Value) -> Value:
    kind = map_type(value)
    entry = StructType((Field("key", kind.key), Field("value", kind.value)))
    return Value(f"map_entries({value})", ArrayType(entry))


def keys_of(value: Value) -> Value:
    return Value(f"map_keys({value})", ArrayType(map_type(value).key))


def values_of(value: Value) -> Value:
    return Value(f"map_values({value})", ArrayType(map_type(value).value))


def each(array: Value, change: Callable[[Value], Sql]) -> str:
    """Changes each element. `change` must read nothing else, as the variable's name may be taken."""
    element = Value(variable_name(array.sql, 0), element_type(array))
    changed = str(change(element))
    return array.sql if changed == element.sql else f"list_transform({array}, lambda {element}: {changed})"


def shared(value: Value, body: Callable[[Value], str]) -> str:
    """Lets `body` repeat a value. Fields need no lambda, and deep lambdas are slow to bind."""
    if _FIELD_OF_NAME.fullmatch(value.sql):
        return body(value)
    return let_values([value], body)


def unless_null(value: Value, body: Callable[[Value], Sql]) -> str:
    return shared(value, lambda it: f"(CASE WHEN {it} IS NOT NULL THEN {body(it)} END)")


def check_comparable(data_type: DataType, what: str) -> None:
    if has_map(data_type):
        raise SqlError(f"{what} cannot be of type {data_type}, as maps cannot be compared")


def tightest_type(left: DataType, right: DataType, ansi: bool) -> DataType | None:
    """The common type of a collection's element and a value. No decimal grows for it."""
    common = wider_type(left, right, ansi, strings=False)
    decimals = {kind for kind in (left, right) if isinstance(kind, DecimalType)}
    return common if not decimals or decimals == {common} else None

"""Casts to and from arrays, maps and structs."""

from sdl.sql import types as t
from sdl.sql.functions.collections._parts import (
    each,
    entries_of,
    fields_of,
    keys_of,
    packed,
    shared,
    unless_null,
    values_of,
)
from sdl.sql.rules.casts import Cast
from sdl.sql.rules.templates import Sql
from sdl.sql.rules.value import Value
from sdl.sql.types import ArrayType, MapType, StructType


def convert(cast: Cast) -> Sql:
    if cast.value.type == t.VARIANT:
        from sdl.sql.functions.collections.variants import from_variant

        return from_variant(cast)
    value, target = cast.value, cast.target
    match value.type, target:
        case _, t.STRING:
            return _as_text(cast)
        case ArrayType(), ArrayType(element):
            return _elements(cast, value, element)
        case MapType(), MapType(key, item):
            return shared(
                value,
                lambda it: (
                    f"map({_elements(cast, keys_of(it), key)}, {_elements(cast, values_of(it), item)})"
                ),
            )
        case StructType(given), StructType(wanted) if len(given) == len(wanted):
            return unless_null(value, lambda it: _by_position(cast, it, StructType(wanted)))
    raise cast.impossible()


def _elements(cast: Cast, array: Value, target: t.DataType) -> str:
    return each(array, lambda element: cast.of(element, target))


def _by_position(cast: Cast, struct: Value, target: StructType) -> Value:
    pairs = zip(fields_of(struct), target, strict=True)
    return packed(target.names, [cast.of(value, field.type) for value, field in pairs])


def _as_text(cast: Cast) -> str:
    def joined(struct: Value, separator: str) -> str:
        return f" || '{separator}' || ".join(map(shown, fields_of(struct))) or "''"

    def shown(part: Value) -> str:
        return f"coalesce({cast.of(part, t.STRING)}, 'null')"

    value = cast.value
    if isinstance(value.type, StructType):
        return unless_null(value, lambda it: f"'{{' || {joined(it, ', ')} || '}}'")
    if isinstance(value.type, ArrayType):
        return f"('[' || array_to_string({each(value, shown)}, ', ') || ']')"
    entries = each(entries_of(value), lambda entry: joined(entry, " -> "))
    return f"('{{' || array_to_string({entries}, ', ') || '}}')"

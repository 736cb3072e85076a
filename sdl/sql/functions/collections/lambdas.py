"""Functions that take a lambda."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.functions.collections._parts import (
    check_comparable,
    element_type,
    entries_of,
    fields_of,
    map_type,
)
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.value import Value
from sdl.sql.types import ArrayType, MapType


def _over_elements(call: Call, indexed: bool = True) -> tuple[str, Value]:
    """The head of a DuckDB lambda over the first argument, and the user's body for it."""
    element = call.variable(element_type(call.args[0]))
    if call.lambdas[1].arity == 1 or not indexed:
        return f"lambda {element}", call.invoke(1, element)
    place = call.variable(t.BIGINT)
    return f"lambda {element}, {place}", call.invoke(
        1, element, Value(f"CAST({place} - 1 AS INTEGER)", t.INT)
    )


def _condition(call: Call, body: Value) -> Value:
    if body.type not in (t.BOOLEAN, t.VOID):
        raise SqlError(f"the lambda of {call.name} must give boolean, not {body.type}")
    return call.cast(body, t.BOOLEAN)


@rule("transform", "array, lambda")
def _transform(call: Call) -> Value:
    head, body = _over_elements(call)
    return Value(f"list_transform({call.args[0]}, {head}: {body})", ArrayType(body.type))


@rule("filter", "array, lambda -> $0")
def _filter(call: Call) -> str:
    head, body = _over_elements(call)
    return f"list_filter({call.args[0]}, {head}: {_condition(call, body)})"


@rule("transform_keys transform_values map_filter", "map, lambda")
def _over_entries(call: Call) -> Value:
    entries = entries_of(call.args[0])
    entry = call.variable(element_type(entries))
    key, value = fields_of(entry)
    body = call.invoke(1, key, value)
    if call.name == "map_filter":
        kept = f"list_filter({entries}, lambda {entry}: {_condition(call, body)})"
        return Value(f"map_from_entries({kept})", map_type(call.args[0]))
    key, value = (body, value) if call.name == "transform_keys" else (key, body)
    check_comparable(key.type, "the keys of a map")
    changed = f"list_transform({entries}, lambda {entry}: struct_pack(k := {key}, v := {value}))"
    return Value(f"map_from_entries({changed})", MapType(key.type, value.type))

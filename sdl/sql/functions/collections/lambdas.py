"""Functions that take a lambda."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.functions.collections._parts import (
    check_comparable,
    element_type,
    entries_of,
    fields_of,
    keys_of,
    map_type,
    unless_null,
)
from sdl.sql.rules.call import LAMBDA_VARIABLE, Call
from sdl.sql.rules.coercion import wider_type, without_names
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill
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


@rule("exists forall", "array, lambda -> boolean")
def _quantify(call: Call) -> str:
    head, body = _over_elements(call, indexed=False)
    decisive = call.name == "exists"
    template = (
        "CASE WHEN list_contains({0}, {decisive}) THEN {decisive}"
        " WHEN list_count({0}) = len({0}) THEN {usual} END"
    )
    answers = f"list_transform({call.args[0]}, {head}: {_condition(call, body)})"
    return fill(template, answers, decisive=decisive, usual=not decisive)


def _show_reduce(call: Call) -> str:
    unchanged = f"lambdafunction({LAMBDA_VARIABLE}, {LAMBDA_VARIABLE})"
    return f"{call.name}({', '.join([*(value.name for value in call.args), unchanged][:4])})"


@rule("aggregate reduce", "array, any, lambda, lambda?", shown=_show_reduce)
def _reduce(call: Call) -> Value:
    array, start = call.args[:2]
    total, element = call.variable(start.type), call.variable(element_type(array))
    merged = call.invoke(2, total, element)
    if without_names(merged.type) != without_names(start.type):
        message = f"the lambda of {call.name} gives {merged.type}, but the start value is {start.type}"
        raise SqlError(message, hint="cast both to one type")
    reducer = f"lambda {total}, {element}: {call.cast(merged, start.type)}"
    if len(call.args) == 3:
        return Value(f"list_reduce({array}, {reducer}, {start})", start.type)
    finished = call.invoke(3, total)
    sql = unless_null(
        array, lambda it: f"invoke(lambda {total}: {finished}, list_reduce({it}, {reducer}, {start}))"
    )
    return Value(sql, finished.type)


@rule("zip_with", "array, array, lambda")
def _zip_with(call: Call) -> Value:
    pairs = call.apply("arrays_zip", *call.args[:2])
    pair = call.variable(element_type(pairs))
    body = call.invoke(2, *fields_of(pair))
    return Value(f"list_transform({pairs}, lambda {pair}: {body})", ArrayType(body.type))


@rule("map_zip_with", "map, map, lambda")
def _map_zip_with(call: Call) -> Value:
    kinds = [map_type(value) for value in call.args[:2]]
    common = wider_type(kinds[0].key, kinds[1].key, call.ansi, strings=not call.ansi)
    if common is None:
        raise SqlError(f"map_zip_with cannot mix keys of {kinds[0].key} and {kinds[1].key}")
    left, right = (call.variable(MapType(common, kind.value)) for kind in kinds)
    key = call.variable(common)
    body = call.invoke(2, key, call.apply("[]", left, key), call.apply("[]", right, key))
    keys = call.apply("array_union", keys_of(left), keys_of(right))
    zipped = f"map_from_entries(list_transform({keys}, lambda {key}: struct_pack(k := {key}, v := {body})))"
    given = f"{call.cast(call.args[0], left.type)}, {call.cast(call.args[1], right.type)}"
    return Value(f"invoke(lambda {left}, {right}: {zipped}, {given})", MapType(common, body.type))

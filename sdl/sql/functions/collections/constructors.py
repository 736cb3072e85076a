"""Arrays, maps and structs from single values."""

from decimal import Decimal

from msgspec.structs import replace

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.functions.collections._parts import check_comparable, packed
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.value import Value
from sdl.sql.types import ArrayType, MapType


def _listed(call: Call, values: list[Value]) -> tuple[str, t.DataType]:
    values = call.unify(values)
    return f"list_value({', '.join(map(str, values))})", values[0].type if values else t.VOID


def _pairs(call: Call) -> tuple[list[Value], list[Value]]:
    if len(call.args) % 2:
        raise SqlError(f"{call.name} takes pairs of arguments, but there are {len(call.args)}")
    return call.args[::2], call.args[1::2]


@rule("array", "any...")
def _array(call: Call) -> Value:
    sql, element = _listed(call, call.args)
    known = tuple(value.constant for value in call.args)
    if known and all(isinstance(number, int | float | Decimal) for number in known):
        # Functions such as percentile need the numbers before the query runs.
        return Value(sql, ArrayType(element), constant=known)
    return Value(sql, ArrayType(element))


@rule("map", "any...")
def _map(call: Call) -> Value:
    (keys, key_type), (values, value_type) = (_listed(call, side) for side in _pairs(call))
    check_comparable(key_type, "the keys of a map")
    result = Value(f"map({keys}, {values})", MapType(key_type, value_type))
    if call.args and all(isinstance(value.constant, str) for value in call.args):
        # Functions such as to_json read their options from it.
        return replace(result, constant=tuple(value.constant for value in call.args))
    return result


@rule("struct", "any...")
def _struct(call: Call) -> Value:
    return packed((value.label or f"col{place}" for place, value in enumerate(call.args, 1)), call.args)


@rule("named_struct", "any...")
def _named_struct(call: Call) -> Value:
    names, values = _pairs(call)
    if not all(isinstance(name.constant, str) for name in names):
        raise SqlError("the field names of named_struct must be string literals")
    return packed((name.constant for name in names), values)

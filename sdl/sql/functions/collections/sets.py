"""Arrays as sets. Elements keep the order in which they first appear."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.functions.collections._parts import check_comparable, element_type, tightest_type
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import Sql, fill, let
from sdl.sql.rules.value import Value

_SEARCHED_LENGTH = 200
"""Up to here, searching an array for each of its elements is quicker than sorting it."""


def _first_seen(array: Sql, skipped: str = "0") -> str:
    """The elements that equal none before them, but for those in the first `skipped` places."""
    places = fill(
        "list_sort(list_transform(list_filter({0}, lambda e, i: e.place > {skipped}"
        " AND (i = 1 OR e.item IS DISTINCT FROM list_extract({0}, i - 1).item)), lambda e: e.place))",
        "list_sort(list_transform(whole, lambda x, i: struct_pack(item := x, place := i)))",
        skipped=skipped,
    )
    searched = f"list_filter(whole, lambda x, i: i > {skipped} AND list_position(whole, x) = i)"
    chosen = (
        f"CASE WHEN len(whole) > {_SEARCHED_LENGTH} THEN list_select(whole, {places}) ELSE {searched} END"
    )
    return f"invoke(lambda whole: {chosen}, {array})"


def _except(left: Sql, right: Sql) -> str:
    return let([left, right], lambda left, right: _first_seen(f"{right} || {left}", f"len({right})"))


def _operands(call: Call) -> list[Value]:
    left, right = call.args[0], call.args[-1]
    common = tightest_type(element_type(left), element_type(right), call.ansi)
    if common is None:
        raise SqlError(f"{call.name} cannot mix {left.type} with {right.type}", hint="add a CAST")
    check_comparable(element_type(left), f"the elements in {call.name}")
    return [call.cast(array, t.ArrayType(common)) for array in call.args]


@rule("array_distinct", "array -> $0")
def _distinct(call: Call) -> str:
    return _first_seen(_operands(call)[0])


@rule("array_union array_except array_intersect", "array, array")
def _combine(call: Call) -> Value:
    left, right = _operands(call)
    if call.name == "array_union":
        return Value(_first_seen(f"{left} || {right}"), left.type)
    if call.name == "array_except":
        return Value(_except(left, right), left.type)
    return Value(let([left, right], lambda left, right: _except(left, _except(left, right))), left.type)


@rule("arrays_overlap", "array, array")
def _overlap(call: Call) -> Value:
    template = (
        "list_has_any({0}, {1}) OR nullif(least(len({0}), len({1})) > 0"
        " AND list_count({0}) + list_count({1}) < len({0}) + len({1}), true)"
    )
    return Value(fill(template, *_operands(call)), t.BOOLEAN)

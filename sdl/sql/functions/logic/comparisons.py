"""Comparisons, IN, BETWEEN and tests for null."""

import math

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.rules.call import Call
from sdl.sql.rules.casts import cast
from sdl.sql.rules.coercion import common_type, comparison_type
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.row_numbers import uncast
from sdl.sql.rules.sorting import sortable
from sdl.sql.rules.templates import let_values
from sdl.sql.rules.value import Value
from sdl.sql.settings import Settings

_NULL_SAFE = ("<=>", "equal_null")

define("isnull", "any -> boolean", "{0} IS NULL", shown="({0} IS NULL)")
define("isnotnull", "any -> boolean", "{0} IS NOT NULL", shown="({0} IS NOT NULL)")
define("!", "boolean -> boolean", "NOT {0}", shown="(NOT {0})")


def comparable(left: Value, right: Value, settings: Settings) -> tuple[Value, Value]:
    """Both values in the type in which Spark compares them."""
    common = comparison_type(left.type, right.type, settings.ansi)
    if common is None or t.has_map(common):
        raise SqlError(f"cannot compare {left.type} with {right.type}")
    return cast(left, common, settings), cast(right, common, settings)


def _show_comparison(call: Call) -> str:
    """Spark rounds a decimal literal that bounds an integer."""
    names = [value.name for value in call.args]
    for side, (bound, other) in enumerate([call.args, call.args[::-1]]):
        is_bound = bound.is_literal and isinstance(bound.type, t.DecimalType) and other.type in t.INTEGRALS
        if is_bound and call.name in ("<", "<=", ">", ">="):
            rounds_up = (call.name in ("<", ">=")) == (side == 1)
            names[side] = str(math.ceil(bound.constant) if rounds_up else math.floor(bound.constant))
    return f"({names[0]} {call.name} {names[1]})"


@rule("= < <= > >= <=>", "any, any -> boolean", shown=_show_comparison)
@rule("equal_null", "any, any -> boolean")
def _compare(call: Call) -> str:
    left, right = call.args
    if not call.ansi and call.name in ("=", *_NULL_SAFE):
        # Outside ANSI mode, a boolean equals the number 0 or 1.
        if left.type == t.BOOLEAN and t.is_numeric(right.type):
            left = call.cast(left, right.type)
        elif right.type == t.BOOLEAN and t.is_numeric(left.type):
            right = call.cast(right, left.type)
    left, right = comparable(left, right, call.settings)
    if call.name in _NULL_SAFE:
        return f"({left} IS NOT DISTINCT FROM {right})"
    if t.is_nested(left.type):
        return f"({sortable(left, left.type)} {call.name} {sortable(right, right.type)})"
    return f"({uncast(left.sql)} {call.name} {right})"


@rule("between", "any, any, any -> boolean")
def _between(call: Call) -> str:
    tested, low, high = call.args

    def within(value: Value) -> str:
        return f"({call.apply('>=', value, low)} AND {call.apply('<=', value, high)})"

    return let_values([tested], within)


def _show_in(call: Call) -> str:
    return f"({call.args[0].name} IN ({', '.join(value.name for value in call.args[1:])}))"


@rule("in", "any, any, any... -> boolean", shown=_show_in)
def _in(call: Call) -> str:
    kinds = [value.type for value in call.args]
    common = common_type(kinds, call.ansi)
    if common is None and all(comparison_type(kinds[0], kind, call.ansi) == kinds[0] for kind in kinds):
        common = kinds[0] if t.is_nested(kinds[0]) else None
    if common is None or t.has_map(common):
        raise SqlError(f"the values of IN cannot be compared: {', '.join(dict.fromkeys(map(str, kinds)))}")
    tested, *listed = (call.cast(value, common) for value in call.args)
    return f"({tested} IN ({', '.join(map(str, listed))}))"

"""Aggregates of intervals."""

from collections.abc import Callable

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.rules.call import Call
from sdl.sql.rules.value import Value


def through_amounts(call: Call, aggregate: Callable[[Value], str], *, keeps_fields: bool = False) -> Value:
    """Aggregates the months or microseconds of the first argument, and gives an interval again."""
    from sdl.sql.functions.datetimes._intervals import amount, of_amount, with_all_fields

    kind = call.args[0].type
    if not isinstance(kind, t.IntervalType):
        raise SqlError(f"{call.name} cannot be applied to an interval that mixes months and days")
    if not keeps_fields:
        kind = with_all_fields(kind)
    return of_amount(aggregate(Value(amount(call.args[0]), t.BIGINT)), kind)

"""Sums and averages."""

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.functions.aggregates._spans import through_amounts
from sdl.sql.functions.numbers import _decimals
from sdl.sql.functions.numbers._integers import divided_half_up, wrapped
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import failure, or_else
from sdl.sql.rules.value import Value
from sdl.sql.types import DataType, DecimalType


def _checked(call: Call, attempt: str, total: str, result: DataType) -> Value:
    """The attempt is null where it overflows."""
    if call.may_fail:
        overflow = failure(f"{call.name} overflows {result}", operands=[total])
        attempt = or_else(attempt, overflow, total)
    return Value(attempt, result)


@rule("sum try_sum", "numeric", kind="aggregate", note="A sum of more than 38 digits is always an error.")
def _sum(call: Call) -> Value:
    number = call.args[0]
    total = call.aggregate("sum({0})", number)
    if isinstance(number.type, DecimalType):
        result = _decimals.bounded(number.type.precision + 10, number.type.scale)
        return _checked(call, f"TRY_CAST({total} AS {duckdb_type(result)})", total, result)
    if number.type in t.FLOATS:
        return Value(total, t.DOUBLE)
    attempt = f"TRY_CAST({total} AS BIGINT)"
    if call.name == "sum" and not call.ansi:
        attempt = f"coalesce({attempt}, {wrapped(total, t.BIGINT)})"
    return _checked(call, attempt, total, t.BIGINT)


@rule("avg mean try_avg", "numeric", kind="aggregate")
def _average(call: Call) -> Value:
    number = call.args[0]
    if not isinstance(number.type, DecimalType):
        return Value(call.aggregate("avg({0})", number), t.DOUBLE)
    precision, scale = number.type.precision, number.type.scale
    result = _decimals.bounded(precision + 4, scale + 4)
    total = Value(call.aggregate("sum({0})", number), DecimalType(t.MAX_PRECISION, scale))
    count = Value(call.aggregate("count({0})", number), DecimalType(18, 0))
    if result.precision <= 15:
        # Spark takes the average of short decimals through doubles, which decides how a half is rounded.
        mean = f"(CAST({_decimals.unscaled(total)} AS DOUBLE) / {count} / 1e{scale})"
        return call.cast(Value(mean, t.DOUBLE), result)
    return _checked(call, _decimals.quotient(total, count, result), total.sql, result)


@rule("sum avg mean", "exact timestamp", kind="aggregate")
def _of_seconds(call: Call) -> Value:
    return call.apply(call.name, call.cast(call.args[0], t.DOUBLE))


@rule("sum avg mean", "interval", kind="aggregate")
def _of_intervals(call: Call) -> Value:
    def combined(amount: Value) -> str:
        total = call.aggregate("sum({0})", amount)
        if call.name == "sum":
            return total
        return divided_half_up(total, call.aggregate("count({0})", amount))

    return through_amounts(call, combined, keeps_fields=call.name == "sum")

"""sequence: the numbers, dates or timestamps between two bounds."""

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.errors import SqlError
from sdl.sql.functions.collections._parts import each
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import Sql, failure, fill, let
from sdl.sql.rules.value import Value
from sdl.sql.types import ArrayType, IntervalType

_SHORTEST_MONTH = 28 * 86_400_000_000
"""In microseconds."""
_DIRECTION = "CASE WHEN {0} <= {1} THEN 1 ELSE -1 END"


@rule("sequence", "any, any, any?")
def _sequence(call: Call) -> Value:
    step = call.args[2] if len(call.args) == 3 and t.is_interval(call.args[2].type) else None
    values = call.unify(call.args[:2] if step else call.args)
    kind = values[0].type
    if kind in t.INTEGRALS and not step:
        numbers = (
            _series(*values)
            if len(values) == 3
            else fill(f"generate_series({{0}}, {{1}}, {_DIRECTION})", *values)
        )
        return Value(f"CAST({numbers} AS {duckdb_type(kind)}[])", ArrayType(kind))
    if kind in t.DATETIMES and len(values) == 2:
        return Value(_moments(call, values[0], values[1], step), ArrayType(kind))
    given = ", ".join(str(value.type) for value in call.args)
    raise SqlError(f"sequence takes whole numbers, or dates or timestamps and an interval, not {given}")


def _series(start: Sql, stop: Sql, step: Sql) -> str:
    template = (
        "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL WHEN {0} = {1} THEN list_value({0})"
        " WHEN ({2} > 0 AND {0} < {1}) OR ({2} < 0 AND {0} > {1}) THEN generate_series({0}, {1}, {2})"
        " ELSE {astray} END"
    )
    astray = failure("the step of sequence does not lead from its start to its stop")
    return fill(template, start, stop, step, astray=astray)


def _moments(call: Call, start: Value, stop: Value, step: Value | None) -> str:
    """Each item is the start plus a multiple of the step, so a short month shifts no later item."""
    clock = start.type
    if clock == t.DATE:
        has_no_time = not step or (
            isinstance(step.type, IntervalType) and step.type.end in ("year", "month", "day")
        )
        clock = t.TIMESTAMP_NTZ if has_no_time else t.TIMESTAMP

    def items(first: str, last: str, stride: str = "") -> str:
        stride = stride or f"to_days({_DIRECTION.format(first, last)})"
        months = f"CAST(year({stride}) * 12 + month({stride}) AS INTEGER)"
        least = f"({months} * {_SHORTEST_MONTH} + epoch_us({stride} - to_months({months})))"
        if start.type == t.DATE:
            too_short = failure("a sequence of dates needs a step of a day or more")
            is_short = f"{months} = 0 AND day({stride}) = 0 AND ({first} < {last}) IS NOT NULL"
            least = f"(CASE WHEN {is_short} THEN {too_short} ELSE {least} END)"
        # One place is to spare, as a day with a clock change may be short.
        most = f"len({_series(f'epoch_us({first})', f'epoch_us({last})', least)})"
        places = f"range({most} + CAST({first} <> {last} AS INTEGER))"
        place = call.variable(t.BIGINT)
        item = call.apply("+", Value(first, clock), Value(f"({stride} * {place})", t.CALENDAR_INTERVAL))
        is_within = f"CASE WHEN {first} <= {last} THEN x <= {last} ELSE x >= {last} END"
        return f"list_filter(list_transform({places}, lambda {place}: {item}), lambda x: {is_within})"

    bounds = [call.cast(start, clock), call.cast(stop, clock)]
    moments = Value(let([*bounds, step] if step else bounds, items), ArrayType(clock))
    return each(moments, lambda moment: call.cast(moment, start.type))

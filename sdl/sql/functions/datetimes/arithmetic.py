"""Operators on dates, timestamps and intervals."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.datetimes._clock import DAY, later, on_wall_clock, session_zone, wall_clock
from sdl.sql.functions.datetimes._intervals import (
    DAY_TIME,
    Parts,
    amount,
    is_year_month,
    negated,
    of_amount,
    time_of,
    with_all_fields,
)
from sdl.sql.functions.numbers._decimals import all_digits
from sdl.sql.functions.numbers._integers import divided_half_up
from sdl.sql.rules.call import Call
from sdl.sql.rules.coercion import decimal_of, wider_type
from sdl.sql.rules.templates import failure, fill, let
from sdl.sql.rules.value import Value
from sdl.sql.types import IntervalType

_DAYS = IntervalType("day", "day")


def temporal_arithmetic(call: Call, operator: str, *operands: Value) -> Value:
    """`+`, `-`, `*`, `/` or `div` on two operands, or `-` or `abs` on one. At least one is temporal."""
    if call.name.startswith("try_") and any(value.type == t.STRING for value in operands):
        raise Unsupported(f"{call.name} on a string and a date, timestamp or interval", hint="add a CAST")
    if len(operands) == 1:
        result = _unary(operator, *operands)
    elif operator in "+-":
        result = _sum(call, operator, *operands)
    else:
        result = _quotient(call, *operands) if operator == "div" else _scaled(call, operator, *operands)
    if result is None:
        given = " and ".join(str(value.type) for value in operands)
        hint = "use date_add, an INTERVAL or a CAST" if operator in "+-" else None
        raise SqlError(f"{call.name} cannot be applied to {given}", hint=hint)
    if call.name == operator and len(operands) == 2:
        call.shown = result.name
    return result


def _unary(operator: str, interval: Value) -> Value | None:
    if operator == "-":
        return negated(interval)
    return of_amount(f"abs({amount(interval)})", interval.type) if interval.type in t.INTERVALS else None


def _sum(call: Call, operator: str, left: Value, right: Value) -> Value | None:
    kinds = {left.type, right.type}
    if all(t.is_interval(kind) or kind == t.VOID for kind in kinds):
        return _sum_of_intervals(call, operator, left, right)
    if operator == "+" and (t.is_interval(left.type) or right.type in t.DATETIMES):
        left, right = right, left
    if operator == "+" and right.type == t.VOID:
        right = call.cast(right, DAY_TIME)
    if left.type == t.DATE and right.type in t.INTEGRALS[:-1]:
        return call.apply("date_add" if operator == "+" else "date_sub", left, right)
    if t.is_interval(right.type):
        return _moved(call, operator, left, right)
    if operator == "-" and kinds <= {*t.DATETIMES, t.VOID, t.STRING}:
        return _difference(call, left, right)
    return None


def _sum_of_intervals(call: Call, operator: str, left: Value, right: Value) -> Value | None:
    kind = wider_type(left.type, right.type, call.ansi)
    if kind is None:
        return None
    left, right = call.cast(left, kind), call.cast(right, kind)
    if kind == t.CALENDAR_INTERVAL:
        return Value(f"({left} {operator} {right})", kind)
    return of_amount(f"{amount(left)} {operator} {amount(right)}", kind)


def _moved(call: Call, operator: str, start: Value, interval: Value) -> Value | None:
    step = interval if operator == "+" else negated(interval)
    name = f"{start.name} {operator} {interval.name}"
    if start.type == t.DATE and step.type == _DAYS:
        days = f"extractansiintervaldays({interval.name})"
        name = f"date_add({start.name}, {days if operator == '+' else f'(- {days})'})"
        return Value(f"({start} + CAST({amount(step)} // {DAY} AS INTEGER))", t.DATE, name)
    if start.type == t.DATE and is_year_month(step.type):
        return Value(f"CAST({start} + {step} AS DATE)", t.DATE, name)
    if start.type not in t.DATETIMES and (start.type != t.STRING or is_year_month(step.type)):
        return None
    if start.type == t.DATE and step.type == t.CALENDAR_INTERVAL and call.ansi:
        fail = failure("cannot add hours, minutes or seconds to a date; cast it to a timestamp")
        template = "CASE WHEN {0} IS NOT NULL AND " + time_of("{1}") + " <> 0 THEN {fail} ELSE {0} + {1} END"
        return Value(f"CAST({fill(template, start, step, fail=fail)} AS DATE)", t.DATE, name)
    result = add_interval(
        call, start if start.type == t.TIMESTAMP_NTZ else call.cast(start, t.TIMESTAMP), step
    )
    keeps_type = start.type != t.DATE or step.type == t.CALENDAR_INTERVAL
    return (call.cast(result, start.type) if keeps_type else result).named(name)


def add_interval(call: Call, start: Value, step: Value) -> Value:
    """Months and days move a timestamp's wall clock, and the rest is time that passes."""
    zone = session_zone(call.settings)
    is_short = isinstance(step.constant, Parts) and not (step.constant.months or step.constant.days)
    if start.type == t.TIMESTAMP_NTZ or isinstance(zone, int):
        return Value(on_wall_clock(start, zone, lambda wall: f"({wall} + {step})"), start.type)
    if is_short:
        return Value(later(start, step.constant.micros), start.type)

    def moved(time: str, interval: str) -> str:
        rest = time_of(interval) if step.type == t.CALENDAR_INTERVAL else f"({time_of(interval)} % {DAY})"
        days = f"({interval} - to_microseconds({rest}))"
        return later(on_wall_clock(Value(time, start.type), zone, lambda wall: f"({wall} + {days})"), rest)

    return Value(let([start, step], moved), start.type)


def _difference(call: Call, left: Value, right: Value) -> Value | None:
    """Spark subtracts wall-clock times, so a day is 24 hours long even when the clocks change."""
    kind = max({left.type, right.type} & set(t.DATETIMES), key=t.DATETIMES.index)
    if not call.ansi and t.STRING in (left.type, right.type) and right.type != t.DATE:
        return None
    moments = (value if value.type == t.TIMESTAMP_NTZ else call.cast(value, kind) for value in (left, right))
    end, start = (wall_clock(value, session_zone(call.settings)) for value in moments)
    return of_amount(f"epoch_us({end}) - epoch_us({start})", _DAYS if kind == t.DATE else DAY_TIME)


def _scaled(call: Call, operator: str, interval: Value, factor: Value) -> Value | None:
    if operator == "*" and t.is_interval(factor.type):
        interval, factor = factor, interval
    if interval.type == t.CALENDAR_INTERVAL:
        raise Unsupported(f"{operator} on the result of make_interval", hint="use make_dt_interval")
    if factor.type in (t.STRING, t.VOID):
        factor = call.cast(factor, t.DOUBLE)
    if not (t.is_interval(interval.type) and t.is_numeric(factor.type)):
        return None

    def rounded(count: str, by: str) -> str:
        if factor.type in t.FLOATS:
            sql = f"round({count} {operator} CAST({by} AS DOUBLE))"
        else:
            digits, unit = all_digits(by), str(10 ** decimal_of(factor.type).scale)
            times, over = (digits, unit) if operator == "*" else (unit, digits)
            sql = divided_half_up(f"(CAST({count} AS HUGEINT) * {times})", over)
        return sql if operator == "*" else _unless_zero(count, by, sql, may_fail=call.name == "/")

    result = of_amount(let([amount(interval), factor], rounded), with_all_fields(interval.type))
    return result.named(f"({interval.name} {operator} {factor.name})")


def _quotient(call: Call, left: Value, right: Value) -> Value | None:
    kind = wider_type(left.type, right.type, call.ansi)
    if kind is None or kind not in t.INTERVALS:
        return None
    amounts = [amount(call.cast(value, kind)) for value in (left, right)]
    return Value(let(amounts, lambda a, b: _unless_zero(a, b, f"{a} // {b}", call.ansi)), t.BIGINT)


def _unless_zero(dividend: str, divisor: str, quotient: str, may_fail: bool) -> str:
    fail = f" WHEN {divisor} = 0 AND {dividend} IS NOT NULL THEN {failure('division by zero')}"
    return f"CASE WHEN {divisor} <> 0 THEN {quotient}{fail if may_fail else ''} END"

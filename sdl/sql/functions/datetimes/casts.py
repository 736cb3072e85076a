"""Casts to and from dates, timestamps and intervals."""

import re
from datetime import date

from sdl.sql import types as t
from sdl.sql.errors import Unsupported
from sdl.sql.functions.datetimes import _intervals as intervals
from sdl.sql.functions.datetimes import _iso_text as iso
from sdl.sql.functions.datetimes._clock import SECOND, floor_div, instant, session_zone, wall_clock
from sdl.sql.functions.datetimes._constants import now, read_moment
from sdl.sql.functions.datetimes._interval_text import read_calendar, read_fields, read_one_unit
from sdl.sql.rules.casts import Cast, cast
from sdl.sql.rules.coercion import decimal_of
from sdl.sql.rules.templates import Sql, fill, let
from sdl.sql.rules.value import Value, constant, null
from sdl.sql.types import DecimalType, IntervalType


def convert(request: Cast) -> Sql:
    source, target = request.value.type, request.target
    if t.is_interval(source) or t.is_interval(target):
        return _with_interval(request)
    if source == t.STRING:
        return _from_text(request)
    if source in t.DATETIMES and (target in t.DATETIMES or target == t.STRING):
        return _by_wall_clock(request)
    if source == t.TIMESTAMP and t.is_numeric(target):
        return _to_seconds(request)
    if target == t.TIMESTAMP and t.is_numeric(source):
        return _from_seconds(request)
    if request.mode == "legacy":
        if source == t.DATE and (t.is_numeric(target) or target == t.BOOLEAN):
            return null(target)
        if (source, target) == (t.TIMESTAMP, t.BOOLEAN):
            return f"(epoch_us({request.value}) <> 0)"
        if (source, target) == (t.BOOLEAN, t.TIMESTAMP):
            return f"make_timestamptz(CAST({request.value} AS BIGINT))"
    raise request.impossible()


def _from_text(request: Cast) -> Sql:
    value, target, settings = request.value, request.target, request.settings
    if isinstance(value.constant, str) and (known := read_moment(value.constant, target, settings)):
        return known

    def read(text: str) -> str:
        if target == t.DATE:
            return iso.read_date(text, request.invalid(text))
        zone = session_zone(settings) if target == t.TIMESTAMP else None
        return iso.read_timestamp(text, zone, now(settings).date(), request.invalid(text))

    return let([value], read)


def _by_wall_clock(request: Cast) -> Sql:
    value, target, zone = request.value, request.target, session_zone(request.settings)
    if value.type == t.DATE and isinstance(value.constant, date):
        return request.of(constant(str(value.constant), t.STRING), target)
    if target == t.STRING:
        return iso.write(value if value.type == t.DATE else wall_clock(value, zone))
    wall = wall_clock(value, zone)
    if target == t.DATE:
        return f"CAST({wall} AS DATE)"
    return instant(wall, zone) if target == t.TIMESTAMP else wall


def _to_seconds(request: Cast) -> Sql:
    micros = f"epoch_us({request.value})"
    if request.target not in t.INTEGRALS:
        return request.of(Value(f"({micros} / {SECOND})", t.DOUBLE), request.target)
    seconds = Value(floor_div(micros, SECOND), t.BIGINT)
    return cast(seconds, request.target, request.settings, "ansi" if request.mode == "ansi" else "try")


def _from_seconds(request: Cast) -> Sql:
    value = request.value
    if value.type in t.INTEGRALS:
        return f"make_timestamptz(CAST({value} AS BIGINT) * {SECOND})"
    if isinstance(value.type, DecimalType):
        return f"make_timestamptz(CAST(CAST(trunc({value}, 6) AS DECIMAL(25,6)) * {SECOND} AS BIGINT))"
    micros = f"CAST(trunc(CAST({{0}} AS DOUBLE) * {SECOND}) AS BIGINT)"
    template = f"CASE WHEN isfinite({{0}}) THEN make_timestamptz({micros}) WHEN {{0}} IS NOT NULL THEN "
    return fill(template + request.invalid("{0}") + " END", value)


def _with_interval(request: Cast) -> Sql:
    value, source, target = request.value, request.value.type, request.target
    if target == t.STRING:
        return intervals.write(value)
    if source == t.STRING:
        return _interval_from_text(request)
    if isinstance(source, IntervalType) and isinstance(target, IntervalType):
        if source.is_year_month == target.is_year_month:
            return _narrowed(value, source, target)
    elif isinstance(source, IntervalType) and _is_exact_number(target):
        return _interval_to_number(request, source)
    elif isinstance(target, IntervalType) and _is_exact_number(source):
        return _interval_from_number(request, target)
    raise request.impossible()


def _is_exact_number(data_type: t.DataType) -> bool:
    return t.is_numeric(data_type) and data_type not in t.FLOATS


def _narrowed(value: Value, source: IntervalType, target: IntervalType) -> Value:
    size = intervals.SIZES[target.end]
    if target.end == "second" or size <= intervals.SIZES[source.end]:
        return value
    return intervals.of_amount(f"{intervals.amount(value)} // {size} * {size}", target)


def _interval_to_number(request: Cast, source: IntervalType) -> Value:
    """It counts the last field, and fails on overflow even outside ANSI mode."""
    amount = intervals.amount(request.value)
    if source.end == "second" and isinstance(request.target, DecimalType):
        count = Value(f"(CAST({amount} AS DECIMAL(19,0)) * 0.000001)", DecimalType(26, 6))
    else:
        count = Value(f"({amount} // {intervals.SIZES[source.end]})", t.BIGINT)
    return cast(count, request.target, request.settings, "try" if request.mode == "try" else "ansi")


def _interval_from_number(request: Cast, target: IntervalType) -> str:
    exact = f"DECIMAL(28,{min(decimal_of(request.value.type).scale, 9)})"

    def interval(count: str) -> str:
        amount = f"round(CAST({count} AS {exact}) * {intervals.SIZES[target.end]})"
        sql = intervals.of_amount(amount, target).sql
        return f"try({sql})" if request.mode == "try" else sql

    return let([request.value], interval)


def _interval_from_text(request: Cast) -> Sql:
    text, target = request.value.constant, request.target
    if not isinstance(text, str):
        if target == t.CALENDAR_INTERVAL:
            return let([request.value], read_one_unit)
        raise Unsupported(f"a cast to {target} of text that is no literal", hint="use make_dt_interval")
    if not isinstance(target, IntervalType):
        value = read_calendar(text)
    elif match := re.fullmatch(
        rf"INTERVAL\s+([+-]?)'(.*)'\s+{intervals.qualifier(target)}", text.strip().upper()
    ):
        value = read_fields(match[2], target, negated=match[1] == "-")
    else:
        value = read_fields(text, target)
    if value is None:
        raise Unsupported(f"a cast of '{text}' to {target}")
    return value

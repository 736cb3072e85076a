"""Dates, timestamps and intervals from their fields."""

from sdl.sql.functions.datetimes._clock import DAY, HOUR, MINUTE, SECOND
from sdl.sql.functions.datetimes._intervals import DAY_TIME, YEAR_MONTH, of_amount
from sdl.sql.functions.datetimes._named_zones import from_zone
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import failure, fill, or_else
from sdl.sql.rules.value import Value

_FIELDS = "int, int, int, int, int, decimal(16,6)"
_TIME = "int=0, int=0, decimal(18,6)=0.000000"


def _attempt(call: Call, template: str, fields: list[Value], what: str) -> str:
    """The template fails or is null for invalid fields."""
    if not call.may_fail:
        return fill(f"try({template})", *fields)
    names = [f"{{{index}}}" for index in range(len(fields))]
    fail = failure(f"{', '.join(['{}'] * len(fields))} is not a valid {what}", *names, operands=fields)
    return fill(or_else(f"try({template})", fail, *names), *fields)


def _micros(first: int) -> str:
    """A template over the hours, minutes and seconds that start at that argument."""
    hours, minutes, seconds = (f"{{{first + index}}}" for index in range(3))
    whole = f"CAST({hours} AS BIGINT) * {HOUR} + CAST({minutes} AS BIGINT) * {MINUTE}"
    return f"{whole} + CAST(CAST({seconds} AS DECIMAL(25,6)) * {SECOND} AS BIGINT)"


@rule("make_date", "int, int, int -> date")
def _make_date(call: Call) -> str:
    return _attempt(call, "make_date({0}, {1}, {2})", call.args, "date")


@rule("make_timestamp_ntz try_make_timestamp_ntz", f"{_FIELDS} -> timestamp_ntz")
def _make_wall_clock(call: Call) -> str:
    is_valid = "{3} BETWEEN 0 AND 23 AND {4} BETWEEN 0 AND 59 AND {5} BETWEEN 0 AND 60"
    template = f"CASE WHEN {is_valid} THEN make_date({{0}}, {{1}}, {{2}}) + to_microseconds({_micros(3)}) END"
    return _attempt(call, template, call.args[:6], "timestamp")


@rule(
    "make_timestamp make_timestamp_ltz try_make_timestamp try_make_timestamp_ltz",
    f"{_FIELDS}, string? -> timestamp",
)
def _make_timestamp(call: Call) -> str:
    if call.name == "try_make_timestamp":
        call.shown = f"{call.name}({', '.join(value.name for value in call.args[:6])})"
    zone = call.args[6] if len(call.args) > 6 else call.apply("current_timezone")
    return from_zone(_make_wall_clock(call), zone)


@rule("make_ym_interval", f"int=0, int=0 -> {YEAR_MONTH}")
def _make_year_month(call: Call) -> Value:
    return of_amount(fill("{0} * 12 + {1}", *call.args), YEAR_MONTH)


@rule("make_dt_interval", f"int=0, {_TIME} -> {DAY_TIME}")
def _make_day_time(call: Call) -> Value:
    return of_amount(fill(f"{{0}} * {DAY} + {_micros(1)}", *call.args), DAY_TIME)


@rule("make_interval try_make_interval", f"int=0, int=0, int=0, int=0, {_TIME} -> interval")
def _make_interval(call: Call) -> str:
    template = f"to_months({{0}} * 12 + {{1}}) + to_days({{2}} * 7 + {{3}}) + to_microseconds({_micros(4)})"
    return _attempt(call, template, call.args, "interval")

"""Steps and distances on the calendar."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.functions.datetimes._clock import (
    DAY,
    SECOND,
    instant,
    later,
    local,
    on_wall_clock,
    session_zone,
    wall_clock,
)
from sdl.sql.functions.datetimes._intervals import DAY_TIME, UNITS, YEAR_MONTH, of_amount
from sdl.sql.functions.datetimes.arithmetic import add_interval
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import Sql, fill, let, or_else
from sdl.sql.rules.value import null

_DAYS = "date, exact int|smallint|tinyint|string -> date"
_STEPS = {**UNITS, "quarter": ("month", 3)}
_WEEKDAYS = ("MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY")
_DATE_LEVELS = {
    **dict.fromkeys(("year", "yyyy", "yy"), "year"),
    **dict.fromkeys(("month", "mon", "mm"), "month"),
    **{level: level for level in ("quarter", "week")},
}
_TIME_LEVELS = {"dd": "day", **{level: level for level in UNITS if level not in _DATE_LEVELS}}
_LEVEL_NOTE = "A unit from a column is slower."

define("add_months", "date, int -> date", "CAST({0} + to_months({1}) AS DATE)")
define("last_day", "date -> date", "last_day({0})")
define("datediff date_diff", "date, date -> int", "CAST({0} - {1} AS INTEGER)")


@rule("date_add dateadd", _DAYS, shown="date_add({args})")
@rule("date_sub", _DAYS)
def _add_days(call: Call) -> str:
    start, days = call.args
    if days.type == t.STRING and not (call.ansi or days.is_constant):
        raise SqlError(f"argument 2 of {call.name} must be int, not string")
    return f"({start} {'-' if call.name == 'date_sub' else '+'} {call.cast(days, t.INT, 'ansi')})"


def _step(unit: str) -> tuple[bool, int]:
    """Whether it counts months or microseconds, and how many."""
    if unit.lower() not in _STEPS:
        raise SqlError(f"{unit} is not a unit of time", hint=f"use one of {', '.join(_STEPS).upper()}")
    field, size = _STEPS[unit.lower()]
    return field in ("year", "month"), size


@rule(
    "timestampadd date_add dateadd",
    "keyword, bigint, timestamp|timestamp_ntz -> $2",
    shown="timestampadd({args})",
)
def _add_units(call: Call) -> Sql:
    unit, count, start = call.args
    in_months, size = _step("DAY" if unit.constant == "DAYOFYEAR" else unit.constant)
    if in_months or size >= DAY:
        return add_interval(
            call, start, of_amount(f"{count} * {size}", YEAR_MONTH if in_months else DAY_TIME)
        )
    return later(start, f"{count} * {size}", start.type)


@rule(
    "timestampdiff timediff datediff date_diff",
    "keyword, timestamp, timestamp -> bigint",
    shown="timestampdiff({args})",
)
def _units_between(call: Call) -> str:
    in_months, size = _step(call.args[0].constant)
    walls = [local(value, session_zone(call.settings)) for value in call.args[1:]]
    if not in_months:
        return f"((epoch_us({walls[1]}) - epoch_us({walls[0]})) // {size})"

    def months(start: str, end: str) -> str:
        whole_days = f"CAST((epoch_us({end}) - epoch_us({start})) // {DAY} AS INTEGER)"
        position = "(year({0}) * 12 + month({0})) * 32 + day({0})"
        last = fill(position, f"(CAST({start} AS DATE) + {whole_days})")
        return f"(({last} - {fill(position, start)}) // {32 * size})"

    return let(walls, months)


@rule("months_between", "timestamp, timestamp, boolean=true -> double")
def _months_between(call: Call) -> str:
    zone = session_zone(call.settings)

    def seconds(at: str, wall: str) -> str:
        midnight = instant(f"date_trunc('day', {wall})", zone)
        return f"(day({wall}) * 86400 + (epoch_us({at}) - epoch_us({midnight})) // {SECOND})"

    def months(end: str, start: str) -> str:
        template = (
            "(year({0}) - year({1})) * 12 + month({0}) - month({1}) + CASE WHEN day({0}) = day({1})"
            " OR (day({0}) = day(last_day({0})) AND day({1}) = day(last_day({1}))) THEN 0"
            f" ELSE ({{2}} - {{3}}) / {31 * 86400} END"
        )
        walls = local(end, zone), local(start, zone)
        return fill(template, *walls, seconds(end, walls[0]), seconds(start, walls[1]))

    rounded = "CASE {1} WHEN true THEN floor({0} * 1e8 + 0.5) / 1e8 WHEN false THEN {0} END"
    return fill(rounded, let(call.args[:2], months), call.args[2])


@rule("next_day", "date, string -> date")
def _next_day(call: Call) -> str:
    names = [name[:length] for length in (2, 3, None) for name in _WEEKDAYS]
    ahead = "CAST((list_position({names}, upper({1})) + 6 - isodow({0})) % 7 + 1 AS INTEGER)"
    fail = call.fail("'{}' is not a day of the week", "{1}")
    return fill(or_else("{0} + " + ahead, fail, "{0}", "{1}"), *call.args, names=names)


@rule("trunc", "date, pattern string -> date", note=_LEVEL_NOTE)
def _truncate_date(call: Call) -> Sql:
    level = _DATE_LEVELS.get(str(call.args[1].constant).lower())
    return f"CAST(date_trunc('{level}', {call.args[0]}) AS DATE)" if level else null(t.DATE)


@rule("date_trunc", "pattern string, timestamp -> timestamp", note=_LEVEL_NOTE)
def _truncate_timestamp(call: Call) -> Sql:
    level, value, zone = str(call.args[0].constant).lower(), call.args[1], session_zone(call.settings)
    if level in _DATE_LEVELS:
        wall = wall_clock(call.written[1] if call.written[1].type == t.DATE else value, zone)
        return instant(f"date_trunc('{_DATE_LEVELS[level]}', {wall})", zone)
    if level not in _TIME_LEVELS:
        return null(t.TIMESTAMP)
    zone = 0 if level.endswith("second") else zone
    return on_wall_clock(value, zone, lambda wall: f"date_trunc('{_TIME_LEVELS[level]}', {wall})")

"""How intervals are held and written.

An interval of years and months is a DuckDB INTERVAL of months, and one of days to seconds has whole days
and the microseconds that are left. Its `amount` counts months or microseconds. `Value.constant` is `Parts`.
"""

from typing import NamedTuple

from sdl.sql.functions.datetimes._clock import DAY, HOUR, MINUTE, SECOND
from sdl.sql.rules.templates import Sql, fill, let
from sdl.sql.rules.value import Value
from sdl.sql.types import DataType, IntervalType

YEAR_MONTH = IntervalType("year", "month")
DAY_TIME = IntervalType("day", "second")
SIZES = {"year": 12, "month": 1, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
"""Of each field, in months or microseconds."""
UNITS = {
    **{field: (field, size) for field, size in SIZES.items()},
    "week": ("day", 7 * DAY),
    "millisecond": ("second", 1000),
    "microsecond": ("second", 1),
}
"""The field that each counts towards, and its size."""
SEPARATORS = {"month": "-", "hour": " ", "minute": ":", "second": ":"}
"""What is written ahead of a field that is not the first."""


class Parts(NamedTuple):
    months: int
    days: int
    micros: int

    @property
    def amount(self) -> int:
        return self.months + self.days * DAY + self.micros


def is_year_month(data_type: DataType) -> bool:
    return isinstance(data_type, IntervalType) and data_type.is_year_month


def with_all_fields(kind: DataType) -> IntervalType:
    return YEAR_MONTH if is_year_month(kind) else DAY_TIME


def fields_of(kind: IntervalType) -> list[str]:
    names = list(SIZES)
    return names[names.index(kind.start) : names.index(kind.end) + 1]


def time_of(interval: str) -> str:
    """The microseconds that an interval holds beside its months and days. It is repeated."""
    return f"(hour({interval}) * {HOUR} + minute({interval}) * {MINUTE} + microsecond({interval}))"


def amount(interval: Value) -> str:
    """A BIGINT."""
    if isinstance(parts := interval.constant, Parts):
        return f"CAST({parts.amount} AS BIGINT)"
    return fill("year({0}) * 12 + month({0})" if is_year_month(interval.type) else "epoch_us({0})", interval)


def of_amount(number: Sql, kind: DataType) -> Value:
    if is_year_month(kind):
        return Value(f"to_months(CAST({number} AS INTEGER))", kind)
    template = f"to_days(CAST({{0}} // {DAY} AS INTEGER)) + to_microseconds({{0}} % {DAY})"
    return Value(fill(template, f"CAST({number} AS BIGINT)"), kind)


def known(number: int, kind: IntervalType) -> Value:
    days = abs(number) // DAY * (-1 if number < 0 else 1)
    parts = Parts(number, 0, 0) if kind.is_year_month else Parts(0, days, number - days * DAY)
    text, rest = "-" if number < 0 else "", abs(number)
    for field in fields_of(kind):
        count, rest = divmod(rest, SIZES[field])
        text += f"{'' if field == kind.start else SEPARATORS[field]}{count:0{_width(field)}}"
    text += f".{rest:06}".rstrip("0").rstrip(".") if kind.end == "second" else ""
    return of_parts(parts, kind).named(f"INTERVAL '{text}' {qualifier(kind)}")


def of_parts(parts: Parts, kind: DataType) -> Value:
    sql = "INTERVAL '{} months {} days {} microseconds'".format(*parts)
    return Value(f"({sql})", kind, constant=parts)


def negated(interval: Value) -> Value:
    if isinstance(parts := interval.constant, Parts):
        return of_parts(Parts(*(-part for part in parts)), interval.type)
    return Value(f"(- {interval})", interval.type)


def _width(field: str) -> int:
    return 2 if field in ("hour", "minute", "second") else 1


def qualifier(kind: IntervalType) -> str:
    return str(kind).removeprefix("interval ").upper()


def write(interval: Value) -> str:
    kind = interval.type
    if not isinstance(kind, IntervalType):
        return let([interval], _write_calendar)

    def text(number: str) -> str:
        pieces, rest = [f"'INTERVAL ''' || CASE WHEN {number} < 0 THEN '-' ELSE '' END"], number
        for field in fields_of(kind):
            separator = "" if field == kind.start else SEPARATORS[field]
            pieces.append(f"printf('{separator}%0{_width(field)}d', abs({rest} // {SIZES[field]}))")
            rest = f"{number} % {SIZES[field]}"
        pieces += [_fraction(number)] if kind.end == "second" else []
        return f"({' || '.join(pieces)} || ''' {qualifier(kind)}')"

    return let([amount(interval)], text)


def _fraction(micros: str) -> str:
    return f"rtrim(rtrim(printf('.%06d', abs({micros} % {SECOND})), '0'), '.')"


def _write_calendar(interval: str) -> str:
    units = [f"nullif({unit}({interval}), 0) || ' {unit}s'" for unit in list(SIZES)[:-1]]
    micros = f"microsecond({interval})"
    seconds = f"CASE WHEN {micros} < 0 THEN '-' WHEN {micros} > 0 THEN '' END || abs({micros}) // {SECOND}"
    joined = f"concat_ws(' ', {', '.join(units)}, {seconds} || {_fraction(micros)} || ' seconds')"
    return f"CASE WHEN {interval} IS NOT NULL THEN coalesce(nullif({joined}, ''), '0 seconds') END"

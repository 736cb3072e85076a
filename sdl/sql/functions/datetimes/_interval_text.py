"""Reads intervals from text. Invalid text gives None."""

import re
from decimal import Decimal

from sdl.sql import types as t
from sdl.sql.functions.datetimes._clock import DAY, SECOND
from sdl.sql.functions.datetimes._intervals import SEPARATORS, SIZES, UNITS, Parts, fields_of, known, of_parts
from sdl.sql.rules.literals import fits
from sdl.sql.rules.templates import refusal
from sdl.sql.rules.value import Value
from sdl.sql.types import IntervalType

_LIMITS = {"month": 12, "hour": 24, "minute": 60, "second": 60}
_SECONDS = r"\d{1,19}(?:\.\d{0,9})?|\.\d{1,9}"
_TERM = rf"([+-]?)\s*({_SECONDS})\s+({'|'.join(UNITS)})s?(?:\s+|$)"


def _terms(text: str) -> list[tuple[str, int]] | None:
    """The fields and amounts of `1 day -2 hours`."""
    text = re.sub(r"^interval\s+", "", text.strip().lower())
    terms = re.findall(_TERM, text, re.ASCII)
    if not terms or re.sub(_TERM, "", text, flags=re.ASCII):
        return None
    if any("." in number and unit != "second" for _, number, unit in terms):
        return None
    return [(UNITS[unit][0], int(Decimal(sign + number) * UNITS[unit][1])) for sign, number, unit in terms]


def read_units(text: str) -> Value | None:
    terms = _terms(text)
    if not terms:
        return None
    fields = [field for field in SIZES if field in dict(terms)]
    kind = IntervalType(fields[0], fields[-1])
    if kind.is_year_month and kind.end not in ("year", "month"):
        return None
    return _checked(sum(number for _, number in terms), kind)


def read_calendar(text: str) -> Value | None:
    terms = _terms(text)
    if not terms:
        return None
    months, days, micros = (
        sum(number for field, number in terms if field in fields)
        for fields in (("year", "month"), ("day",), ("hour", "minute", "second"))
    )
    if not (fits(months, t.INT) and fits(days // DAY, t.INT) and fits(micros, t.BIGINT)):
        return None
    return of_parts(Parts(months, days // DAY, micros), t.CALENDAR_INTERVAL)


def read_one_unit(text: str) -> str:
    """SQL for a calendar interval such as `3 days`, where the text is only known as the query runs."""
    regex = rf"(?i) *(interval +)?-?\d{{1,8}} +({'|'.join(UNITS)})s? *"
    read = f"CAST(replace(lower({text}), 'interval', '') AS INTERVAL)"
    other = f"WHEN {text} IS NOT NULL THEN {refusal('casting {} to an interval', text)}"
    return f"CASE WHEN regexp_full_match({text}, '{regex}') THEN {read} {other} END"


def read_fields(text: str, kind: IntervalType, negated: bool = False) -> Value | None:
    """Text such as `1 02:30` for DAY TO MINUTE."""
    fields = fields_of(kind)
    pattern = r"([+-]?)(\d{1,19})" + "".join(rf"{SEPARATORS[field]}(\d\d?)" for field in fields[1:])
    pattern += r"(\.\d{1,9})?" if kind.end == "second" else "()"
    match = re.fullmatch(pattern, text.strip(), re.ASCII)
    if not match:
        return None
    sign, *counts, fraction = match.groups()
    by_field = dict(zip(fields, map(int, counts), strict=True))
    if any(by_field[field] >= _LIMITS[field] for field in fields[1:]):
        return None
    total = sum(count * SIZES[field] for field, count in by_field.items()) + int(
        Decimal(fraction or 0) * SECOND
    )
    return _checked(-total if (sign == "-") != negated else total, kind)


def _checked(number: int, kind: IntervalType) -> Value | None:
    return known(number, kind) if fits(number, t.INT if kind.is_year_month else t.BIGINT) else None

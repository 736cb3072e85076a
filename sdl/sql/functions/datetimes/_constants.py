"""Dates and timestamps that are known before the query runs.

Their `Value.constant` is a `date`, an aware `datetime` for a timestamp, or a naive one for timestamp_ntz.
"""

import re
from datetime import UTC, date, datetime, time, timedelta

from sdl.sql import types as t
from sdl.sql.functions.datetimes._clock import session_zone
from sdl.sql.functions.datetimes._iso_text import DATE_TEXT, TIME_ALONE, TIMESTAMP_TEXT
from sdl.sql.rules.value import Value
from sdl.sql.settings import Settings
from sdl.sql.zones import find_zone, tzinfo_of

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}


def now(settings: Settings) -> datetime:
    assert settings.now, "a translation fixes the time"
    return settings.now.astimezone(tzinfo_of(session_zone(settings)))


def moment(when: datetime, kind: t.DataType, settings: Settings) -> Value:
    """`when` is aware. A date or timestamp_ntz takes its wall-clock time."""
    if kind == t.DATE:
        sql = f"DATE '{when.date()}'"
        return Value(sql, kind, sql, when.date())
    if kind == t.TIMESTAMP_NTZ:
        return Value(
            f"TIMESTAMP '{_text(when)}'", kind, f"TIMESTAMP_NTZ '{_text(when)}'", when.replace(tzinfo=None)
        )
    micros = (when - _EPOCH) // timedelta(microseconds=1)
    # Python has no year 10000, which the last hours of 9999 reach in UTC.
    is_edge = when.year in (date.min.year, date.max.year)
    shown = when if is_edge else when.astimezone(UTC).astimezone(tzinfo_of(session_zone(settings)))
    return Value(f"make_timestamptz({micros})", kind, f"TIMESTAMP '{_text(shown)}'", when)


def _text(when: datetime) -> str:
    return when.replace(tzinfo=None).isoformat(" ", "microseconds").rstrip("0").rstrip(".")


def read_moment(text: str, kind: t.DataType, settings: Settings) -> Value | None:
    """None if the text is invalid, or lies outside Python's years 1 to 9999."""
    try:
        when = _special(text.strip().lower(), settings) or _written(text, kind, settings)
        return moment(when, kind, settings) if when else None
    except (ValueError, OverflowError):
        return None


def _special(word: str, settings: Settings) -> datetime | None:
    if word == "epoch":
        return _EPOCH
    if word in _DAYS_FROM_TODAY:
        today = now(settings)
        return datetime.combine(today.date() + timedelta(_DAYS_FROM_TODAY[word]), time(), today.tzinfo)
    return now(settings) if word == "now" else None


def _written(text: str, kind: t.DataType, settings: Settings) -> datetime | None:
    if kind == t.TIMESTAMP:
        text = re.sub(TIME_ALONE, rf"{now(settings).date()} \1", text)
    match = re.match(DATE_TEXT if kind == t.DATE else TIMESTAMP_TEXT, text, re.ASCII)
    if not match:
        return None
    year, month, day, hour, minute, second, fraction, name = (*match.groups(""), *[""] * 5)[:8]
    zone = find_zone(name) if name else session_zone(settings)
    if zone is None:
        return None
    clock = time(int(hour or 0), int(minute or 0), int(second or 0), int(fraction.ljust(6, "0")[:6]))
    return datetime.combine(date(int(year), int(month or 1), int(day or 1)), clock, tzinfo_of(zone))

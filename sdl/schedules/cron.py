"""Cron expressions in the Unix and the Quartz dialect. No library takes the second whole."""

from __future__ import annotations

import re
from calendar import monthrange
from collections.abc import Callable, Iterator
from datetime import date, time
from typing import NamedTuple, Self

from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.errors import SdlError

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FORMS = "write minute hour day month weekday or, as in Quartz, second minute hour day month weekday [year]"
_CALENDAR_CYCLE_YEARS = 40
"""Every day of the year falls on every weekday within this time."""

_DayTest = Callable[[date], bool]


class _Field(NamedTuple):
    name: str
    first: int
    last: int
    names: tuple[str, ...] = ()

    def number(self, word: str, place: Text) -> int:
        if word in self.names:
            return self.first + self.names.index(word)
        if not re.fullmatch("[0-9]{1,4}", word) or not self.first <= int(word) <= self.last:
            named = f", or {self.names[0]} to {self.names[-1]}" if self.names else ""
            raise SdlError(
                f'"{word}" is no {self.name}', place.span, f"write {self.first} to {self.last}{named}"
            )
        return int(word)

    def values(self, text: Text) -> list[int]:
        return sorted({value for part in text.split(",") for value in self._part(part, text)})

    def _part(self, part: str, place: Text) -> list[int]:
        span, slash, step = part.partition("/")
        start, dash, end = span.partition("-")
        if span == "*" or (slash and not span):
            first, last = self.first, self.last
        else:
            first = self.number(start, place)
            last = self.number(end, place) if dash else self.last if slash else first
        size = self.last - self.first + 1
        if slash and not (re.fullmatch("[0-9]{1,4}", step) and 0 < int(step) <= size):
            hint = f"a step is 1 to {size}; for other distances, use an interval"
            raise SdlError(f'"{step}" is no step of the {self.name}', place.span, hint)
        if first <= last:
            values = list(range(first, last + 1))
        elif self is _YEAR:
            raise SdlError(f"the years {span} run backwards", place.span)
        else:  # As in FRI-MON. Unix has two numbers for Sunday.
            values = [*range(first, self.last + (self is not _UNIX_WEEKDAY)), *range(self.first, last + 1)]
        return values[:: int(step or 1)]


_SECOND, _MINUTE, _HOUR = _Field("second", 0, 59), _Field("minute", 0, 59), _Field("hour", 0, 23)
_DAY, _MONTH, _YEAR = (
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, _MONTHS),
    _Field("year", 1970, 2199),
)
_UNIX_WEEKDAY, _QUARTZ_WEEKDAY = _Field("weekday", 0, 7, _WEEKDAYS), _Field("weekday", 1, 7, _WEEKDAYS)


def _last_day(day: date) -> int:
    return monthrange(day.year, day.month)[1]


def _nearest_workday(day: date, wanted: int) -> int | None:
    """Within the month of `day`."""
    last = _last_day(day)
    if not 1 <= wanted <= last:
        return None
    weekday = day.replace(day=wanted).isoweekday()
    if weekday == 6:
        return wanted - 1 if wanted > 1 else wanted + 2
    if weekday == 7:
        return wanted + 1 if wanted < last else wanted - 2
    return wanted


def _day_test(part: str, place: Text) -> _DayTest:
    special = re.fullmatch(r"L(?:-([12]?[0-9]|30))?(W?)|([0-9]+)(W)", part)
    if not special:
        days = _DAY.values(Text(part, place.span))
        return lambda day: day.day in days
    fixed = _DAY.number(special[3], place) if special[3] else None

    def test(day: date) -> bool:
        wanted = fixed or _last_day(day) - int(special[1] or 0)
        return day.day == (_nearest_workday(day, wanted) if part.endswith("W") else wanted)

    return test


def _weekday_test(part: str, place: Text, field: _Field) -> _DayTest:
    special = re.fullmatch(r"(\w+?)(?:L|#(.*))", part)
    if special and special[2] not in (None, *"12345"):
        raise SdlError(f'"{part}" names no week of the month', place.span, "write #1 to #5")
    numbers = (
        [field.number(special[1], place)]
        if special
        else field.values(Text("SAT" if part == "L" else part, place.span))
    )
    from_sunday = {(number - field.first) % 7 for number in numbers}

    def is_in_week(day: date) -> bool:
        if special is None:
            return True
        return (day.day + 6) // 7 == int(special[2]) if special[2] else day.day + 7 > _last_day(day)

    return lambda day: day.isoweekday() % 7 in from_sunday and is_in_week(day)


class Cron(Parsed):
    """The wall-clock times that an expression names."""

    def __init__(self, text: Text) -> None:
        self.text = text
        if macro := _MACROS.get(text.strip().lower()):
            text = Text(macro, text.span)
        fields = [Text(word[0].upper(), text.locate(*word.span())) for word in re.finditer(r"\S+", text)]
        if len(fields) not in (5, 6, 7):
            raise SdlError(
                f"a cron expression has 5, 6 or 7 fields, but this has {len(fields)}", text.span, _FORMS
            )
        is_unix = len(fields) == 5
        second, minute, hour, day, month, weekday, *year = [Text("0"), *fields] if is_unix else fields
        self._seconds, self._minutes, self._hours = (
            _SECOND.values(second),
            _MINUTE.values(minute),
            _HOUR.values(hour),
        )
        self._months = _MONTH.values(month)
        self._years = _YEAR.values(year[0]) if year and year != ["*"] else None
        if not is_unix:
            _check_quartz_days(day, weekday)
        # Unix cron takes a day that either field names, unless one of them starts with a star.
        self._combine = any if is_unix and day[0] not in "*?" and weekday[0] not in "*?" else all
        weekdays = _UNIX_WEEKDAY if is_unix else _QUARTZ_WEEKDAY
        self._day_tests = [
            [_day_test("*" if part == "?" else part, day) for part in day.split(",")],
            [_weekday_test("*" if part == "?" else part, weekday, weekdays) for part in weekday.split(",")],
        ]
        self.is_hourly = hour.startswith("*") or len(self._hours) == 24
        """Whether it follows the time that passes, and not the clock on the wall."""
        if next(self.days(date(_YEAR.first, 1, 1)), None) is None:
            raise SdlError("no day fits this expression", day.span, "for the last day of a month, write L")

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        return cls(text)

    def days(self, first: date) -> Iterator[date]:
        for year in self._years or range(first.year, first.year + _CALENDAR_CYCLE_YEARS + 1):
            for month in self._months:
                if (year, month) >= (first.year, first.month):
                    days = (date(year, month, number + 1) for number in range(monthrange(year, month)[1]))
                    yield from (day for day in days if day >= first and self._names(day))

    def _names(self, day: date) -> bool:
        return self._combine(any(test(day) for test in tests) for tests in self._day_tests)

    def times(self, first: time = time.min) -> Iterator[time]:
        for hour in (hour for hour in self._hours if hour >= first.hour):
            for minute in (
                minute for minute in self._minutes if (hour, minute) >= (first.hour, first.minute)
            ):
                yield from (at for second in self._seconds if (at := time(hour, minute, second)) >= first)


def _check_quartz_days(day: Text, weekday: Text) -> None:
    if day not in ("*", "?") and weekday not in ("*", "?"):
        raise SdlError(
            "Quartz takes a day of the month or a weekday, not both", weekday.span, "write ? for one"
        )
    if day != "?" and re.search(r"(?<![#/0-9])[0-9]", weekday):
        hint = (
            "write names such as MON-FRI; or write ? for the day of the month, and 1 for Sunday, as in Quartz"
        )
        raise SdlError("with six fields, 1 is Sunday in Quartz but Monday elsewhere", weekday.span, hint)

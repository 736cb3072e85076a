"""A schedule and a blackout window, as the config writes them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from typing import ClassVar, Self

from sdl.config.duration import Duration
from sdl.config.model import ConfigObject, Parsed, Text
from sdl.config.user_code import UserCode
from sdl.errors import SdlError, did_you_mean
from sdl.schedules.clock import next_firing
from sdl.schedules.cron import Cron

_SHORTEST, _LONGEST = timedelta(seconds=1), timedelta(days=3660)


class TimeZone(Parsed):
    def __init__(self, name: Text) -> None:
        from zoneinfo import ZoneInfo, available_timezones

        self.name = name
        try:
            self.zone = ZoneInfo(str(name))
        except (KeyError, ValueError, OSError):
            hint = did_you_mean(name, available_timezones()) or "write a name such as Europe/Zurich"
            raise SdlError(f'unknown time zone "{name}"', name.span, hint) from None

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        return cls(text)


def _zone(named: TimeZone | None) -> tzinfo:
    return named.zone if named else UTC


class Interval(Duration):
    """A duration, which may be written as ISO 8601's endless repetition, `R/PT1H`."""

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        if re.match("R[0-9]+/|R/.*/", text):
            raise SdlError("a repetition with a count or a start is not supported", text.span, "write R/PT1H")
        length = Duration.parse(Text(text.removeprefix("R/"), text.span), user_code).length
        if not _SHORTEST <= length <= _LONGEST:
            raise SdlError("an interval is at least a second, and at most ten years", text.span)
        return cls(text, length)


class Schedule(ConfigObject, frozen=True, kw_only=True):
    """When a job is due."""

    needs_one_of: ClassVar[tuple[str, ...]] = ("cron", "interval")

    cron: Cron | None = None
    """Five fields as in Unix, or six or seven as in Quartz."""
    interval: Interval | None = None
    """From one due time to the next, such as `15 minutes`."""
    time_zone: TimeZone | None = None
    """Of `cron`. Default: UTC."""

    def problems(self) -> Iterator[SdlError]:
        if self.cron and self.interval:
            yield SdlError("a schedule has a cron or an interval, not both", self.span_of("interval"))

    @property
    def text(self) -> str:
        """For people. Two schedules with the same text are the same."""
        if self.interval:
            return f"every {self.interval.text}"
        return f"{self.cron and self.cron.text} in {self.time_zone.name if self.time_zone else 'UTC'}"

    def next_due(self, now: datetime, last_due: datetime | None = None) -> datetime | None:
        """The first after `now`. An interval counts from `last_due`, so that it does not drift."""
        if self.interval:
            start, length = last_due or now, self.interval.length
            return start + length * max(1, (now - start) // length + 1)
        assert self.cron
        return next_firing(self.cron, _zone(self.time_zone), max(now, last_due or now))


class Blackout(ConfigObject, frozen=True, kw_only=True):
    """A window in which no job starts. Those that are due wait for its end."""

    cron: Cron
    """When it opens."""
    duration: Interval
    """How long it stays open."""
    time_zone: TimeZone | None = None
    """Of `cron`. Default: UTC."""

    def end(self, now: datetime) -> datetime | None:
        """None unless the window is open."""
        opened = next_firing(self.cron, _zone(self.time_zone), now - self.duration.length)
        return opened + self.duration.length if opened and opened <= now else None


def blackout_end(blackouts: Iterable[Blackout], now: datetime) -> datetime | None:
    return max(filter(None, (blackout.end(now) for blackout in blackouts)), default=None)

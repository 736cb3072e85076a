"""Time zones, by the names that Spark takes."""

import re
from datetime import timedelta, timezone, tzinfo
from functools import cache

from sdl.errors import did_you_mean
from sdl.source import Span
from sdl.sql.errors import SqlError

Zone = int | str
"""A fixed offset in seconds east of UTC, or the name of a region."""

OFFSET = r"(?:UTC|GMT|UT)?([+-])(\d\d|\d\b)(?::([0-5]\d|\d$)(?::([0-5]\d))?|([0-5]\d)([0-5]\d)?)?"
MAX_OFFSET = 18 * 3600
UTC_NAMES = ("UTC", "Z", "GMT", "UT", "Etc/UTC", "Etc/GMT")

_SHORT_NAMES = """
    ACT Australia/Darwin  AET Australia/Sydney  AGT America/Argentina/Buenos_Aires  ART Africa/Cairo
    AST America/Anchorage  BET America/Sao_Paulo  BST Asia/Dhaka  CAT Africa/Harare  CNT America/St_Johns
    CST America/Chicago  CTT Asia/Shanghai  EAT Africa/Addis_Ababa  ECT Europe/Paris  EST -05:00  HST -10:00
    IET America/Indiana/Indianapolis  IST Asia/Kolkata  JST Asia/Tokyo  MIT Pacific/Apia  MST -07:00
    NET Asia/Yerevan  NST Pacific/Auckland  PLT Asia/Karachi  PNT America/Phoenix  PRT America/Puerto_Rico
    PST America/Los_Angeles  SST Pacific/Guadalcanal  VST Asia/Ho_Chi_Minh
"""
SHORT_NAMES: dict[str, str] = dict(re.findall(r"(\S+) (\S+)", _SHORT_NAMES))
"""Java's old abbreviations."""


def check_time_zone(name: str, span: Span | None = None) -> None:
    zone_named(name, span)


def zone_named(name: str, span: Span | None = None) -> Zone:
    zone = find_zone(name)
    if zone is None:
        hint = did_you_mean(name, _regions()) or 'name a region, such as "Europe/Zurich", or an offset'
        raise SqlError(f'unknown time zone "{name}"', span, hint)
    return zone


def find_zone(name: str) -> Zone | None:
    name = SHORT_NAMES.get(name, name)
    if name in UTC_NAMES:
        return 0
    if match := re.fullmatch(OFFSET, name, re.ASCII):
        sign, hours, *rest = match.groups()
        minutes, seconds = rest[0] or rest[2] or 0, rest[1] or rest[3] or 0
        offset = int(hours) * 3600 + int(minutes) * 60 + int(seconds)
        return None if offset > MAX_OFFSET else -offset if sign == "-" else offset
    return name if name in _regions() else None


def tzinfo_of(zone: Zone) -> tzinfo:
    if isinstance(zone, int):
        return timezone(timedelta(seconds=zone))
    from zoneinfo import ZoneInfo

    return ZoneInfo(zone)


@cache
def _regions() -> frozenset[str]:
    from importlib.resources import files

    # The package's own list, as a system's folder also holds files that are no zones.
    return frozenset((files("tzdata") / "zones").read_text(encoding="utf-8").split()) - {"Factory", "ROC"}

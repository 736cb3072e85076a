"""Time zones whose names come from the data.

An unknown name gives null, but an unknown place in a known area fails: TRY does not catch ICU's error.
"""

from collections.abc import Callable

from sdl.sql import types as t
from sdl.sql.functions.datetimes._clock import SECOND, instant, instant_in_region, later, local
from sdl.sql.rules.templates import Sql, failure, let
from sdl.sql.rules.value import Value
from sdl.sql.zones import MAX_OFFSET, OFFSET, SHORT_NAMES, UTC_NAMES, zone_named

# ICU knows Java's names, but also takes them in any letter case, and knows more abbreviations.
_AREAS = "A(frica|merica|ntarctica|sia|tlantic|ustralia)|Brazil|Canada|Etc|Europe|Indian|Mexico|Pacific|US"
_OTHERS = """
    CET EET MET WET EST5EDT CST6CDT MST7MDT PST8PDT Arctic/Longyearbyen Chile/Continental Chile/EasterIsland
    Cuba Egypt Eire GB GB-Eire GMT0 Greenwich Hongkong Iceland Iran Israel Jamaica Japan Kwajalein Libya NZ
    NZ-CHAT Navajo PRC Poland Portugal ROK Singapore Turkey UCT Universal W-SU Zulu
"""
_REGION = "|".join([rf"({_AREAS})(/[A-Z][\w+-]+)+", *_OTHERS.split(), *SHORT_NAMES])


def to_zone(at: Sql, zone: Value) -> str:
    """The wall-clock time of an instant."""
    if isinstance(zone.constant, str):
        return local(at, zone_named(zone.constant))
    return _for_each_row(_local_in_named, at, zone)


def from_zone(wall: Sql, zone: Value) -> str:
    """The instant of a wall-clock time."""
    if isinstance(zone.constant, str):
        return instant(wall, zone_named(zone.constant))
    return _for_each_row(instant_in_named, wall, zone)


def _for_each_row(move: Callable[[str, str], str], time: Sql, zone: Value) -> str:
    def moved(at: str, name: str) -> str:
        unknown = failure("unknown time zone '{}'", name)
        is_given = f"{at} IS NOT NULL AND {name} IS NOT NULL"
        return f"CASE WHEN {is_given} THEN coalesce({move(at, name)}, {unknown}) END"

    return let([time, zone], moved)


def offset_micros(name: str) -> str:
    """Null unless the name is a fixed offset."""
    parts = f"regexp_extract({name}, '^{OFFSET}$', ['sign', 'h', 'm', 's', 'mm', 'ss'])"
    seconds = (
        "(TRY_CAST({0}['h'] AS BIGINT) * 3600 + CAST('0' || {0}['m'] || {0}['mm'] AS BIGINT) * 60"
        " + CAST('0' || {0}['s'] || {0}['ss'] AS BIGINT)) * TRY_CAST({0}['sign'] || '1' AS BIGINT)"
    )
    signed = let([parts], seconds.format)
    offset = let([signed], lambda n: f"CASE WHEN abs({n}) <= {MAX_OFFSET} THEN {n} * {SECOND} END")
    return f"CASE WHEN {name} IN {UTC_NAMES} THEN 0 ELSE {offset} END"


def instant_in_named(wall: str, name: str) -> str:
    """Both arguments are repeated, so they should be names."""
    fixed = later(wall, f"-{offset_micros(name)}")
    return _by_kind(name, instant_in_region(wall, name), fixed)


def _local_in_named(at: str, name: str) -> str:
    return _by_kind(name, f"timezone({name}, {at})", later(at, offset_micros(name), t.TIMESTAMP_NTZ))


def _by_kind(name: str, in_region: str, at_offset: str) -> str:
    return f"CASE WHEN regexp_full_match({name}, '{_REGION}') THEN {in_region} ELSE {at_offset} END"

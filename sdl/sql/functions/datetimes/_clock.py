"""SQL that moves between instants (TIMESTAMPTZ) and wall-clock times (TIMESTAMP).

DuckDB's own casts and functions on TIMESTAMPTZ go through ICU, which is slow, so they are avoided.
"""

from collections.abc import Callable

from sdl.sql import types as t
from sdl.sql.duckdb_names import quote_text
from sdl.sql.rules.templates import Sql, let
from sdl.sql.rules.value import Value
from sdl.sql.settings import Settings
from sdl.sql.zones import Zone, zone_named

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def session_zone(settings: Settings) -> Zone:
    return zone_named(settings.time_zone)


def floor_div(number: Sql, divisor: int) -> str:
    return let([number], lambda n: f"({n} // {divisor} - CAST({n} % {divisor} < 0 AS INTEGER))")


def of_micros(micros: str, kind: t.DataType) -> str:
    """A timestamp of that kind, so many microseconds after the start of 1970."""
    return f"{'make_timestamptz' if kind == t.TIMESTAMP else 'make_timestamp'}({micros})"


def later(timestamp: Sql, micros: Sql | int, kind: t.DataType = t.TIMESTAMP) -> str:
    """A timestamp of that kind, so many microseconds after one of either kind."""
    return of_micros(f"epoch_us({timestamp}){f' + {micros}' if micros else ''}", kind)


def local(instant: Sql, zone: Zone) -> str:
    if isinstance(zone, int):
        return later(instant, zone * SECOND, t.TIMESTAMP_NTZ)
    return f"timezone({quote_text(zone)}, {instant})"


def instant(wall: Sql, zone: Zone) -> str:
    if isinstance(zone, int):
        return later(wall, -zone * SECOND)
    return instant_in_region(wall, quote_text(zone))


def instant_in_region(wall: Sql, region: str) -> str:
    """A time that occurs twice is the first of them in Spark and the second in ICU."""

    def first(time: str) -> str:
        by_old_offset = later(f"timezone({region}, {time} - INTERVAL 1 DAY)", DAY)
        template = "CASE WHEN timezone({0}, {2}) = {1} THEN {2} ELSE timezone({0}, {1}) END"
        return let([by_old_offset], lambda guess: template.format(region, time, guess))

    return let([wall], first)


def wall_clock(value: Value, zone: Zone) -> str:
    """Of a date or a timestamp of either kind."""
    if value.type == t.DATE:
        return f"CAST({value} AS TIMESTAMP)"
    return local(value, zone) if value.type == t.TIMESTAMP else value.sql


def on_wall_clock(value: Value, zone: Zone, change: Callable[[str], str]) -> str:
    """Changes a timestamp's wall-clock time. Like Java, it keeps its offset where that is still valid."""
    if value.type == t.TIMESTAMP_NTZ:
        return change(value.sql)
    if isinstance(zone, int):
        return instant(change(local(value, zone)), zone)

    def moved(start: str, old: str, new: str) -> str:
        kept = later(start, f"(epoch_us({new}) - epoch_us({old}))")
        return f"CASE WHEN {local(kept, zone)} = {new} THEN {kept} ELSE {instant(new, zone)} END"

    def changed(start: str) -> str:
        return let([local(start, zone), change(local(start, zone))], lambda old, new: moved(start, old, new))

    return let([value], changed)

"""From text and to text, in Java's patterns."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.functions.datetimes._clock import SECOND, floor_div, later, local, session_zone, wall_clock
from sdl.sql.functions.datetimes._constants import moment, now
from sdl.sql.functions.datetimes._formatting import format_instant, format_wall_clock, shows_time
from sdl.sql.functions.datetimes._parsing import parse
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import Sql, failure, let, or_else
from sdl.sql.rules.value import Value, null

_SOURCE = "string|date|timestamp|timestamp_ntz"
_PATTERN = "pattern string='yyyy-MM-dd HH:mm:ss'"
_NOTE = "Eras and most names of time zones are refused. A pattern from a column is slower."
_TARGETS = {"to_date": t.DATE, "to_timestamp_ntz": t.TIMESTAMP_NTZ}


@rule("to_date try_to_date", f"{_SOURCE}, pattern string? -> date", note=_NOTE)
@rule(
    "to_timestamp try_to_timestamp to_timestamp_ltz",
    f"{_SOURCE}|numeric, pattern string? -> timestamp",
    note=_NOTE,
)
@rule("to_timestamp_ntz", f"{_SOURCE}, pattern string? -> timestamp_ntz", note=_NOTE)
def _to_datetime(call: Call) -> Value:
    target = _TARGETS.get(call.name.removeprefix("try_"), t.TIMESTAMP)
    if len(call.args) == 1:
        return call.cast(call.args[0], target, "ansi" if call.may_fail else "legacy")
    return _read(call, target)


def _read(call: Call, target: t.DataType) -> Value:
    value, pattern = call.args
    if value.type in t.DATETIMES:
        # Spark ignores the pattern, and takes a wall-clock time for one in UTC, and the reverse.
        at = Value(later(call.cast(value, t.TIMESTAMP) if value.type == t.DATE else value, 0), t.TIMESTAMP)
        return Value(local(at, 0), target) if target == t.TIMESTAMP_NTZ else call.cast(at, target)
    if t.is_numeric(call.written[0].type) and target != t.DATE:
        raise SqlError(f"{call.name} reads a string with a pattern, not a number", hint="add a CAST")
    if pattern.constant is None:
        return null(target)

    def read(text: str) -> str:
        result = parse(text, pattern.constant, target, session_zone(call.settings))
        message = "'{}' does not fit the pattern '{}'; try_to_timestamp gives null for such values"
        return or_else(result, failure(message, text, pattern), text) if call.may_fail else result

    return Value(let([call.cast(value, t.STRING)], read), target)


@rule("unix_timestamp", "-> bigint", shown="unix_timestamp(current_timestamp(), yyyy-MM-dd HH:mm:ss)")
def _unix_now(call: Call) -> str:
    return floor_div(f"epoch_us({moment(now(call.settings), t.TIMESTAMP, call.settings)})", SECOND)


@rule("unix_timestamp to_unix_timestamp", f"{_SOURCE}, {_PATTERN} -> bigint", note=_NOTE)
def _unix_timestamp(call: Call) -> str:
    return f"(epoch_us({_read(call, t.TIMESTAMP)}) // {SECOND})"


@rule("date_format", "timestamp, pattern string -> string", note=_NOTE)
def _date_format(call: Call) -> Sql:
    written, pattern, zone = call.written[0], call.args[1].constant, call.settings.time_zone
    if pattern is None:
        return null(t.STRING)
    if written.type in (t.DATE, t.TIMESTAMP_NTZ) and not shows_time(pattern):
        return format_wall_clock(wall_clock(written, 0), pattern, zone)
    return format_instant(call.args[0], pattern, zone)


@rule("from_unixtime", f"bigint, {_PATTERN} -> string", note=_NOTE)
def _from_unixtime(call: Call) -> Value:
    return call.apply("date_format", call.cast(call.args[0], t.TIMESTAMP), call.args[1])

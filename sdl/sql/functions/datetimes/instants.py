"""The current time, Unix times, and changes of time zone."""

from sdl.sql import types as t
from sdl.sql.functions.datetimes._clock import SECOND, floor_div, later, local
from sdl.sql.functions.datetimes._constants import moment, now
from sdl.sql.functions.datetimes._named_zones import from_zone, to_zone
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import Sql, failure, fill
from sdl.sql.rules.value import Value, constant

_UNIX_TIME = "exact timestamp|timestamp_ntz -> bigint"
_WHOLE = "exact integral -> timestamp"

define("unix_date", "exact date -> int", "CAST({0} - DATE '1970-01-01' AS INTEGER)")
define("date_from_unix_date", "int -> date", "DATE '1970-01-01' + {0}")
define("unix_micros", _UNIX_TIME, "epoch_us({0})")
define("timestamp_micros", _WHOLE, "make_timestamptz(CAST({0} AS BIGINT))")
define("timestamp_millis", _WHOLE, "make_timestamptz(CAST({0} AS BIGINT) * 1000)")


@rule("current_date curdate", "-> date", shown="current_date()")
@rule("current_timestamp now", "-> timestamp")
@rule("localtimestamp", "-> timestamp_ntz")
def _now(call: Call) -> Value:
    kind = t.DATE if "date" in call.name else t.TIMESTAMP_NTZ if "local" in call.name else t.TIMESTAMP
    return moment(now(call.settings), kind, call.settings)


@rule("current_timezone", "-> string")
def _current_timezone(call: Call) -> Value:
    return constant(call.settings.time_zone, t.STRING)


@rule("unix_seconds unix_millis", _UNIX_TIME)
def _unix_time(call: Call) -> str:
    return floor_div(f"epoch_us({call.args[0]})", SECOND if call.name == "unix_seconds" else 1000)


@rule("timestamp_seconds", "exact numeric -> timestamp")
def _timestamp_seconds(call: Call) -> Sql:
    seconds = call.args[0]
    if isinstance(seconds.type, t.DecimalType) and seconds.type.scale > 6:
        fail = failure("{} seconds are no whole number of microseconds", "{0}", operands=[seconds])
        seconds = Value(fill(f"if({{0}} <> trunc({{0}}, 6), {fail}, {{0}})", seconds), seconds.type)
    return call.cast(seconds, t.TIMESTAMP, "legacy")


@rule("from_utc_timestamp", "timestamp, string -> timestamp")
def _from_utc(call: Call) -> str:
    return later(to_zone(*call.args), 0)


@rule("to_utc_timestamp", "timestamp, string -> timestamp")
def _to_utc(call: Call) -> str:
    return from_zone(local(call.args[0], 0), call.args[1])


@rule("convert_timezone", "string, string, timestamp_ntz -> timestamp_ntz")
@rule(
    "convert_timezone", "string, timestamp_ntz -> timestamp_ntz", shown="{name}(current_timezone(), {args})"
)
def _convert_timezone(call: Call) -> str:
    source, target, wall = [call.apply("current_timezone"), *call.args][-3:]
    return to_zone(from_zone(wall, source), target)

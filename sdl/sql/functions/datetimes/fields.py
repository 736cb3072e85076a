"""The fields of dates, timestamps and intervals."""

from sdl.errors import did_you_mean
from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.errors import SqlError
from sdl.sql.functions.datetimes._clock import session_zone, wall_clock
from sdl.sql.functions.datetimes._intervals import fields_of
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import fill
from sdl.sql.rules.value import Value, null

_FIELDS = {
    # DuckDB's function, and Spark's names for the field.
    "year": "year y years yr yrs",
    "isoyear": "yearofweek",
    "quarter": "quarter qtr",
    "month": "month mon mons months",
    "week": "week w weeks",
    "day": "day d days",
    "1 + dayofweek": "dayofweek dow",
    "isodow": "dayofweek_iso dow_iso",
    "dayofyear": "doy",
    "hour": "hour h hours hr hrs",
    "minute": "minute m min mins minutes",
    "second": "second s sec seconds secs",
}
_BY_NAME = {name: function for function, names in _FIELDS.items() for name in names.split()}
_OF_INTERVAL = {"day": "day({0}) + hour({0}) // 24", "hour": "hour({0}) % 24"}
_NOTE = "The field must be a literal."

for _name in ("year", "quarter", "month", "day", "dayofmonth", "dayofyear", "weekofyear"):
    define(_name, "date -> int", f"CAST({_name}({{0}}) AS INTEGER)")
define("dayofweek", "date -> int", "CAST(dayofweek({0}) + 1 AS INTEGER)")
define("weekday", "date -> int", "CAST(isodow({0}) - 1 AS INTEGER)")
define("dayname", "date -> string", "strftime({0}, '%a')")
define("monthname", "date -> string", "strftime({0}, '%b')")


@rule("hour minute second", "timestamp|timestamp_ntz -> int")
def _time_field(call: Call) -> str:
    return f"CAST({call.name}({wall_clock(call.args[0], session_zone(call.settings))}) AS INTEGER)"


@rule(
    "extract datepart",
    "const string, timestamp|timestamp_ntz|date|interval",
    shown="{name}({0} FROM {1})",
    note=_NOTE,
)
@rule("date_part", "const string, timestamp|timestamp_ntz|date|interval", note=_NOTE)
def _extract(call: Call) -> Value:
    name, source = call.args[0].constant, call.args[1]
    if name is None:
        return null(t.DOUBLE)
    known = list(_FIELDS)
    if t.is_interval(source.type):
        whole = source.type if isinstance(source.type, t.IntervalType) else t.IntervalType("year", "second")
        known = fields_of(whole)
    field = _BY_NAME.get(name.lower(), "")
    if field not in known:
        hint = "use unix_timestamp" if name.lower() == "epoch" else not field and did_you_mean(name, _BY_NAME)
        raise SqlError(f'a value of type {source.type} has no field "{name}"', hint=hint or None)
    if not t.is_interval(source.type) and source.type != t.TIMESTAMP_NTZ:
        source = call.cast(call.written[1], t.TIMESTAMP if field in ("hour", "minute", "second") else t.DATE)
    sql = wall_clock(source, session_zone(call.settings))
    if field == "second":
        return Value(f"CAST(microsecond({sql}) * 0.000001 AS DECIMAL(8,6))", t.DecimalType(8, 6))
    kind = t.TINYINT if t.is_interval(source.type) and field not in ("year", "day") else t.INT
    template = _OF_INTERVAL.get(field) if t.is_interval(source.type) else None
    return Value(f"CAST({fill(template or field + '({0})', sql)} AS {duckdb_type(kind)})", kind)

"""The spans that hold a time. `analysis/time_windows.py` gives each its row, or merges sessions."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.datetimes._clock import DAY
from sdl.sql.functions.datetimes._interval_text import read_calendar
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill
from sdl.sql.rules.value import Value


@rule(
    "window",
    "timestamp|timestamp_ntz, const exact string, const exact string?, const exact string?",
    shown="window",
    note="The call must be written in the select list or in GROUP BY.",
)
def _window(call: Call) -> Value:
    time, *lengths = call.args
    length, slide, offset = (*map(_micros, lengths), None, None)[:3]
    slide, offset = length if slide is None else slide, offset or 0
    if not (length and slide and abs(offset) < slide <= length):
        raise SqlError("window needs a slide that is more than its offset, and at most its length")
    make = "make_timestamptz" if time.type == t.TIMESTAMP else "make_timestamp"
    template = (
        "list_transform(generate_series({0} - (({0} - ({offset})) % {slide} + {slide}) % {slide},"
        " {0} - {length} + 1, -{slide}),"
        """ lambda x: struct_pack("start" := {make}(x), "end" := {make}(x + {length})))"""
    )
    sql = fill(template, f"epoch_us({time})", length=length, slide=slide, offset=offset, make=make)
    return Value(sql, t.ArrayType(_span(time.type)))


@rule(
    "session_window",
    "timestamp|timestamp_ntz, const exact string",
    shown="session_window",
    note="The gap is a literal of weeks or less. GROUP BY lists the call, and no alias or ordinal.",
)
def _session_window(call: Call) -> Value:
    """The session of one row alone."""
    time, gap = call.args[0], _micros(call.args[1])
    if gap <= 0:
        raise Unsupported("session_window without a positive gap")
    template = 'struct_pack("start" := {0}, "end" := {0} + to_microseconds({gap}))'
    return Value(fill(template, time, gap=gap), _span(time.type))


def _span(kind: t.DataType) -> t.StructType:
    return t.StructType((t.Field("start", kind), t.Field("end", kind)))


def _micros(text: Value) -> int:
    interval = read_calendar(text.constant or "")
    if interval is None or interval.constant.months:
        raise SqlError(f"a window's length is in weeks or less, such as '10 minutes', not '{text.name}'")
    return int(interval.constant.days * DAY + interval.constant.micros)

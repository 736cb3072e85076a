"""`window`, which lists the spans that hold a time. `analysis/time_windows.py` gives each its row."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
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
    note="The call must be written in GROUP BY.",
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
    return Value(sql, t.ArrayType(t.StructType((t.Field("start", time.type), t.Field("end", time.type)))))


def _micros(text: Value) -> int:
    interval = read_calendar(text.constant or "")
    if interval is None or interval.constant.months:
        raise SqlError(f"window takes a length in weeks or less, such as '10 minutes', not '{text.name}'")
    return int(interval.constant.days * DAY + interval.constant.micros)

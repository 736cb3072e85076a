"""The spans that hold a time. `analysis/time_windows.py` gives each its row, or merges sessions."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.datetimes._clock import floor_div, of_micros, session_zone
from sdl.sql.functions.datetimes._interval_text import read_calendar
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill, let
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
    template = (
        "list_transform(generate_series({0} - (({0} - ({offset})) % {slide} + {slide}) % {slide},"
        " {0} - {length} + 1, -{slide}), lambda x: {span})"
    )
    span = _packed_span(of_micros("x", time.type), of_micros(f"x + {length}", time.type))
    sql = fill(template, f"epoch_us({time})", length=length, slide=slide, offset=offset, span=span)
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
    length = read_calendar(call.args[1].constant)
    assert length

    def span(start: str) -> str:
        # Unlike those of a window, its days are the calendar's.
        return _packed_span(start, call.apply("+", Value(start, time.type), length).sql)

    return Value(let([time], span), _span(time.type))


@rule("window_time", "struct", note="The argument is the column that `window` or `session_window` made.")
def _window_time(call: Call) -> Value:
    span = call.args[0]
    for kind in (t.TIMESTAMP, t.TIMESTAMP_NTZ):
        if span.type == _span(kind):
            return Value(f"(struct_extract({span}, 'end') - to_microseconds(1))", kind)
    raise SqlError(f"window_time takes a time window, not {span.type}")


def _show_bucket(call: Call) -> str:
    size, time = call.args
    return f"time_bucket({size.name}, {time.name}, {str(time.type).upper()} '1970-01-01 00:00:00')"


@rule(
    "time_bucket",
    "const exact interval, exact timestamp|timestamp_ntz, any? -> $1",
    shown=_show_bucket,
    note="Days or less, without an origin, in UTC.",
)
def _time_bucket(call: Call) -> str:
    size, time = call.args[:2]
    if call.args[2:] or not isinstance(size.type, t.IntervalType) or size.type.is_year_month:
        raise Unsupported("time_bucket with months or an origin", hint="use date_trunc")
    micros = size.constant.amount if size.constant else 0
    if micros <= 0:
        raise SqlError("the buckets of time_bucket need a positive length")
    if time.type == t.TIMESTAMP and session_zone(call.settings) != 0:
        raise Unsupported("time_bucket in a time zone other than UTC", hint="use date_trunc or window")
    return of_micros(f"{floor_div(f'epoch_us({time})', micros)} * {micros}", time.type)


def _packed_span(start: str, end: str) -> str:
    return f'struct_pack("start" := {start}, "end" := {end})'


def _span(kind: t.DataType) -> t.StructType:
    return t.StructType((t.Field("start", kind), t.Field("end", kind)))


def _micros(text: Value) -> int:
    interval = read_calendar(text.constant or "")
    if interval is None or interval.constant.months:
        raise SqlError(f"a window's length is in weeks or less, such as '10 minutes', not '{text.name}'")
    return int(interval.constant.amount)

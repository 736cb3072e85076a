"""Rounding to a number of digits."""

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.errors import Unsupported
from sdl.sql.functions.numbers._decimals import bounded, whole_digits
from sdl.sql.functions.numbers._doubles import EXACT_POWERS, SAFE_DIGITS, digits_of, shifted, units
from sdl.sql.rules.call import Call
from sdl.sql.rules.coercion import decimal_of
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill, let
from sdl.sql.rules.value import Value, null
from sdl.sql.types import DecimalType

_FEWEST_DIGITS = -18
_NOTE = "The number of digits must be a literal from -18 up; for a float or double, up to 22."


def _scale(call: Call) -> int:
    scale: int = call.args[1].constant or 0
    if scale < _FEWEST_DIGITS or (scale > EXACT_POWERS and call.args[0].type in t.FLOATS):
        raise Unsupported(f"{call.name} to {scale} digits")
    return scale


@rule("round bround", "numeric, const int=0", note=_NOTE)
def _round(call: Call) -> Value:
    number, scale, function = call.args[0], _scale(call), "round" if call.name == "round" else "round_even"
    if number.type in t.FLOATS:
        sql = let([call.cast(number, t.DOUBLE)], lambda x: _round_double(x, scale, function))
        result = call.cast(Value(sql, t.DOUBLE), number.type)
    elif isinstance(number.type, DecimalType):
        result = _round_decimal(call, number, scale, function + "({0}, {scale})")
    elif scale < 0:
        exact = call.cast(number, decimal_of(number.type))
        result = call.cast(_round_decimal(call, exact, scale, function + "({0}, {scale})"), number.type)
    else:
        result = number
    return null(result.type) if call.args[1].constant is None else result


def _round_double(x: str, scale: int, function: str) -> str:
    """A double has 17 digits at most, so one with so many ahead of the place is round already."""
    quick = shifted(units(x, scale, half_even=function != "round"), -scale)
    text = f"CAST({x} AS VARCHAR)" if 0 <= scale <= 18 else digits_of(x)
    digits = f"CAST({text} AS DECIMAL(38,{max(scale + 4, 0)}))"
    printed = f"CAST(CAST({function}({digits}, {scale}) AS VARCHAR) AS DOUBLE)"
    return (
        f"(CASE WHEN abs({x}) < 1e{SAFE_DIGITS - scale} THEN {quick}"
        f" WHEN abs({x}) < 1e{16 - scale} THEN {printed} ELSE {x} END)"
    )


def _round_decimal(call: Call, number: Value, scale: int, template: str) -> Value:
    source = decimal_of(number.type)
    kept = min(max(scale, 0), source.scale)
    result = bounded(max(whole_digits(source) + 1, 1 - scale) + kept, kept)
    if scale >= source.scale:
        return call.cast(number, result)
    if scale < 0:
        number = call.cast(number, bounded(result.precision + source.scale, source.scale))
    sql = fill(f"CAST({template} AS {duckdb_type(result)})", number, scale=scale)
    return Value(sql, result)


def _show_bound(call: Call) -> str:
    name = call.name if call.name == "ceiling" or len(call.args) > 1 else call.name.upper()
    return f"{name}({', '.join(value.name for value in call.args)})"


@rule("ceil ceiling floor", "double|decimal|bigint", shown=_show_bound)
def _to_whole(call: Call) -> Value:
    number = call.args[0]
    if call.written[0].type in t.INTEGRALS:
        return call.cast(call.written[0], t.BIGINT)
    if isinstance(number.type, DecimalType):
        return _round_decimal(call, number, 0, call.name + "({0})") if number.type.scale else number
    template = "CAST(if(isnan({0}), 0, {name}({0})) AS BIGINT)"
    if call.ansi:
        return Value(fill(template, number, name=call.name), t.BIGINT)
    return call.cast(Value(f"{call.name}({number})", t.DOUBLE), t.BIGINT)


@rule("ceil ceiling floor", "decimal, const exact int", shown=_show_bound, note=_NOTE)
def _to_digits(call: Call) -> Value:
    number, scale = call.args[0], _scale(call)
    unit = 10**-scale if scale <= 0 else "0." + "1".zfill(scale)
    beyond, step = (">", "-") if call.name == "floor" else ("<", "+")
    cut = "trunc({0}, {scale})"
    return _round_decimal(call, number, scale, f"{cut} {step} if({cut} {beyond} {{0}}, {unit}, 0)")

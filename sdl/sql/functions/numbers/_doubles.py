"""Between doubles and decimal digits. Spark rounds the digits that it prints, not the binary value."""

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.functions.numbers._decimals import is_below
from sdl.sql.functions.numbers._texts import java_digits, without_exponent
from sdl.sql.rules.coercion import decimal_of
from sdl.sql.rules.templates import fill
from sdl.sql.rules.value import Value
from sdl.sql.types import DataType, DecimalType

EXACT_POWERS = 22
"""A double holds the powers of ten up to this one."""
SAFE_DIGITS = 14
"""With one more for a half, so many digits survive a trip through a double."""


def shifted(number: str, places: int) -> str:
    return f"({number} {'*' if places > 0 else '/'} 1e{abs(places)})" if places else number


def units(number: str, scale: int, *, half_even: bool = False) -> str:
    """A double of at most SAFE_DIGITS digits at that scale, rounded to a count of the scale's units.

    It prints as a half just when it equals the double nearest to that half.
    """
    tie, half = "{0} % 2 <> 0" if half_even else "{0} >= 0", shifted("({0} + 5e-1)", -scale)
    template = f"{{0}} + CAST({{x}} > {half} OR ({{x}} = {half} AND {tie}) AS DOUBLE)"
    return fill(template, f"floor({shifted(number, scale)})", x=number)


def digits_of(number: str) -> str:
    """The double as text without an exponent."""
    far = without_exponent(java_digits(number, t.DOUBLE))
    return f"if(abs({number}) BETWEEN 1e-4 AND 1e15, CAST({number} AS VARCHAR), {far})"


def to_decimal(number: str, target: DecimalType) -> str:
    """Null if the double does not fit."""
    printed = f"TRY_CAST({digits_of(number)} AS {duckdb_type(target)})"
    if target.scale > SAFE_DIGITS:
        return printed
    rounded = f"TRY_CAST({shifted(units(number, target.scale), -target.scale)} AS {duckdb_type(target)})"
    return f"(CASE WHEN abs({number}) < 1e{SAFE_DIGITS - target.scale} THEN {rounded} ELSE {printed} END)"


def from_decimal(number: Value, target: DataType) -> str:
    """The nearest double or float. DuckDB finds it only while the digits and their scale are exact."""
    digits, powers = (15, EXACT_POWERS) if target == t.DOUBLE else (7, 10)
    source, kind = decimal_of(number.type), duckdb_type(target)
    direct, printed = "CAST({0} AS {kind})", "CAST(CAST({0} AS VARCHAR) AS {kind})"
    if source.precision <= digits or source.scale > powers:
        return fill(direct if source.precision <= digits else printed, number, kind=kind)
    is_short = is_below(Value("{0}", source), digits - source.scale)
    return fill(f"if({is_short}, {direct}, {printed})", number, kind=kind)

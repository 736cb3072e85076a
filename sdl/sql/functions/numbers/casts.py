"""Casts among numbers, booleans and strings, and the functions that are named after types."""

import re
from decimal import Decimal

from sdl.sql import types as t
from sdl.sql.ddl import parse_type
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.functions.numbers import _doubles, _texts
from sdl.sql.functions.numbers._decimals import whole_digits
from sdl.sql.functions.numbers._integers import bounds, wrapped
from sdl.sql.rules.call import Call
from sdl.sql.rules.casts import Cast
from sdl.sql.rules.literals import BITS, fits
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import Sql, fill, let, or_else
from sdl.sql.rules.value import Value, constant
from sdl.sql.types import DataType, DecimalType


@rule(
    "boolean tinyint smallint int bigint float double decimal string binary date timestamp",
    "any",
    shown="{0}",
)
def _named_after_type(call: Call) -> Value:
    return call.cast(call.args[0], parse_type(call.name))


def convert(cast: Cast) -> Sql:
    value, source, target = cast.value, cast.value.type, cast.target
    if value.is_constant and (folded := _folded(value.constant, target)):
        return folded
    if source == t.STRING:
        return let([value], lambda text: _from_text(cast, text))
    if target == t.STRING and source in t.FLOATS:
        return _texts.print_floating(value)
    if target == t.STRING and isinstance(source, DecimalType):
        return _texts.print_decimal(value, source, is_plain=cast.mode != "legacy")
    if target == t.BOOLEAN:
        return f"({value} <> 0)"
    if isinstance(target, DecimalType):
        return _to_decimal(cast, target)
    if target in t.INTEGRALS and source != t.BOOLEAN:
        return _to_integral(cast)
    if isinstance(source, DecimalType):
        return _doubles.from_decimal(value, target)
    if (source, target) == (t.DOUBLE, t.FLOAT):
        return fill("coalesce(TRY_CAST({0} AS FLOAT), CAST({0} * 1e308 AS FLOAT))", value)
    return f"CAST({value} AS {duckdb_type(target)})"


def _folded(known: object, target: DataType) -> Value | None:
    """The cast of a constant, where no rounding or failure is involved."""
    if isinstance(known, str) and t.is_numeric(target) and re.fullmatch(r"0|-?[1-9][0-9]{0,18}", known):
        known = int(known)
    if isinstance(known, bool) or not isinstance(known, int | Decimal):
        return None
    if target == t.DOUBLE:
        return constant(float(known), target)
    if isinstance(target, DecimalType):
        whole, _, fraction = f"{Decimal(known):f}".partition(".")
        is_exact = len(whole.lstrip("-0")) <= whole_digits(target) and len(fraction) <= target.scale
        return constant(Decimal(f"{whole}.{fraction.ljust(target.scale, '0')}"), target) if is_exact else None
    if target in t.INTEGRALS and fits(int(known), target):
        return constant(int(known), target)
    return constant(str(known), target) if target == t.STRING and isinstance(known, int) else None


def _checked(cast: Cast, given: str, attempt: str) -> str:
    """The attempt is null where the cast is invalid."""
    return or_else(attempt, cast.invalid(given), given) if cast.mode == "ansi" else attempt


def _from_text(cast: Cast, text: str) -> str:
    target = cast.target
    if target == t.BOOLEAN:
        return _checked(cast, text, _texts.read_boolean(text))
    if isinstance(target, DecimalType):
        unusual = _texts.read_decimal(text, target)
    elif target in t.INTEGRALS:
        unusual = _texts.read_integral(text, target, drops_fraction=cast.mode == "legacy")
    else:
        unusual = _texts.read_floating(text, target)
    if cast.mode == "ansi":
        unusual = f"coalesce({unusual}, {cast.invalid(text)})"
    return _texts.read_usual(text, target, unusual)


def _to_decimal(cast: Cast, target: DecimalType) -> str:
    value, kind = cast.value, duckdb_type(target)
    if value.type in t.FLOATS:

        def rounded(x: str) -> str:
            # NaN and the infinities are null in every mode.
            return _checked(cast, f"if(isfinite({x}), {x}, NULL)", _doubles.to_decimal(x, target))

        return let([cast.of(value, t.DOUBLE)], rounded)
    if value.type == t.BOOLEAN:
        value = cast.of(value, t.TINYINT)
    may_round_up = isinstance(value.type, DecimalType) and value.type.scale > target.scale
    if whole_digits(value.type) + may_round_up <= whole_digits(target):
        return f"CAST({value} AS {kind})"
    return let([value], lambda x: _checked(cast, x, f"TRY_CAST({x} AS {kind})"))


def _to_integral(cast: Cast) -> Sql:
    value, source, target, kind = cast.value, cast.value.type, cast.target, duckdb_type(cast.target)
    is_long = isinstance(source, DecimalType) and source.precision > 18 and source.scale > 0
    if source in t.FLOATS or (is_long and cast.mode != "legacy" and target != t.BIGINT):
        # ANSI mode takes a long decimal through a double, so 0.999… may become 1.
        return _truncated(cast)
    whole = "trunc({})" if isinstance(source, DecimalType) else "{}"
    if BITS[source] < BITS[target] if source in t.INTEGRALS else fits(10 ** whole_digits(source), target):
        return f"CAST({whole.format(value)} AS {kind})"

    def narrowed(x: str) -> str:
        attempt = f"TRY_CAST({whole.format(x)} AS {kind})"
        if cast.mode == "legacy":
            return f"coalesce({attempt}, {wrapped(f'CAST({whole.format(x)} AS HUGEINT)', target)})"
        return _checked(cast, x, attempt)

    return let([value], narrowed)


def _truncated(cast: Cast) -> Sql:
    """A double as an integral. Outside ANSI mode, Java takes the nearest int or bigint."""
    target = cast.target
    if cast.mode == "legacy" and BITS[target] < 32:
        return cast.of(cast.of(cast.value, t.INT), target)
    lowest, highest = bounds(target)

    def truncated(x: str) -> str:
        attempt = f"TRY_CAST(trunc({x}) AS {duckdb_type(target)})"
        if cast.mode == "legacy":
            nearest = (
                f"CASE WHEN isnan({x}) THEN 0 WHEN {x} > 0 THEN {highest} WHEN {x} < 0 THEN {lowest} END"
            )
            return f"coalesce({attempt}, CAST({nearest} AS {duckdb_type(target)}))"
        if target == t.BIGINT:
            attempt = f"coalesce({attempt}, CASE WHEN {x} = {highest} THEN {highest} END)"
        return _checked(cast, x, attempt)

    return let([cast.of(cast.value, t.DOUBLE)], truncated)

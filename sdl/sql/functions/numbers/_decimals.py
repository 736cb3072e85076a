"""Exact decimal arithmetic, with Spark's result types and its rounding of halves away from zero.

DuckDB divides decimals as doubles and never drops digits from a product, so what it cannot do is done
on the unscaled integers. The operands are names or constants, and a result that overflows is null.
"""

from decimal import Decimal

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.errors import Unsupported
from sdl.sql.rules.coercion import decimal_of
from sdl.sql.rules.templates import Sql, fill, let, or_else, refusal
from sdl.sql.rules.value import Value
from sdl.sql.types import MAX_PRECISION, DataType, DecimalType

_BIGINT_DIGITS = 18
_HALF = MAX_PRECISION // 2


def whole_digits(number: DataType) -> int:
    decimal = decimal_of(number)
    return decimal.precision - decimal.scale


def bounded(precision: int, scale: int) -> DecimalType:
    return DecimalType(min(precision, MAX_PRECISION), min(scale, MAX_PRECISION))


def exact_type(operator: str, left: DecimalType, right: DecimalType) -> DecimalType:
    """The type of the result if decimals had any number of digits."""
    wholes, scale = (whole_digits(left), whole_digits(right)), max(left.scale, right.scale)
    if operator == "*":
        return DecimalType(left.precision + right.precision + 1, left.scale + right.scale)
    if operator == "/":
        scale = max(6, left.scale + right.precision + 1)
        return DecimalType(wholes[0] + right.scale + scale, scale)
    return DecimalType((max(wholes) + 1 if operator in "+-" else min(wholes)) + scale, scale)


def adjusted(exact: DecimalType) -> DecimalType:
    """Gives up fraction digits, down to six, to stay within 38 digits."""
    if exact.precision <= MAX_PRECISION:
        return exact
    return DecimalType(MAX_PRECISION, max(MAX_PRECISION - whole_digits(exact), min(exact.scale, 6)))


def is_below(number: Value, exponent: int) -> str:
    """Whether it is nearer to zero than that power of ten."""
    if exponent >= whole_digits(number.type):
        return "true"
    return f"abs({number}) < CAST('{Decimal(1).scaleb(exponent):f}' AS {duckdb_type(number.type)})"


def _digits(number: Sql) -> str:
    return f"replace(CAST({number} AS VARCHAR), '.', '')"


def all_digits(number: Sql) -> str:
    """Of a decimal or an integer, as a HUGEINT."""
    return f"CAST({_digits(number)} AS HUGEINT)"


def unscaled(number: Value) -> str:
    """The digits as an integer: a BIGINT if the type allows, else a HUGEINT."""
    decimal = decimal_of(number.type)
    kind = "BIGINT" if decimal.precision <= _BIGINT_DIGITS else "HUGEINT"
    if not decimal.scale:
        return f"CAST({number} AS {kind})"
    quick = f"CAST(CAST(CAST({number} AS DOUBLE) * 1e{decimal.scale} AS BIGINT) AS {kind})"
    if decimal.precision <= 15:
        return quick
    return f"if({is_below(number, 15 - decimal.scale)}, {quick}, CAST({_digits(number)} AS {kind}))"


def scaled(digits: str, result: DecimalType) -> str:
    """The reverse of `unscaled`."""
    whole = f"TRY_CAST({digits} AS DECIMAL({result.precision},0))"
    if not result.scale:
        return whole
    unit = f"CAST('0.{'1'.zfill(result.scale)}' AS DECIMAL({result.precision},{result.scale}))"
    return f"CAST({whole} * {unit} AS {duckdb_type(result)})"


def native(operator: str, left: Value, right: Value, result: DecimalType) -> str:
    """A sum, difference or product that cannot exceed 38 digits."""
    operand, decimal = left.sql, decimal_of(left.type)
    if result.precision > _BIGINT_DIGITS >= decimal.precision:
        operand = f"CAST({left} AS DECIMAL({_BIGINT_DIGITS + 1},{decimal.scale}))"
    exact = f"{operand} {operator} {right}"
    if exact_type(operator, decimal, decimal_of(right.type)).scale > result.scale:
        exact = f"round({exact}, {result.scale})"
    return f"CAST({exact} AS {duckdb_type(result)})"


def wide_sum(operator: str, left: Value, right: Value, result: DecimalType) -> str:
    """Where DuckDB overflows, the whole parts and the fractions are added apart."""
    scale, kind = max(decimal_of(left.type).scale, decimal_of(right.type).scale), duckdb_type(result)
    if scale == MAX_PRECISION:
        raise Unsupported(f"{operator} on a decimal with {scale} fraction digits")
    one, other = (f"CAST({x} - trunc({x}) AS DECIMAL(38,{scale}))" for x in (left, right))
    # Moving 2 to the fractions gives them the sign of the sum, so that they round as the sum does.
    apart = fill(
        "CAST({0} - 2 * sign({0}) AS {kind}) + CAST({fractions} + 2 * sign({0}) AS {kind})",
        f"(CAST(trunc({left}) AS HUGEINT) {operator} CAST(trunc({right}) AS HUGEINT))",
        kind=kind,
        fractions=f"{one} {operator} {other}",
    )
    return f"coalesce(try({native(operator, left, right, result)}), try({apart}))"


def wide_product(left: Value, right: Value, result: DecimalType) -> str:
    """Where DuckDB would overflow, this is long multiplication on halves of 19 digits."""
    scale = decimal_of(left.type).scale + decimal_of(right.type).scale
    dropped = scale - result.scale
    if not dropped:
        return f"try({native('*', left, right, result)})"
    if dropped >= MAX_PRECISION:
        raise Unsupported(f"the product of {left.type} and {right.type}")

    def product(a: str, b: str) -> str:
        a1, a0, b1, b0 = (
            f"CAST(CAST({side}({x}, {_HALF}) AS UBIGINT) AS HUGEINT)"
            for x in (a, b)
            for side in ("left", "right")
        )
        middle, low = f"{a1} * {b0} + {a0} * {b1}", f"{a0} * {b0} + {5 * 10 ** (dropped - 1)}"
        if dropped > _HALF:
            rest = f"({middle} + ({low}) // {10**_HALF}) // {10 ** (dropped - _HALF)}"
        else:
            rest = f"({middle}) * {10 ** (_HALF - dropped)} + ({low}) // {10**dropped}"
        return f"try({a1} * {b1} * {10 ** (MAX_PRECISION - dropped)} + {rest})"

    digits = let([f"lpad({_digits(f'abs({x})')}, {MAX_PRECISION}, '0')" for x in (left, right)], product)
    long = scaled(f"{digits} * sign({left}) * sign({right})", result)
    if scale > MAX_PRECISION:
        return long
    return f"if({_product_fits(left, right, MAX_PRECISION)}, {native('*', left, right, result)}, {long})"


def narrow_product(left: Value, right: Value, result: DecimalType) -> str:
    """Stays in 64 bits for the rows that allow it, though the type has more digits."""
    quick = f"CAST({left} * {right} AS {duckdb_type(result)})"
    return f"if({_product_fits(left, right, _BIGINT_DIGITS)}, {quick}, {native('*', left, right, result)})"


def may_stay_narrow(left: DecimalType, right: DecimalType) -> bool:
    is_short = max(left.precision, right.precision, left.scale + right.scale + 2) <= _BIGINT_DIGITS
    return is_short and left.precision + right.precision >= _BIGINT_DIGITS


def _product_fits(left: Value, right: Value, digits: int) -> str:
    room = digits - decimal_of(left.type).scale - decimal_of(right.type).scale
    share = min(whole_digits(left.type), max(room // 2, room - whole_digits(right.type)))
    return f"{is_below(left, share)} AND {is_below(right, room - share)}"


def quotient(left: Value, right: Value, result: DecimalType) -> str:
    """The divisor is not zero."""
    dividend, divisor = decimal_of(left.type), decimal_of(right.type)
    places = result.scale + divisor.scale - dividend.scale

    def divided(a: str, b: str) -> str:
        def within(kind: str) -> str:
            top, bottom = f"CAST({a} AS {kind})", f"CAST({b} AS {kind})"
            return f"({top} * {10**places} + sign({a}) * (abs({bottom}) >> 1)) // {bottom}"

        if dividend.precision + places <= _BIGINT_DIGITS >= divisor.precision:
            return f"({within('BIGINT')})"
        ways = [
            f"WHEN abs({a}) < {10 ** (digits - places)} AND abs({b}) < {10**digits} THEN {within(kind)}"
            for kind, digits in (("BIGINT", _BIGINT_DIGITS), ("HUGEINT", MAX_PRECISION))
            if places <= digits
        ]
        if dividend.precision + places > MAX_PRECISION:
            ways.append(f"WHEN {a} IS NOT NULL AND {b} IS NOT NULL THEN {_long_division(a, b, places)}")
        return f"(CASE {' '.join(ways)} END)"

    return scaled(let([unscaled(left), unscaled(right)], divided), result)


def _long_division(a: str, b: str, places: int) -> str:
    """One digit at a time, on a pair of the quotient and the remainder."""
    divisor = f"abs({b})"
    step = f"[try(s[1] * 10 + s[2] * 10 // {divisor}), s[2] * 10 % {divisor}]"
    start = f"[CAST(abs({a}) AS HUGEINT) // {divisor}, abs({a}) % {divisor}]"
    state = f"list_reduce(list_resize([{start}], {places + 1}), lambda s, _: {step})"
    rounded = fill("try({0}[1] + CAST({0}[2] * 2 >= {b} AS INTEGER))", state, b=divisor)
    refuse = refusal("a division of two decimals that each fill 38 digits")
    return f"if({divisor} < {17 * 10**36}, {rounded} * sign({a}) * sign({b}), {refuse})"


def aligned(left: Value, right: Value) -> tuple[str, str]:
    """Both in one type, as DuckDB takes a remainder of doubles if it finds none."""
    scale = max(decimal_of(left.type).scale, decimal_of(right.type).scale)
    kind = duckdb_type(bounded(max(whole_digits(left.type), whole_digits(right.type)) + scale + 1, scale))

    def widened(number: Value) -> str:
        if whole_digits(number.type) + scale <= MAX_PRECISION:
            return f"CAST({number} AS {kind})"
        refuse = refusal(f"a remainder of {{}} with {scale} fraction digits", number)
        return or_else(f"TRY_CAST({number} AS {kind})", refuse, number)

    return widened(left), widened(right)


def as_operand(number: Value) -> Value:
    """An integer literal counts with its own digits, and any other integer with those of its type."""
    if number.type not in t.INTEGRALS:
        return number
    is_short = number.is_literal and number.type != t.TINYINT
    decimal = DecimalType(len(str(abs(number.constant))), 0) if is_short else decimal_of(number.type)
    return Value(f"CAST({number} AS {duckdb_type(decimal)})", decimal, constant=number.constant)

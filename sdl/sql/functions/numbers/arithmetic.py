"""Arithmetic operators, and their `try_` forms."""

import operator as python

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.errors import SqlError
from sdl.sql.functions.numbers import _decimals
from sdl.sql.functions.numbers._integers import bounds, widened, wrapped
from sdl.sql.rules.call import Call
from sdl.sql.rules.casts import Mode
from sdl.sql.rules.coercion import decimal_of, wider_type
from sdl.sql.rules.literals import fits
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import failure, fill, let_values, or_else
from sdl.sql.rules.value import Value, constant
from sdl.sql.types import MAX_PRECISION, DataType, DecimalType

_TRIED = {"try_add": "+", "try_subtract": "-", "try_multiply": "*", "try_divide": "/", "try_mod": "%"}
_FOLDED = {"+": python.add, "-": python.sub, "*": python.mul}


def _temporal(call: Call, operator: str) -> Value:
    from sdl.sql.functions.datetimes.arithmetic import temporal_arithmetic

    return temporal_arithmetic(call, operator, *call.args)


@rule("+ - * / % div", "any, any", shown="({0} {name} {1})")
@rule("mod pmod", "any, any")
@rule(" ".join(_TRIED), "any, any", note="A date, timestamp or interval that overflows is still an error.")
def _arithmetic(call: Call) -> Value:
    operator = _TRIED.get(call.name) or ("%" if call.name == "mod" else call.name)
    mode: Mode = "try" if call.name in _TRIED else "ansi" if call.ansi else "legacy"
    if any(t.is_temporal(value.type) for value in call.args) and operator not in ("%", "pmod"):
        if call.name == "try_divide":
            return call.apply("/", call.args[0], call.apply("nullifzero", call.args[1]))
        return _temporal(call, operator)
    left, right = _operands(call, operator, mode)
    if operator not in _FOLDED:
        return _division(operator, left, right, mode)
    if isinstance(left.type, DecimalType):
        return _on_decimals(operator, left, right, mode)
    if left.type in t.INTEGRALS:
        return _on_integers(operator, left, right, mode)
    return Value(f"({left} {operator} {right})", left.type)


def _operands(call: Call, operator: str, mode: Mode) -> tuple[Value, Value]:
    """Two decimals, or two numbers that DuckDB combines in Spark's type."""
    kinds = [t.DOUBLE if value.type == t.STRING and not call.ansi else value.type for value in call.args]
    common = wider_type(kinds[0], kinds[1], call.ansi)
    if common == t.VOID or (operator == "/" and kinds[0] == t.VOID and t.is_numeric(kinds[1])):
        common = t.BIGINT if operator == "div" else t.DOUBLE
    if common is None or not t.is_numeric(common) or (operator == "div" and common in t.FLOATS):
        given = " and ".join(str(value.type) for value in call.args)
        raise SqlError(f"{call.name} cannot be applied to {given}", hint="add a CAST")
    if isinstance(common, DecimalType):
        left, right = (
            call.cast(v, common) if v.type == t.VOID else _decimals.as_operand(v) for v in call.args
        )
        return left, right
    if operator == "/" and all(value.type in (*t.INTEGRALS, t.DOUBLE) for value in call.args):
        # DuckDB divides these as doubles by itself.
        return call.args[0], call.args[1]
    final = {"/": t.DOUBLE, "div": t.BIGINT}.get(operator, common)
    left, right = (
        call.cast(call.cast(v, common, mode) if v.type == t.STRING else v, final) for v in call.args
    )
    return left, right


def _on_integers(operator: str, left: Value, right: Value, mode: Mode) -> Value:
    kind = left.type
    if isinstance(left.constant, int) and isinstance(right.constant, int):
        known = _FOLDED[operator](left.constant, right.constant)
        if fits(known, kind):
            return constant(known, kind)
    if mode == "ansi":
        return Value(f"({left} {operator} {right})", kind)
    # DuckDB's TRY takes microseconds for each overflow, so an estimate in doubles picks the safe rows.
    is_safe = f"abs(CAST({{0}} AS DOUBLE) {operator} CAST({{1}} AS DOUBLE)) < {bounds(kind)[1] * 0.99:e}"
    exact = f"({widened('{0}', kind)} {operator} {{1}})"
    narrowed = wrapped(exact, kind) if mode == "legacy" else f"TRY_CAST({exact} AS {duckdb_type(kind)})"
    return Value(fill(f"if({is_safe}, {{0}} {operator} {{1}}, {narrowed})", left, right), kind)


def _on_decimals(operator: str, left: Value, right: Value, mode: Mode) -> Value:
    exact = _decimals.exact_type(operator, decimal_of(left.type), decimal_of(right.type))
    result = _decimals.adjusted(exact)
    if operator == "*" and _decimals.may_stay_narrow(decimal_of(left.type), decimal_of(right.type)):
        return Value(let_values([left, right], lambda a, b: _decimals.narrow_product(a, b, result)), result)
    if result == exact:
        return Value(_decimals.native(operator, left, right, result), result)

    def wide(a: Value, b: Value) -> str:
        attempt = (
            _decimals.wide_product(a, b, result)
            if operator == "*"
            else _decimals.wide_sum(operator, a, b, result)
        )
        return _checked(attempt, operator, a, b, result, mode)

    return Value(let_values([left, right], wide), result)


def _checked(attempt: str, operator: str, left: Value, right: Value, result: DataType, mode: Mode) -> str:
    if mode != "ansi":
        return attempt
    overflow = failure(f"{{}} {operator} {{}} overflows {result}", left, right)
    return or_else(attempt, overflow, left, right)


def _division(operator: str, left: Value, right: Value, mode: Mode) -> Value:
    result = {"div": t.BIGINT, "/": t.DOUBLE}.get(operator, left.type)
    if isinstance(left.type, DecimalType) and operator != "div":
        result = _decimals.adjusted(_decimals.exact_type(operator, left.type, decimal_of(right.type)))

    def divided(a: Value, b: Value) -> str:
        if isinstance(left.type, DecimalType):
            sql = _decimal_division(operator, a, b, result, mode)
        elif operator == "div":
            sql = f"if({b} = -1, {_negated(a, mode)}, {a} // {b})"
        elif operator == "pmod":
            sql = _positive_remainder(a, b)
        else:
            sql = f"({a} {operator} {b})"
        if b.is_constant and b.constant:
            return sql
        by_zero = failure("division by zero; try_divide and try_mod give null instead", operands=[a, b])
        by_zero = f"if({a} IS NULL, NULL, {by_zero})" if mode == "ansi" else "NULL"
        return f"if({b} = 0, {by_zero}, {sql})"

    if (
        operator in ("/", "%")
        and not isinstance(result, DecimalType)
        and right.is_constant
        and right.constant
    ):
        return Value(f"({left} {operator} {right})", result)
    return Value(let_values([left, right], divided), result)


def _positive_remainder(left: Value, right: Value) -> str:
    kind, total = left.type, "({0} + {1})"
    if kind in t.INTEGRALS:
        total = wrapped(f"({widened('{0}', kind)} + {{1}})", t.BIGINT if kind == t.BIGINT else t.INT)
    template = f"CAST(if({{0}} < 0, {total} % {{1}}, {{0}}) AS {duckdb_type(kind)})"
    return fill(template, f"({left} % {right})", right)


def _decimal_division(operator: str, left: Value, right: Value, result: DataType, mode: Mode) -> str:
    if operator == "/":
        sql = _decimals.quotient(left, right, decimal_of(result))
        exact = _decimals.exact_type(operator, decimal_of(left.type), decimal_of(right.type))
        return sql if exact.precision <= MAX_PRECISION else _checked(sql, operator, left, right, result, mode)
    operands = _decimals.aligned(left, right)
    if operator == "div":
        return wrapped(f"({' // '.join(map(_decimals.all_digits, operands))})", t.BIGINT)
    remainder = (
        "{0} % {1}" if operator == "%" else "if({0} % {1} < 0 AND {1} > 0, {0} % {1} + {1}, {0} % {1})"
    )
    sql = fill(f"TRY_CAST({remainder} AS {duckdb_type(result)})", *operands)
    return sql if operator == "%" else _checked(sql, operator, left, right, result, mode)


def _negated(number: Value, mode: Mode, sign: str = "-") -> str:
    """Outside ANSI mode, the lowest integer is its own negative."""
    if number.type in t.INTEGRALS and mode == "legacy":
        return fill("if({0} = {lowest}, {0}, {sign}({0}))", number, lowest=bounds(number.type)[0], sign=sign)
    return f"({sign}({number}))"


@rule(
    "negative abs", "numeric|interval", note="Spark rounds a decimal of over 34 digits here; this does not."
)
def _unary(call: Call) -> Value:
    number, sign = call.args[0], "-" if call.name == "negative" else "abs"
    if t.is_interval(number.type):
        return _temporal(call, sign)
    if sign == "-" and isinstance(number.constant, int) and number.type in t.INTEGRALS:
        return _on_integers("-", constant(0, number.type), number, "ansi" if call.ansi else "legacy")
    return Value(_negated(number, "ansi" if call.ansi else "legacy", sign), number.type)


@rule("positive", "numeric|interval", shown="(+ {0})")
def _positive(call: Call) -> Value:
    return call.args[0]

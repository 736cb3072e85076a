"""Decimal arithmetic, rounding and the reading of integers, against Python's own."""

import operator
import re
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal, localcontext
from itertools import product

import duckdb
from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.sql.ddl import parse_schema
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.parse import parse_expression
from sdl.sql.settings import Settings
from sdl.sql.translate import translate_expression

CONNECTION = duckdb.connect(config={"threads": 1})
EXACT = Context(prec=400)
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
quick = settings(derandomize=True, deadline=None, max_examples=60)


def evaluate(expression, ddl, *columns):
    """The result's type and values outside ANSI mode. The columns hold text."""
    schema = parse_schema(ddl)
    translation = translate_expression(parse_expression(expression), schema, Settings(ansi=False))
    source = ", ".join(f"CAST(unnest(?) AS {duckdb_type(field.type)}) AS {field.name}" for field in schema)
    rows = CONNECTION.execute(f"SELECT {translation.sql} FROM (SELECT {source})", columns).fetchall()
    return translation.type, [value for (value,) in rows]


def rounded(number, scale, rounding=ROUND_HALF_UP):
    return number.quantize(Decimal(1).scaleb(-scale), rounding, EXACT)


def fitted(number, precision, scale):
    result = rounded(number, scale)
    return result if result.copy_abs() < 10 ** (precision - scale) else None


@st.composite
def decimal_columns(draw):
    precision = draw(st.sampled_from([5, 10, 18, 19, 28, 37]))
    scale = draw(st.integers(0, min(precision, 18)))
    digits = st.integers(1, precision).flatmap(lambda n: st.integers(1 - 10**n, 10**n - 1)).filter(bool)
    values = draw(st.lists(digits, min_size=8, max_size=8))
    return f"decimal({precision},{scale})", [Decimal(value).scaleb(-scale, EXACT) for value in values]


@quick
@given(st.sampled_from(list(OPERATORS)), decimal_columns(), decimal_columns())
def test_decimal_arithmetic_is_exact(symbol, left, right):
    texts = ([f"{value:f}" for value in values] for _, values in (left, right))
    kind, results = evaluate(f"a {symbol} b", f"a {left[0]}, b {right[0]}", *texts)
    with localcontext(EXACT):
        exact = list(map(OPERATORS[symbol], left[1], right[1]))
    assert results == [fitted(number, kind.precision, kind.scale) for number in exact]


@quick
@given(st.integers(-3, 20), st.lists(st.floats(-9e15, 9e15), max_size=8), st.integers(-(10**9), 10**9))
def test_doubles_are_rounded_as_they_print(scale, numbers, units):
    texts = [repr(number) for number in [*numbers, float(f"{units}5e{-scale - 1}")]]
    for name, rounding in (("round", ROUND_HALF_UP), ("bround", ROUND_HALF_EVEN)):
        expected = [float(rounded(Decimal(text), scale, rounding)) for text in texts]
        assert evaluate(f"{name}(d, {scale})", "d double", texts)[1] == expected
    kept = abs(scale)
    expected = [fitted(Decimal(text), 25, kept) for text in texts]
    assert evaluate(f"cast(d as decimal(25,{kept}))", "d double", texts)[1] == expected


def test_text_is_read_by_sparks_grammar():
    texts = ["".join(chars) for size in range(1, 6) for chars in product("019e.x_b- ", repeat=size)]
    whole = [int(text) if re.fullmatch(r" *-?\d+ *", text) else None for text in texts]
    assert evaluate("try_cast(s as int)", "s string", texts)[1] == whole
    grammar = re.compile(r" *-?(\d+\.?\d*|\.\d+)(e-?\d+)? *")
    numbers = [Decimal(text) if grammar.fullmatch(text) else None for text in texts]
    expected = [fitted(n, 4, 1) if n and n.adjusted() < 38 else (0 if n == 0 else None) for n in numbers]
    assert evaluate("try_cast(s as decimal(4,1))", "s string", texts)[1] == expected

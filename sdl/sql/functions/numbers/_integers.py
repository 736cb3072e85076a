"""Java's integers, which wrap around where DuckDB's fail."""

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.rules.literals import BITS
from sdl.sql.rules.templates import Sql, fill
from sdl.sql.types import DataType


def bounds(integral: DataType) -> tuple[int, int]:
    half = 1 << BITS[integral] - 1
    return -half, half - 1


def widened(number: Sql, integral: DataType) -> str:
    """In a type that holds any sum or product of two such numbers."""
    return f"CAST({number} AS {'HUGEINT' if integral == t.BIGINT else 'BIGINT'})"


def wrapped(number: Sql, integral: DataType) -> str:
    """The low bits of a number of a wider type."""
    half = 1 << BITS[integral] - 1
    return f"CAST(xor({number} & {2 * half - 1}, {half}) - {half} AS {duckdb_type(integral)})"


def divided_half_up(dividend: Sql, divisor: Sql) -> str:
    """The nearest whole number, where a half goes away from zero."""
    return fill("({0} + sign({0}) * (abs({1}) >> 1)) // {1}", dividend, divisor)

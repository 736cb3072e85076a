"""A translated expression."""

from decimal import Decimal
from typing import Any

import msgspec

from sdl.sql import types
from sdl.sql.duckdb_names import duckdb_type, quote_text
from sdl.sql.types import DataType

UNKNOWN: Any = object()


class Value(msgspec.Struct, frozen=True):
    sql: str
    """DuckDB SQL of exactly the DuckDB type of `type`. It needs no parentheses to be an operand."""

    type: DataType

    name: str = ""
    """How Spark shows it in an automatic column name."""

    constant: Any = UNKNOWN
    """The Python value, if it is known before the query runs. A null is None."""

    label: str | None = None
    """The name of a column, field or alias, which a select list or `struct` takes over."""

    is_literal: bool = False
    """Written as a literal, which Spark's decimal rules treat specially."""

    def __str__(self) -> str:
        return self.sql

    @property
    def is_constant(self) -> bool:
        return self.constant is not UNKNOWN

    def named(self, name: str, label: str | None = None) -> "Value":
        return Value(self.sql, self.type, name, self.constant, label, self.is_literal)


def null(data_type: DataType = types.VOID) -> Value:
    sql = "NULL" if data_type == types.VOID else f"CAST(NULL AS {duckdb_type(data_type)})"
    return Value(sql, data_type, "NULL", None)


def constant(value: bool | int | float | Decimal | str | bytes | None, data_type: DataType) -> Value:
    """A known value that fits the type."""
    if value is None:
        return null(data_type)
    if isinstance(value, str):
        return Value(quote_text(value), data_type, value, value)
    if isinstance(value, bytes):
        return Value(f"unhex('{value.hex()}')", data_type, f"X'{value.hex().upper()}'", value)
    text = f"{value:f}" if isinstance(value, Decimal) else str(value).lower()
    if data_type == types.BOOLEAN or (data_type == types.INT and 0 <= value < 2**31):
        return Value(text, data_type, text, value)
    sql = f"CAST({text if isinstance(value, int) else quote_text(text)} AS {duckdb_type(data_type)})"
    return Value(sql, data_type, str(value) if isinstance(value, Decimal) else text, value)

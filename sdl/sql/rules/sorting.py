"""Spark's order of arrays and structs, within which a null is the smallest value and not the largest."""

from sdl.sql import types as t
from sdl.sql.rules.templates import Sql, fill


def sortable(sql: Sql, data_type: t.DataType) -> str:
    """A value that DuckDB compares and sorts as Spark does the given one. Null stays null."""
    if isinstance(data_type, t.ArrayType):
        return f"list_transform({sql}, lambda item: {_part('item', data_type.element)})"
    if isinstance(data_type, t.StructType) and data_type.fields:
        parts = (_part(f"struct_extract_at({{0}}, {i})", field.type) for i, field in enumerate(data_type, 1))
        return fill(f"CASE WHEN {{0}} IS NOT NULL THEN row({', '.join(parts)}) END", sql)
    return str(sql)


def _part(sql: str, data_type: t.DataType) -> str:
    return f"row({sql} IS NOT NULL, {sortable(sql, data_type)})"

"""Keeps the result of `row_number` as DuckDB's BIGINT until something needs it as Spark's int.

DuckDB finds the first rows of each partition without sorting, but only if a filter compares the
uncast number. The name of such a column ends in `MARK`.
"""

import re

MARK = "w"
_NARROWED = re.compile(rf"CAST\((\w+_\d+{MARK}) AS INTEGER\)")


def narrowed(column: str) -> str:
    """SQL for the value of any column."""
    return f"CAST({column} AS INTEGER)" if column.endswith(MARK) else column


def uncast(sql: str) -> str:
    """The column, if the SQL is a narrowed one."""
    match = _NARROWED.fullmatch(sql)
    return match[1] if match else sql

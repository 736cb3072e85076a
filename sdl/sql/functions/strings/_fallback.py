"""Calls the Python in `fallbacks`, for what DuckDB cannot compute as Spark does."""

from sdl.sql.rules.helpers import arrow_function


def in_python(implementation: str, result: str = "VARCHAR") -> str:
    """The SQL name of a `module:function` there. It takes arguments of any type."""
    return arrow_function(f"{__package__}.fallbacks.{implementation}", None, result, sees_nulls=True)

"""Calls the Python in `fallbacks`, for what DuckDB cannot compute as Spark does."""

from sdl.sql.rules.helpers import Helper, arrow_function


def in_python(implementation: str, result: str = "VARCHAR") -> Helper:
    """The `implementation` is a `module:function` there."""
    return arrow_function(f"{__package__}.fallbacks.{implementation}", result)

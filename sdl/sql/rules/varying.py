"""Patterns and formats that come from a column. `varying_rows` translates each distinct one as it is met."""

import json
from collections.abc import Sequence

from sdl.sql.duckdb_names import duckdb_type, quote_text
from sdl.sql.rules.helpers import arrow_function
from sdl.sql.rules.value import Value
from sdl.sql.settings import Settings
from sdl.sql.types import DataType


def by_pattern(name: str, args: Sequence[Value], position: int, result: DataType, settings: Settings) -> str:
    """`position` is that of the argument which the function's rule needs as a constant."""
    helper = arrow_function(
        f"{__package__}.varying_rows:by_pattern", None, duckdb_type(result), sees_nulls=True, variant=result
    )
    kinds = [str(value.type) for value in args]
    call = json.dumps([name, kinds, position, str(result), settings.ansi, settings.time_zone])
    return f"{helper}({quote_text(call)}, {', '.join(map(str, args))})"

"""Patterns and formats that come from a column. `varying_rows` translates each distinct one as it is met."""

from collections.abc import Sequence

import msgspec

from sdl.sql.duckdb_names import duckdb_type, quote_text
from sdl.sql.rules.helpers import arrow_function
from sdl.sql.rules.value import Value
from sdl.sql.settings import Settings
from sdl.sql.types import DataType


class PatternCall(msgspec.Struct, frozen=True, array_like=True):
    """What translating the call anew takes. It is the helper's first argument, as JSON."""

    name: str
    argument_types: tuple[str, ...]
    position: int
    """Of the argument that the function's rule needs as a constant."""
    result: str
    ansi: bool
    time_zone: str


def by_pattern(name: str, args: Sequence[Value], position: int, result: DataType, settings: Settings) -> str:
    helper = arrow_function(f"{__package__}.varying_rows:by_pattern", duckdb_type(result), variant=result)
    kinds = tuple(str(value.type) for value in args)
    call = PatternCall(name, kinds, position, str(result), settings.ansi, settings.time_zone)
    return helper(quote_text(msgspec.json.encode(call).decode()), *args)

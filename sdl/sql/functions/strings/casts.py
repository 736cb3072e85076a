"""Casts to and from binary."""

from sdl.sql import types as t
from sdl.sql.errors import Unsupported
from sdl.sql.rules.casts import Cast
from sdl.sql.rules.templates import Sql


def convert(cast: Cast) -> Sql:
    if cast.value.type == t.STRING:
        return f"encode({cast.value})"
    raise Unsupported(f"a cast from {cast.value.type} to {cast.target}")

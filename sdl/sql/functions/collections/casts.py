"""Casts to and from arrays, maps and structs."""

from sdl.sql.errors import Unsupported
from sdl.sql.rules.casts import Cast
from sdl.sql.rules.templates import Sql


def convert(cast: Cast) -> Sql:
    raise Unsupported(f"a cast from {cast.value.type} to {cast.target}")

"""Casts to and from binary."""

from sdl.sql import types as t
from sdl.sql.rules.casts import Cast
from sdl.sql.rules.literals import BITS
from sdl.sql.rules.templates import Sql, fill, or_else, refusal
from sdl.sql.rules.value import constant


def convert(cast: Cast) -> Sql:
    value = cast.value
    if value.type == t.STRING:
        is_known = isinstance(value.constant, str)
        return constant(value.constant.encode(), t.BINARY) if is_known else f"encode({value})"
    if cast.target == t.STRING:
        # Spark's strings hold any bytes, and DuckDB's only UTF-8.
        refuse = refusal("a cast to string of bytes that are not UTF-8")
        return fill(or_else("try(decode({0}))", refuse, "{0}"), value)
    if value.type in t.INTEGRALS and cast.mode == "legacy":
        return f"unhex(right(lpad(hex(CAST({value} AS BIGINT)), 16, '0'), {BITS[value.type] // 4}))"
    raise cast.impossible()

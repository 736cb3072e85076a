"""Casts among numbers, booleans and strings."""

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.errors import Unsupported
from sdl.sql.rules.casts import Cast
from sdl.sql.rules.coercion import wider_type
from sdl.sql.rules.literals import fits
from sdl.sql.rules.templates import Sql, fill
from sdl.sql.rules.value import constant


def convert(cast: Cast) -> Sql:
    value, target = cast.value, cast.target
    if value.type in t.INTEGRALS and isinstance(value.constant, int):
        if target in t.INTEGRALS and fits(value.constant, target):
            return constant(value.constant, target)
        if target == t.STRING:
            return constant(str(value.constant), target)
    if value.type == t.STRING and target in t.INTEGRALS:
        template = "CASE WHEN regexp_full_match({0}, '\\s*[+-]?\\d+\\s*') THEN CAST({0} AS {type})"
        template += " WHEN {0} IS NOT NULL THEN " + cast.invalid("{0}") + " END"
        return fill(template, value, type=duckdb_type(target))
    widens = t.is_numeric(value.type) and wider_type(value.type, target, False, strings=False) == target
    if widens or target in t.FLOATS or (target == t.STRING and value.type not in t.FLOATS):
        return f"CAST({value} AS {duckdb_type(target)})"
    raise Unsupported(f"a cast from {value.type} to {target}")

"""Counts, extremes, and the values at chosen rows."""

from sdl.sql import types as t
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule

define("min", "ordered -> $0", "min({0})", kind="aggregate")
define("max", "ordered -> $0", "max({0})", kind="aggregate")
define("bool_and every", "boolean -> boolean", "bool_and({0})", kind="aggregate")
define("bool_or any some", "boolean -> boolean", "bool_or({0})", kind="aggregate")
define("bit_and", "exact integral -> $0", "bit_and({0})", kind="aggregate")
define("bit_or", "exact integral -> $0", "bit_or({0})", kind="aggregate")
define("bit_xor", "exact integral -> $0", "bit_xor({0})", kind="aggregate")
define("count_if", "boolean -> bigint", "count(nullif({0}, false))", kind="aggregate")
define("max_by", "any, ordered -> $0", "arg_max_null({0}, {1})", kind="aggregate")
define("min_by", "any, ordered -> $0", "arg_min_null({0}, {1})", kind="aggregate")


@rule("count", "any, any... -> bigint", kind="aggregate")
def _count(call: Call) -> str:
    first, *others = call.args
    if others:
        present = " AND ".join(f"{value} IS NOT NULL" for value in call.args)
        return call.aggregate("count(row({0}))", ", ".join(map(str, call.args)), where=present)
    if first.type == t.INT and isinstance(first.constant, int) and not call.clauses.distinct:
        return call.aggregate("count(*)")
    return call.aggregate("count({0})", first)


@rule(
    "first first_value last last_value any_value",
    "any, const exact boolean? -> $0",
    kind="aggregate",
    shown="{name}({0})",
    clauses=("nulls",),
)
def _at_edge(call: Call) -> str:
    value, function = call.args[0], "last" if call.name.startswith("last") else "first"
    skips_nulls = call.clauses.ignore_nulls or any(flag.constant for flag in call.args[1:])
    if call.clauses.is_windowed and not call.clauses.filter:
        return call.aggregate(f"{function}_value({{0}}{' IGNORE NULLS' * skips_nulls})", value)
    return call.aggregate(function + "({0})", value, where=f"{value} IS NOT NULL" if skips_nulls else None)

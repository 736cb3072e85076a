"""Counts, extremes, and the values at chosen rows."""

from sdl.sql import types as t
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.sorting import sortable

define("bool_and every", "boolean -> boolean", "bool_and({0})", kind="aggregate")
define("bool_or any some", "boolean -> boolean", "bool_or({0})", kind="aggregate")
define("bit_and", "exact integral -> $0", "bit_and({0})", kind="aggregate")
define("bit_or", "exact integral -> $0", "bit_or({0})", kind="aggregate")
define("bit_xor", "exact integral -> $0", "bit_xor({0})", kind="aggregate")
define("count_if", "boolean -> bigint", "count(nullif({0}, false))", kind="aggregate")


@rule("min max", "ordered -> $0", kind="aggregate")
@rule("min_by max_by", "any, ordered -> $0", kind="aggregate")
def _extreme(call: Call) -> str:
    value, key = call.args[0], call.args[-1]
    if t.is_nested(key.type):
        sort_key = sortable(key.sql, key.type)
        return call.aggregate(
            f"arg_{call.name[:3]}_null({{0}}, {{1}})", value, sort_key, where=f"{key} IS NOT NULL"
        )
    return call.aggregate(
        f"arg_{call.name[:3]}_null({{0}}, {{1}})" if "_" in call.name else call.name + "({0})", value, key
    )


@rule("count", "any, any... -> bigint", kind="aggregate")
def _count(call: Call) -> str:
    first, *others = call.args
    if others:
        present = " AND ".join(f"{value} IS NOT NULL" for value in call.args)
        return call.aggregate("count(row({0}))", ", ".join(map(str, call.args)), where=present)
    if first.type == t.INT and isinstance(first.constant, int) and not call.clauses.distinct:
        return call.aggregate("count(*)")
    return call.aggregate("count({0})", first)


def _show_edge(call: Call) -> str:
    is_renamed = call.clauses.ignore_nulls is not None and call.name != "any_value"
    return f"{call.name.removesuffix('_value') if is_renamed else call.name}({call.args[0].name})"


@rule(
    "first first_value last last_value any_value",
    "any, const exact boolean? -> $0",
    kind="aggregate",
    shown=_show_edge,
    clauses=("nulls",),
)
def _at_edge(call: Call) -> str:
    value, function = call.args[0], "last" if call.name.startswith("last") else "first"
    skips_nulls = call.clauses.ignore_nulls or any(flag.constant for flag in call.args[1:])
    if call.clauses.is_windowed and not call.clauses.filter:
        return call.aggregate(f"{function}_value({{0}}{' IGNORE NULLS' * skips_nulls})", value)
    return call.aggregate(function + "({0})", value, where=f"{value} IS NOT NULL" if skips_nulls else None)

"""Aggregates that gather a group's values: into an array, a string, or a count of each."""

import math

from sdl.sql import types as t
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.sorting import sortable
from sdl.sql.rules.templates import fill, let, refusal
from sdl.sql.rules.value import Value

# Up to these estimates, HyperLogLog++ with 2**4, 2**5, … registers counts the empty ones.
_LINEAR_LIMITS = (10, 20, 40, 80, 220, 400, 900, 1800, 3100, 6500, 11500, 20000, 50000, 120000, 350000)


def _distinct(call: Call) -> str:
    return "DISTINCT " * call.clauses.distinct


def _show_collected(call: Call) -> str:
    name = call.name.replace("array_agg", "collect_list")
    nulls = " RESPECT NULLS" if call.clauses.ignore_nulls is False else ""
    return f"{name}({_distinct(call)}{call.args[0].name}){nulls}"


@rule("collect_list array_agg", "any", kind="aggregate", shown=_show_collected, clauses=("nulls",))
@rule("collect_set", "ordered", kind="aggregate", shown=_show_collected, clauses=("nulls",))
def _collect(call: Call) -> Value:
    value = call.args[0]
    template = (
        "list(DISTINCT {0})" if call.name == "collect_set" and not call.clauses.distinct else "list({0})"
    )
    where = None if call.clauses.ignore_nulls is False else f"{value} IS NOT NULL"
    return Value(f"coalesce({call.aggregate(template, value, where=where)}, [])", t.ArrayType(value.type))


@rule("collect_union", "array -> $0", kind="aggregate")
def _collect_union(call: Call) -> str:
    if t.has_map(call.args[0].type):
        raise SqlError("collect_union cannot compare maps")
    return f"coalesce(list_distinct(flatten({call.aggregate('list({0})', call.args[0])})), [])"


def _show_joined(call: Call) -> str:
    name = "listagg" if call.clauses.within_group else call.name
    shown = f"{name}({_distinct(call)}{', '.join(value.name for value in call.args)})"
    keys = ", ".join(f"{key.value.name} {key.direction}" for key in call.clauses.within_group)
    return f"{shown} WITHIN GROUP (ORDER BY {keys})" if keys else shown


@rule(
    "listagg string_agg",
    "string|binary, const string=null -> string",
    kind="aggregate",
    shown=_show_joined,
    clauses=("within group",),
    note="Strings only.",
)
def _join(call: Call) -> str:
    (text, separator), keys = call.args, call.clauses.within_group
    if text.type == t.BINARY:
        raise Unsupported(f"{call.name} of binary values")
    if keys and call.clauses.distinct:
        if [key.value.sql for key in keys] != [call.written[0].sql]:
            raise SqlError(f"{call.name} with DISTINCT can be ordered by its argument only")
        values = call.aggregate("list({0} ORDER BY {1})", call.written[0], str(keys[0]))
        texts = f"[{call.cast(Value('x', call.written[0].type), t.STRING)} FOR x IN {values}]"
        return f"list_aggregate({texts}, 'string_agg', coalesce({separator}, ''))"
    order = f" ORDER BY {', '.join(map(str, keys))}" if keys else ""
    return call.aggregate("string_agg({0}, coalesce({1}, ''){2})", text, separator, order)


def _show_mode(call: Call) -> str:
    keys = call.clauses.within_group
    if not keys and not any(flag.constant for flag in call.args[1:]):
        return f"mode({_distinct(call)}{call.args[0].name})"
    # Spark shows the opposite direction.
    name, is_lowest = (keys[0].value.name, not keys[0].descending) if keys else (call.args[0].name, True)
    return f"mode() WITHIN GROUP (ORDER BY {name}{' DESC' * is_lowest})"


@rule("mode", "ordered?, const exact boolean?", kind="aggregate", shown=_show_mode, clauses=("within group",))
def _mode(call: Call) -> Value:
    """Of equally frequent values DuckDB takes the first."""
    keys = call.clauses.within_group
    if len(keys) + bool(call.args) != 1:
        raise SqlError("mode takes a value, or WITHIN GROUP (ORDER BY one value)")
    value = keys[0].value if keys else call.args[0]
    is_settled = keys or any(flag.constant for flag in call.args[1:])
    order = f" ORDER BY {keys[0] if keys else sortable(value.sql, value.type)}" if is_settled else ""
    return Value(call.aggregate("mode({0}{1})", value, order), value.type)


@rule(
    "approx_count_distinct",
    "ordered, const double? -> bigint",
    kind="aggregate",
    shown="{name}({0})",
    note="With the default precision, not for estimates from 400 to 2,560.",
)
def _estimate_distinct(call: Call) -> str:
    """HyperLogLog++ on Spark's hash. Between its two formulas, Spark corrects by a table of measurements."""
    value, deviation = call.args[0], call.args[1].constant if len(call.args) > 1 else 0.05
    bits = math.ceil(2 * math.log2(1.106 / deviation)) if deviation and deviation > 0 else 0
    if not 7 <= bits <= 18:
        raise Unsupported(f"{call.name} with a relative deviation of {deviation}")
    size, rest = 1 << bits, 64 - bits
    observation = fill(
        f"({{0}} >> {rest}) * 64 + {rest + 1} - length(ltrim(bin({{0}} & {2**rest - 1}), '0'))",
        call.apply("xxhash64", value),
    )
    template = "list({0})" if call.clauses.distinct else "list(DISTINCT {0})"
    seen = call.aggregate(template, observation, where=f"{value} IS NOT NULL")

    def estimate(ranks: str) -> str:
        empty = f"({size} - len({ranks}))"
        linear = f"{size} * ln({size} / {empty})"
        raw = f"{0.7213 / (1 + 1.079 / size) * size**2}e0 / ({empty} + list_sum([2 ** -r FOR r IN {ranks}]))"
        refuse = refusal(
            f"{call.name} of about {{}} values, unlike count(DISTINCT …),", f"CAST({raw} AS BIGINT)"
        )
        large = f"if({raw} >= {5 * size}, {raw}, {refuse})"
        return f"round(if({linear} <= {_LINEAR_LIMITS[bits - 4]}, {linear}, {large}))"

    def highest(ordered: str) -> str:
        return f"[o & 63 FOR o, i IN {ordered} IF o >> 6 IS DISTINCT FROM {ordered}[i + 1] >> 6]"

    return f"if({seen} IS NULL, 0, {let([let([f'list_sort({seen})'], highest)], estimate)})"

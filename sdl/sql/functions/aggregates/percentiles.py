"""Medians and percentiles, exact and approximate."""

from collections.abc import Callable

from sdl.sql import types as t
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.aggregates._spans import through_amounts
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill, refusal
from sdl.sql.rules.value import Value

_FRACTIONS = "double|array<double>"
_NUDGE = 1e-12


def _each(call: Call, index: int, percentile: Callable[[float], Value]) -> Value:
    """One percentile for the argument at that index, or an array that is null if there are no values."""
    is_array = isinstance(call.args[index].type, t.ArrayType)
    given = call.written[index] if is_array else call.args[index]
    if not given.is_constant:
        raise Unsupported(f"{call.name} with percentages that are not literals")
    fractions = given.constant if is_array else [given.constant]
    if not fractions or not all(fraction is not None and 0 <= fraction <= 1 for fraction in fractions):
        raise SqlError(f"the percentages of {call.name} must be from 0 to 1")
    results = [percentile(float(fraction)) for fraction in fractions]
    if not is_array:
        return results[0]
    listed = f"[{', '.join(map(str, results))}]"
    return Value(fill("if({0}[1] IS NULL, NULL, {0})", listed), t.ArrayType(results[0].type))


def _double(number: float) -> str:
    return f"{number:.17e}"


def _neighbours(call: Call, value: Value, below: float, above: float) -> str:
    return call.aggregate(f"quantile_disc({{0}}, [{_double(below)}, {_double(above)}])", value)


def _at_rank(call: Call, value: Value, fraction: float, descending: bool = False) -> Value:
    """The first value with at least that share of all. Spark rounds the rank up from a product of doubles."""
    below, above = max(fraction - _NUDGE, 0), min(fraction + _NUDGE, 1)
    pair = _neighbours(call, value, *((1 - below, 1 - above) if descending else (below, above)))
    count = call.aggregate("count({0})", value)
    is_above = f"ceil({count} * {_double(fraction)}) > ceil({count} * {_double(below)})"
    return Value(f"{pair}[if({is_above}, 2, 1)]", value.type)


def _interpolated(call: Call, value: Value, fraction: float, descending: bool = False) -> Value:
    """DuckDB's own formula may differ in the last bit, so it serves only where a list would be too large."""
    if fraction == 0.5:
        pair = _neighbours(call, value, 0.5 - _NUDGE, 0.5 + _NUDGE)
        return Value(f"({pair}[1] / 2 + {pair}[2] / 2)", t.DOUBLE)
    if call.clauses.is_windowed:
        share = _double(1 - fraction if descending else fraction)
        return Value(call.aggregate(f"quantile_cont({{0}}, {share})", value), t.DOUBLE)
    order = "DESC" if descending else "ASC"
    values = call.aggregate(f"list({{0}} ORDER BY {{0}} {order})", value, where=f"{value} IS NOT NULL")
    position = f"((len({values}) - 1) * {_double(fraction)})"
    low, high = (f"{values}[CAST({side}({position}) AS BIGINT) + 1]" for side in ("floor", "ceil"))
    between = f"(ceil({position}) - {position}) * {low} + ({position} - floor({position})) * {high}"
    return Value(f"if({low} = {high}, {low}, {between})", t.DOUBLE)


def _exact(call: Call, fraction: float) -> Value:
    value = call.args[0]
    if value.type == t.DOUBLE:
        return _interpolated(call, value, fraction)
    return through_amounts(
        call, lambda amount: f"trunc({_interpolated(call, call.cast(amount, t.DOUBLE), fraction)})"
    )


@rule("median", "double|interval", kind="aggregate")
def _median(call: Call) -> Value:
    return _exact(call, 0.5)


@rule(
    "percentile",
    f"double|interval, {_FRACTIONS}, const bigint=1",
    kind="aggregate",
    note="No frequency column.",
)
def _percentile(call: Call) -> Value:
    if call.args[2].constant != 1:
        raise Unsupported("percentile with a frequency")
    return _each(call, 1, lambda fraction: _exact(call, fraction))


def _show_ordered(call: Call) -> str:
    key = call.clauses.within_group[0]
    return (
        f"{call.name}({call.args[0].name}) WITHIN GROUP (ORDER BY {key.value.name}{' DESC' * key.descending})"
    )


@rule(
    "percentile_cont percentile_disc",
    _FRACTIONS,
    kind="aggregate",
    shown=_show_ordered,
    clauses=("within group",),
)
def _within_group(call: Call) -> Value:
    keys = call.clauses.within_group
    if (
        len(keys) != 1
        or call.clauses.distinct
        or not (t.is_numeric(keys[0].value.type) or keys[0].value.type == t.STRING)
    ):
        raise SqlError(f"{call.name} needs WITHIN GROUP (ORDER BY one number), and takes no DISTINCT")
    value = call.cast(keys[0].value, t.DOUBLE)
    pick = _interpolated if call.name == "percentile_cont" else _at_rank
    return _each(call, 0, lambda fraction: pick(call, value, fraction, keys[0].descending))


@rule(
    "percentile_approx approx_percentile",
    f"numeric|date|timestamp|timestamp_ntz|interval, {_FRACTIONS}, const exact integral=10000",
    kind="aggregate",
    note="Only while a group has fewer values than half the accuracy, where Spark's answer is exact.",
)
def _approximate(call: Call) -> Value:
    value, accuracy = call.args[0], call.args[2].constant
    if not 0 < (accuracy or 0) < 2**31:
        raise SqlError(f"the accuracy of {call.name} must be a positive int")

    def percentile(fraction: float) -> Value:
        found = _at_rank(call, value, fraction)
        if t.is_numeric(value.type):
            found = call.cast(call.cast(found, t.DOUBLE), value.type, "legacy")
        count = call.aggregate("count({0})", value)
        refuse = refusal(f"{call.name} of {{}} values, unless its accuracy is over twice that,", count)
        if value.type in t.FLOATS:
            with_nan = refusal(f"{call.name} of NaN")
            found = Value(f"if(isnan({call.aggregate('max({0})', value)}), {with_nan}, {found})", value.type)
        return Value(f"if({count} * 2 < {accuracy}, {found}, {refuse})", value.type)

    return _each(call, 1, percentile)

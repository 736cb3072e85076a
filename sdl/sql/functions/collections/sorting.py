"""The order of an array's elements."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.functions.collections._parts import check_comparable, element_type
from sdl.sql.rules.call import LAMBDA_VARIABLE, Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.sorting import sortable
from sdl.sql.rules.templates import failure, fill, refusal
from sdl.sql.rules.value import Value, null

_DEFAULT_COMPARATOR = (
    "lambdafunction((IF((({x} IS NULL) AND ({x} IS NULL)), 0, (IF(({x} IS NULL), 1, (IF(({x} IS NULL), -1,"
    " (IF(({x} < {x}), -1, (IF(({x} > {x}), 1, 0)))))))))), {x}, {x})"
).replace("{x}", LAMBDA_VARIABLE)


def _sorted(call: Call, direction: str, nulls: str) -> str:
    array, order = call.args[0], f"'{direction}', 'NULLS {nulls}'"
    check_comparable(element_type(array), f"the elements in {call.name}")
    if not t.is_nested(element_type(array)):
        return f"list_sort({array}, {order})"
    keys = f"list_transform({{0}}, lambda x: {sortable('x', element_type(array))})"
    return fill(f"list_select({{0}}, list_grade_up({keys}, {order}))", array)


@rule("sort_array", "array, const exact boolean=true -> $0")
def _sort_array(call: Call) -> Value | str:
    if call.args[1].constant is None:
        return null(call.args[0].type)
    return _sorted(call, "ASC", "FIRST") if call.args[1].constant else _sorted(call, "DESC", "LAST")


@rule("shuffle", "array -> $0", note="Without a seed only.")
def _shuffle(call: Call) -> str:
    return fill("list_select({0}, list_grade_up(list_transform({0}, lambda x: random())))", call.args[0])


@rule("array_min array_max", "array")
def _extreme(call: Call) -> Value:
    element, extreme = element_type(call.args[0]), call.name.removeprefix("array_")
    if not t.is_nested(element):
        return Value(f"list_{extreme}({call.args[0]})", element)
    return Value(f"list_extract({_sorted(call, 'ASC' if extreme == 'min' else 'DESC', 'LAST')}, 1)", element)


@rule("array_sort", "array -> $0", shown=f"array_sort({{0}}, {_DEFAULT_COMPARATOR})")
def _array_sort(call: Call) -> str:
    return _sorted(call, "ASC", "LAST")


@rule(
    "array_sort",
    "array, lambda -> $0",
    note="A comparator must be consistent. It sees every pair of elements.",
)
def _sort_by_comparator(call: Call) -> str:
    """An element's rank is the number of those that go before it."""
    array = call.args[0]
    whole, one, other = call.variable(array.type), call.variable(t.BIGINT), call.variable(t.BIGINT)
    later, earlier = (
        Value(f"list_extract({whole}, {pick}({one}, {other}))", element_type(array))
        for pick in ("greatest", "least")
    )
    body = call.invoke(1, later, earlier)
    if body.type != t.INT:
        raise SqlError(f"the comparator of array_sort must give int, not {body.type}")
    swaps = f"coalesce({body}, {failure('the comparator of array_sort gave null')}) < 0"
    goes_before = f"CASE WHEN {one} <> {other} THEN ({swaps}) = ({other} > {one}) END"
    places = f"generate_series(1, len({whole}))"
    ranks = (
        f"list_transform({places}, lambda {one}: len(list_filter({places}, lambda {other}: {goes_before})))"
    )
    template = (
        "CASE WHEN list_unique({0}) < len({0}) THEN {refused}"
        " ELSE list_select({whole}, list_grade_up({0})) END"
    )
    refused = refusal("array_sort with a comparator that contradicts itself, as on nulls,")
    return f"invoke(lambda {whole}: {fill(template, ranks, whole=whole, refused=refused)}, {array})"

"""Searching, cutting and extending arrays."""

from sdl.sql import types as t
from sdl.sql.duckdb_names import quote_text
from sdl.sql.errors import SqlError
from sdl.sql.functions.collections._parts import check_comparable, element_type, packed, tightest_type
from sdl.sql.rules.call import Call
from sdl.sql.rules.coercion import wider_type
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import failure, fill, let
from sdl.sql.rules.value import Value, null
from sdl.sql.types import ArrayType

define("array:reverse", "array -> $0", "list_reverse({0})")
define("array_compact", "array -> $0", "list_filter({0}, lambda x: x IS NOT NULL)")

# Templates over an array and a value of its element type, and the result type if it is not the array's.
_WITH_ELEMENT: dict[str, tuple[str, t.DataType | None]] = {
    "array_contains": (
        "list_contains({0}, {1}) OR nullif(list_position({0}, NULL) IS NOT NULL OR {1} IS NULL, true)",
        t.BOOLEAN,
    ),
    "array_position": (
        "CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL"
        " THEN CAST(coalesce(list_position({0}, {1}), 0) AS BIGINT) END",
        t.BIGINT,
    ),
    "array_remove": (
        "CASE WHEN {1} IS NOT NULL THEN list_filter({0}, lambda x: x IS DISTINCT FROM {1}) END",
        None,
    ),
    "array_append": ("{0} || list_value({1})", None),
    "array_prepend": ("list_value({1}) || {0}", None),
}


def _alike(call: Call, array: Value, value: Value) -> tuple[Value, Value]:
    if call.name == "array_contains":
        common = wider_type(element_type(array), value.type, call.ansi, strings=False)
    else:
        common = tightest_type(element_type(array), value.type, call.ansi)
    if common is None:
        raise SqlError(f"{call.name} cannot mix {array.type} with {value.type}", hint="add a CAST")
    return call.cast(array, ArrayType(common)), call.cast(value, common)


@rule(" ".join(_WITH_ELEMENT), "array, any")
def _with_element(call: Call) -> Value:
    template, result = _WITH_ELEMENT[call.name]
    if call.name == "array_contains" and call.args[1].type == t.VOID:
        raise SqlError("array_contains cannot look for null", hint="try exists(a, x -> x IS NULL)")
    array, value = _alike(call, *call.args)
    if not call.name.endswith("pend"):
        check_comparable(value.type, f"the elements in {call.name}")
    return Value(fill(template, array, value), result or array.type)


@rule("array_insert", "array, exact int|smallint|tinyint, any")
def _insert(call: Call) -> Value:
    array, value = _alike(call, call.args[0], call.args[2])
    template = (
        "CASE WHEN {0} IS NULL THEN NULL WHEN {1} = 0 THEN {zero}"
        " WHEN {1} > 0 THEN list_resize({0}, {1} - 1) || list_value({2}) || list_slice({0}, {1}, len({0}))"
        " WHEN {1} < 0 THEN list_slice({0}, 1, greatest(len({0}) + {1} + 1, 0)) || list_value({2})"
        " || list_reverse(list_resize(list_reverse({0}), -1 - {1})) END"
    )
    zero = failure("array_insert counts from 1, so the position cannot be 0")
    return Value(fill(template, array, call.cast(call.args[1], t.INT), value, zero=zero), array.type)


@rule("slice", "array, int, int -> $0")
def _slice(call: Call) -> str:
    start, length = (value.constant for value in call.args[1:])
    if isinstance(start, int) and isinstance(length, int) and start > 0 and length >= 0:
        return f"list_slice({call.args[0]}, {start}, {start + length - 1})"
    template = (
        "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL WHEN {1} = 0 OR {2} < 0 THEN {invalid}"
        " WHEN {1} > 0 THEN list_slice({0}, {1}, CAST({1} AS BIGINT) + {2} - 1)"
        " ELSE list_slice(list_slice({0}, {1}, -1), 1, CASE WHEN len({0}) + {1} < 0 THEN 0 ELSE {2} END) END"
    )
    invalid = failure("slice needs a start other than 0, and a length that is not negative")
    return fill(template, *call.args, invalid=invalid)


@rule("array:concat", "any...")
def _concat(call: Call) -> Value:
    if not all(isinstance(value.type, ArrayType) for value in call.args):
        raise SqlError("concat cannot mix arrays with other values", hint="wrap the value in array()")
    arrays = call.unify(call.args)
    return Value(f"({' || '.join(map(str, arrays))})", arrays[0].type)


@rule("flatten", "array")
def _flatten(call: Call) -> Value:
    inner = element_type(call.args[0])
    if not isinstance(inner, ArrayType):
        raise SqlError(f"flatten takes an array of arrays, not {call.args[0].type}")
    return Value(fill("CASE WHEN list_count({0}) = len({0}) THEN flatten({0}) END", call.args[0]), inner)


@rule("array_repeat", "any, int")
def _repeat(call: Call) -> Value:
    value, count = call.args
    kind = ArrayType(value.type)
    return null(kind) if count.constant is None else Value(f"repeat(list_value({value}), {count})", kind)


@rule("array_join", "array<string>, string, string? -> string")
def _join(call: Call) -> str:
    array, separator, *filler = call.args
    items = fill("list_filter({0}, lambda x: x IS NOT NULL)", array)
    if filler:
        filled = "CASE WHEN {1} IS NOT NULL THEN list_transform({0}, lambda x: coalesce(x, {1})) END"
        items = fill(filled, array, *filler)
    if isinstance(separator.constant, str):
        template = (
            "CASE WHEN {0} IS NOT NULL THEN coalesce(list_aggr({0}, 'string_agg', {separator}), '') END"
        )
        return fill(template, items if filler else array, separator=quote_text(separator.constant))
    # DuckDB joins only with a constant.
    template = "substr(array_to_string(list_transform({0}, lambda x: {1} || x), ''), length({1}) + 1)"
    return fill(template, items, separator)


@rule("arrays_zip", "array...")
def _zip(call: Call) -> Value:
    labels = [array.label or str(index) for index, array in enumerate(call.args)]

    def row(names: tuple[str, ...]) -> Value:
        pairs = zip(names, call.args, strict=True)
        return packed(
            labels, [Value(f"list_extract({name}, i)", element_type(array)) for name, array in pairs]
        )

    def zipped(*names: str) -> str:
        known = " AND ".join(f"{name} IS NOT NULL" for name in names) or "true"
        longest = f"greatest(0{''.join(f', len({name})' for name in names)})"
        rows = f"list_transform(generate_series(1, {longest}), lambda i: {row(names)})"
        return f"(CASE WHEN {known} THEN {rows} END)"

    return Value(let(call.args, zipped), ArrayType(row(tuple(labels)).type))

"""Finding and cutting out parts of strings."""

from sdl.sql import types as t
from sdl.sql.functions.strings._fallback import in_python
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import Sql, failure, fill, let_values
from sdl.sql.rules.value import Value, constant

_ALL = constant(2**31 - 1, t.INT)
_ONE = constant(1, t.INT)
_NTH_POSITION = in_python("words:nth_position", "INTEGER")
_UP_TO_DELIMITER = in_python("words:up_to_delimiter")


def _start(position: Value) -> Sql:
    """Spark reads 0 as 1."""
    if isinstance(position.constant, int):
        return position if position.constant else _ONE
    return fill("CASE WHEN {0} = 0 THEN 1 ELSE {0} END", position)


def _count(size: Value) -> Sql:
    """Spark reads a negative one as 0."""
    if isinstance(size.constant, int):
        return str(max(size.constant, 0))
    return fill("CASE WHEN {0} < 0 THEN 0 ELSE {0} END", size)


def _slice(whole: Value, position: Value, size: Value) -> str:
    start, count = _start(position), _count(size)
    if whole.type == t.BINARY:
        digits = "substring(hex({0}), {1} * 2::BIGINT - ({1} > 0)::INTEGER, {2} * 2::BIGINT)"
        return f"unhex({fill(digits, whole, start, count)})"
    return f"substring({whole}, {start}, {count})"


@rule("substring substr", "string|binary, int, int=2147483647 -> $0")
def _substring(call: Call) -> str:
    return _slice(*call.args)


@rule("left", "string|binary, int -> $0")
def _left(call: Call) -> str:
    return _slice(call.args[0], _ONE, call.args[1])


@rule("right", "string, int -> string")
def _right(call: Call) -> str:
    return f"right({call.args[0]}, {_count(call.args[1])})"


@rule("overlay", "string, string, int, int=-1 -> string")
@rule("overlay", "exact binary, exact binary, int, int=-1 -> binary")
def _overlay(call: Call) -> str:
    def body(whole: Value, patch: Value, position: Value, size: Value) -> str:
        replaced = f"CASE WHEN {size} < 0 THEN {call.apply('length', patch)} ELSE {size} END"
        head = _slice(whole, _ONE, Value(f"({position} - 1)", t.INT))
        return f"({head} || {patch} || {_slice(whole, Value(f'({position} + {replaced})', t.INT), _ALL)})"

    return let_values(call.args, body)


for _name, _test in (("contains", "contains"), ("startswith", "prefix"), ("endswith", "suffix")):
    define(_name, "string, string -> boolean", _test + "({0}, {1})")
    _bytes = [rf"regexp_replace(hex({{{index}}}), '..', '<\0>', 'g')" for index in (0, 1)]
    define(_name, "exact binary, exact binary -> boolean", f"{_test}({', '.join(_bytes)})")

define("instr", "string, string -> int", "CAST(instr({0}, {1}) AS INTEGER)")
define("instr", "string, string, int, int=1 -> int", _NTH_POSITION("{args}"))
define(
    "find_in_set",
    "string, string -> int",
    "CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL "
    "THEN coalesce(list_position(string_split({1}, ','), {0}), 0) END",
)


@rule("locate position", "string, string, int=1 -> int")
def _locate(call: Call) -> str:
    if call.args[2].constant == 1:
        return fill("CAST(instr({1}, {0}) AS INTEGER)", *call.args)
    template = (
        "CAST(CASE WHEN {2} IS NULL THEN 0 WHEN {0} IS NULL OR {1} IS NULL THEN NULL WHEN {2} < 1 THEN 0 "
        "WHEN {0} = '' THEN 1 ELSE coalesce(nullif(instr(substring({1}, {2}), {0}), 0) + {2} - 1, 0) END "
        "AS INTEGER)"
    )
    return fill(template, *call.args)


@rule("split_part", "string, string, int -> string")
def _split_part(call: Call) -> str:
    if all(value.is_constant and value.constant for value in call.args[1:]):
        return fill("split_part({0}, {1}, {2})", *call.args)
    template = (
        "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL WHEN {2} = 0 THEN {zero} "
        "WHEN {1} <> '' THEN split_part({0}, {1}, {2}) WHEN {2} IN (1, -1) THEN {0} ELSE '' END"
    )
    return fill(template, *call.args, zero=failure("split_part counts from 1 or from -1, not from 0"))


@rule("substring_index", "string, string, int -> string")
def _substring_index(call: Call) -> str:
    text, delimiter, count = call.args
    mark = delimiter.constant if delimiter.is_constant else None
    # Spark counts occurrences that overlap, which splitting does not.
    if not mark or any(mark.startswith(mark[index:]) for index in range(1, len(mark))):
        return _UP_TO_DELIMITER(text, delimiter, count)
    if count.constant in (1, -1):
        return f"split_part({text}, {delimiter}, {count})"
    template = (
        "CASE WHEN {0} IS NULL THEN NULL WHEN {2} >= 0 THEN concat_ws({1}, string_split({0}, {1})[:{2}]) "
        "WHEN {2} < 0 THEN concat_ws({1}, string_split({0}, {1})[{2}:]) END"
    )
    return fill(template, *call.args)

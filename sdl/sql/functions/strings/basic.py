"""Measuring, joining, trimming and padding strings."""

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import fill
from sdl.sql.rules.value import Value, constant

_LENGTH = "length len char_length character_length"
define(_LENGTH, "string -> int", "CAST(length({0}) AS INTEGER)")
define(_LENGTH, "binary -> int", "CAST(octet_length({0}) AS INTEGER)")
define("octet_length", "string -> int", "CAST(strlen({0}) AS INTEGER)")
define("octet_length", "binary -> int", "CAST(octet_length({0}) AS INTEGER)")
define("bit_length", "string -> int", "CAST(strlen({0}) * 8 AS INTEGER)")
define("bit_length", "binary -> int", "CAST(octet_length({0}) * 8 AS INTEGER)")

define("ascii", "string -> int", "ascii({0})")
define("chr char", "bigint -> string", "CASE WHEN {0} < 0 THEN '' ELSE chr(CAST({0} & 255 AS INTEGER)) END")
define("repeat", "string, int -> string", "repeat({0}, {1})")
define("space", "int -> string", "repeat(' ', {0})")
define("replace", "string, string, string='' -> string", "replace({0}, {1}, {2})")
define("quote", "string -> string", r"'''' || replace({0}, '''', '\''') || ''''")


def _texts_or_bytes(call: Call, values: list[Value]) -> list[Value]:
    if all(value.type == t.BINARY for value in values):
        return values
    if nested := next((value.type for value in values if t.is_nested(value.type)), None):
        raise SqlError(f"{call.name} takes strings, not {nested}", hint="add a CAST")
    return [call.cast(value, t.STRING) for value in values]


@rule("concat ||", "any...", shown="concat({args})")
def _concat(call: Call) -> Value:
    if any(isinstance(value.type, t.ArrayType) for value in call.args):
        return call.apply("array:concat", *call.args)
    parts = _texts_or_bytes(call, call.args)
    if all(isinstance(part.constant, str) for part in parts):
        return constant("".join(part.constant for part in parts), t.STRING)
    if len(parts) > 2 and parts[0].type == t.STRING:
        # One copy is faster than a chain of them, but DuckDB's concat skips nulls.
        fields = [f"{{{index}}}" for index in range(len(parts))]
        tests = (
            f"{field} IS NOT NULL"
            for field, part in zip(fields, parts, strict=True)
            if not isinstance(part.constant, str)
        )
        return Value(
            fill(f"CASE WHEN {' AND '.join(tests)} THEN concat({', '.join(fields)}) END", *parts), t.STRING
        )
    return Value(f"({' || '.join(map(str, parts))})", parts[0].type)


@rule("concat_ws", "string, string|array<string>... -> string")
def _concat_ws(call: Call) -> str:
    return f"concat_ws({', '.join(map(str, call.args))}{', NULL' if len(call.args) == 1 else ''})"


@rule("elt", "int, any, any...")
def _elt(call: Call) -> Value:
    choices = _texts_or_bytes(call, call.args[1:])
    cases = " ".join(f"WHEN {{0}} = {n} THEN {{{n}}}" for n in range(1, len(call.args)))
    fail = call.fail(f"the index of elt is not between 1 and {len(choices)}")
    template = f"CASE {cases} WHEN {{0}} IS NOT NULL THEN {{fail}} END"
    return Value(fill(template, call.args[0], *choices, fail=fail), choices[0].type)


# DuckDB's own choice of what to trim includes spaces beyond ASCII, and naming one is slow.
for _function, _side, _is_trimmed in (
    ("trim", "BOTH", "{0} >= '!' AND NOT suffix({0}, ' ')"),
    ("ltrim", "LEADING", "{0} >= '!'"),
    ("rtrim", "TRAILING", "NOT suffix({0}, ' ')"),
):
    _spaces = (
        f"CASE WHEN {_is_trimmed} THEN {{0}} WHEN strlen({{0}}) = length({{0}}) THEN {_function}({{0}})"
        f" ELSE {_function}({{0}}, ' ') END"
    )
    define("trim btrim" if _side == "BOTH" else _function, "string -> string", _spaces)
    _shown = f"TRIM({_side} {{0}} FROM {{1}})"
    define(_function, "string, string -> string", _function + "({1}, {0})", shown=_shown)
define("btrim", "string, string -> string", "trim({0}, {1})")


@rule("lpad rpad", "exact binary, int, exact binary? -> binary")
@rule("lpad rpad", "string, int, string=' ' -> string")
def _pad(call: Call) -> str:
    if call.args[0].type == t.BINARY:
        call.args[2:] = call.args[2:] or [constant(b"\0", t.BINARY)]
        data, size, filler = call.args
        digits = (
            Value(f"hex({data})", t.STRING),
            Value(f"({size} * 2)", t.INT),
            Value(f"hex({filler})", t.STRING),
        )
        return f"unhex({call.apply(call.name, *digits)})"
    padded = call.name + "({0}, {1}, {2})"
    if call.args[2].is_constant and call.args[2].constant:
        return fill(padded, *call.args)
    return fill(
        f"CASE WHEN {{2}} = '' THEN left({{0}}, ({{1}} > 0)::INTEGER * {{1}}) ELSE {padded} END", *call.args
    )


@rule("reverse", "string|binary|array")
def _reverse(call: Call) -> Value:
    (value,) = call.args
    if isinstance(value.type, t.ArrayType):
        return call.apply("array:reverse", value)
    if value.type == t.BINARY:
        return Value(rf"unhex(reverse(regexp_replace(hex({value}), '(.)(.)', '\2\1', 'g')))", t.BINARY)
    # Beyond ASCII, DuckDB reverses graphemes where Spark reverses code points.
    by_code_point = "concat_ws('', list_reverse(string_split({0}, '')))"
    template = f"CASE WHEN strlen({{0}}) > length({{0}}) THEN {by_code_point} ELSE reverse({{0}}) END"
    return Value(fill(template, value), t.STRING)

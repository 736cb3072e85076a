"""Operators and functions on the bits of integers."""

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.errors import SqlError
from sdl.sql.functions.numbers._integers import widened, wrapped
from sdl.sql.rules.call import Call
from sdl.sql.rules.literals import BITS
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import failure, fill
from sdl.sql.rules.value import Value

_SHIFTS = {"shiftleft": "<<", "shiftright": ">>", "shiftrightunsigned": ">>>"}

define("~", "exact integral -> $0", "~ {0}", shown="~{0}")
define("bit_count", "exact integral|boolean -> int", "CAST(bit_count(CAST({0} AS BIGINT)) AS INTEGER)")


@rule("& | ^", "any, any", shown="({0} {name} {1})")
def _bitwise(call: Call) -> Value:
    left, right = call.unify(call.args)
    kind = t.INT if left.type == t.VOID else left.type
    if kind not in t.INTEGRALS:
        raise SqlError(f"{call.name} takes integers, not {kind}")
    template = "xor({0}, {1})" if call.name == "^" else f"{{0}} {call.name} {{1}}"
    return Value(fill(template, call.cast(left, kind), call.cast(right, kind)), kind)


@rule(" ".join(_SHIFTS), "int|bigint, int -> $0")
@rule(" ".join(_SHIFTS.values()), "int|bigint, int -> $0", shown="({0} {name} {1})")
def _shift(call: Call) -> str:
    """Java takes the distance modulo the width."""
    (number, distance), operator = call.args, _SHIFTS.get(call.name, call.name)
    bits = BITS[number.type]
    places = f"({distance} & {bits - 1})"
    if operator == ">>":
        return f"CAST({number} >> {places} AS {duckdb_type(number.type)})"
    unsigned = f"({widened(number, number.type)} & {2**bits - 1})"
    return wrapped(f"({unsigned} {operator[:2]} {places})", number.type)


@rule("bit_get getbit", "integral, int -> tinyint")
def _bit_get(call: Call) -> str:
    bits = BITS[call.args[0].type]
    outside = failure(f"the bit position must be from 0 to {bits - 1}")
    template = "CASE WHEN {1} BETWEEN 0 AND {last} THEN CAST(({0} >> {1}) & 1 AS TINYINT)"
    template += " WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN {outside} END"
    return fill(template, *call.args, last=bits - 1, outside=outside)

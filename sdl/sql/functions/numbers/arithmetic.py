"""Arithmetic operators."""

from sdl.sql import types as t
from sdl.sql.errors import Unsupported
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.templates import fill
from sdl.sql.rules.value import Value

define("negative", "numeric -> $0", "- {0}", shown="(- {0})")


@rule("+ - * /", "any, any", shown="({0} {name} {1})")
def _arithmetic(call: Call) -> Value:
    if any(t.is_temporal(value.type) for value in call.args):
        from sdl.sql.functions.datetimes.arithmetic import temporal_arithmetic

        return temporal_arithmetic(call, call.name, *call.args)
    left, right = call.unify(call.args)
    if left.type not in (*t.INTEGRALS, *t.FLOATS):
        raise Unsupported(f"{call.name} on {left.type}")
    if call.name == "/":
        left, right = call.cast(left, t.DOUBLE), call.cast(right, t.DOUBLE)
        template = "CASE WHEN {1} = 0 AND {0} IS NOT NULL THEN {fail} ELSE {0} / {1} END"
        return Value(fill(template, left, right, fail=call.fail("division by zero")), t.DOUBLE)
    return Value(f"({left} {call.name} {right})", left.type)

"""Joining and measuring strings."""

from sdl.sql import types as t
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import define, rule
from sdl.sql.rules.value import Value

define("length", "string -> int", "CAST(length({0}) AS INTEGER)")
define("upper", "string -> string", "upper({0})")


@rule("concat ||", "any...", shown="concat({args})")
def _concat(call: Call) -> Value:
    if any(isinstance(value.type, t.ArrayType) for value in call.args):
        return call.apply("array:concat", *call.args)
    parts = [call.cast(value, t.STRING).sql for value in call.args]
    return Value(f"({' || '.join(parts)})" if parts else "''", t.STRING)

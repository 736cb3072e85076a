"""Operators on dates, timestamps and intervals."""

from sdl.sql.errors import Unsupported
from sdl.sql.rules.call import Call
from sdl.sql.rules.value import Value


def temporal_arithmetic(call: Call, operator: str, *operands: Value) -> Value:
    """`+`, `-`, `*`, `/` or `div` on two operands, or `-` or `abs` on one. At least one is temporal."""
    raise Unsupported(f"{operator} on {' and '.join(str(operand.type) for operand in operands)}")

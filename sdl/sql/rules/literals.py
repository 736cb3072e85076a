"""Literals, from Spark's spelling of them."""

import math
import re
import struct
from decimal import Decimal
from functools import cache

from msgspec.structs import replace

from sdl.sql import types as t
from sdl.sql.errors import SqlError
from sdl.sql.rules.value import Value, constant, null
from sdl.sql.settings import Settings
from sdl.sql.types import DataType, DecimalType

BITS: dict[DataType, int] = {t.TINYINT: 8, t.SMALLINT: 16, t.INT: 32, t.BIGINT: 64}

_NUMBER = re.compile(r"(-?(?:\d{1,400}(\.\d*)?|(\.\d+))(E[+-]?\d{1,4})?)(Y|S|L|F|D|BD)?", re.ASCII)
_BINARY = re.compile(r"X['\"]([0-9A-F]*)['\"]")
_SUFFIXES = {"Y": t.TINYINT, "S": t.SMALLINT, "L": t.BIGINT, "F": t.FLOAT, "D": t.DOUBLE}


def fits(number: int, integral: DataType) -> bool:
    return -(1 << BITS[integral] - 1) <= number < 1 << BITS[integral] - 1


def literal(spelling: str, settings: Settings) -> Value:
    """A number, a binary, or a keyword with its text, such as `DATE '2024-01-31'`."""
    keyword, _, rest = spelling.partition(" ")
    if rest:
        from sdl.sql.functions.datetimes.literals import typed_literal

        return typed_literal(keyword, rest, settings)
    if match := _BINARY.fullmatch(spelling.upper()):
        return constant(bytes.fromhex("0" * (len(match[1]) % 2) + match[1]), t.BINARY)
    if spelling.endswith(("'", '"')):
        raise SqlError(f"{spelling[:40]} is not a literal", hint="a string takes no prefix but r")
    return replace(_number(spelling), is_literal=True)


@cache
def default_value(spelling: str) -> Value:
    """The default of a parameter in a signature."""
    if spelling.startswith("'"):
        return constant(spelling[1:-1], t.STRING)
    if spelling in ("true", "false"):
        return constant(spelling == "true", t.BOOLEAN)
    return null() if spelling == "null" else _number(spelling)


def _number(spelling: str) -> Value:
    match = _NUMBER.fullmatch(spelling.upper())
    if not match:
        raise SqlError(f'"{spelling[:40]}" is not a number')
    digits, fraction, exponent, suffix = match[1], match[2] or match[3], match[4], match[5]
    data_type = _SUFFIXES.get(suffix) or (t.DOUBLE if exponent and not suffix else None)
    if data_type in t.FLOATS:
        return _floating(digits, data_type or t.DOUBLE)
    if not (fraction or exponent or suffix == "BD"):
        for candidate in [data_type] if data_type else [t.INT, t.BIGINT]:
            if fits(int(digits), candidate):
                return constant(int(digits), candidate)
    number = Decimal(format(Decimal(digits), "f"))
    scale = -int(number.as_tuple().exponent)
    precision = max(len(number.as_tuple().digits), scale)
    if data_type or precision > t.MAX_PRECISION:
        raise SqlError(f"{spelling[:60]} does not fit {data_type or 'a decimal of 38 digits'}")
    return constant(number or abs(number), DecimalType(precision, scale))


def _floating(digits: str, data_type: DataType) -> Value:
    number = float(digits)
    if abs(number) > (3.4028235e38 if data_type == t.FLOAT else math.nextafter(math.inf, 0)):
        raise SqlError(f"{digits} does not fit {data_type}")
    shown = java_text(number)
    if data_type == t.FLOAT:
        number = struct.unpack("f", struct.pack("f", number))[0]
    return constant(number, data_type).named(shown)


def java_text(number: float) -> str:
    """A finite double as Java prints it."""
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    mantissa, _, exponent = format(Decimal(repr(number)).normalize(), "E").partition("E")
    return f"{mantissa if '.' in mantissa else mantissa + '.0'}E{int(exponent)}"

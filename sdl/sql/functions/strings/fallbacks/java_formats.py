"""Numbers as Java's `DecimalFormat` and `Formatter` write them."""

import math
import re
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal, localcontext

import pyarrow as pa

from sdl.sql.functions.strings._number_formats import DecimalFormat, read_decimal_format, read_specifier
from sdl.sql.rules.by_row import by_row, refused

_MOST_DECIMALS = 340


def _shortest(number: float) -> Decimal:
    if abs(number) >= 2**53 or 0 < abs(number) < 1e-308:
        # At these extremes, Java does not always pick the shortest digits.
        raise refused(f"formatting the double {number}")
    return Decimal(repr(number))


def _written(number: Decimal, form: str, rounding: str) -> str:
    with localcontext(rounding=rounding):
        return format(number.copy_abs(), form)


@by_row(pa.string())
def decimal_format(number: int | float | Decimal, form: int | str) -> str | None:
    if isinstance(form, str):
        pattern = read_decimal_format(form)
    elif form < 0:
        return None
    elif form > _MOST_DECIMALS:
        raise refused(f"formatting with {form} decimals")
    else:
        pattern = DecimalFormat("", 1, 3, form, form, "")
    if math.isnan(number):
        return "NaN"
    if "%" in pattern.prefix + pattern.suffix:
        with localcontext(prec=50):
            number *= 100
    digits = "∞" if math.isinf(number) else _digits(number, pattern)
    if math.copysign(1, number) < 0:
        return digits.join(pattern.negative or (f"-{pattern.prefix}", pattern.suffix))
    return pattern.prefix + digits + pattern.suffix


def _digits(number: int | float | Decimal, pattern: DecimalFormat) -> str:
    exact = Decimal(number)
    if isinstance(number, float) and -int(_shortest(number).as_tuple().exponent) <= pattern.most_decimals:
        exact = _shortest(number)
    elif pattern.most_decimals >= 3 and abs(number) == float(f"5e-{pattern.most_decimals + 1}"):
        # Java takes this for a tie, though the double lies to one side of it.
        exact = Decimal(0)
    whole, _, fraction = _written(exact, f".{pattern.most_decimals}f", ROUND_HALF_EVEN).partition(".")
    whole = whole.lstrip("0").zfill(pattern.fewest_whole)
    fraction = fraction.rstrip("0").ljust(pattern.fewest_decimals, "0")
    if pattern.group_size:
        whole = re.sub(rf"\B(?=(?:.{{{pattern.group_size}}})+$)", ",", whole)
    return f"{whole}.{fraction}" if fraction else whole or "0"


@by_row(pa.string())
def format_value(text: str, value: str | int | float, bits: int) -> str:
    specifier = read_specifier(text)
    flags, kind = specifier.flags, specifier.conversion.lower()
    if isinstance(value, str):
        if specifier.precision is not None and max(value[: specifier.precision], default="") > "\uffff":
            raise refused(f"{text} on characters beyond U+FFFF")
        return specifier.padded(value[: specifier.precision])
    if math.isnan(value):
        return specifier.padded("NaN")
    grouping = "," if "," in flags else ""
    if isinstance(value, int):
        value = value if kind == "d" else value % 2**bits
        digits = format(abs(value), grouping + kind)
    elif math.isinf(value):
        digits, flags = "Infinity", flags.replace("0", "")
    else:
        places = 6 if specifier.precision is None else specifier.precision
        number = _shortest(value)
        digits, _, exponent = _written(number, f"{grouping}.{places}{kind}", ROUND_HALF_UP).partition("e")
        digits += f"e{int(exponent) if value else 0:+03}" if exponent else ""
    before, after = "+" if "+" in flags else " " if " " in flags else "", ""
    if math.copysign(1, value) < 0:
        before, after = ("(", ")") if "(" in flags else ("-", "")
    width = specifier.width - len(before + after) if "0" in flags else 0
    return specifier.padded(before + digits.zfill(width) + after)

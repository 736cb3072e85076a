"""Reads the formats of `to_char` and `to_number`, of `format_number`, and of `format_string`."""

import re
from functools import lru_cache
from typing import NamedTuple

from sdl.sql.errors import SqlError, Unsupported


class Picture(NamedTuple):
    """A format such as `S$9,999.00`. In its parts, MI is `-` and PR is `>`."""

    sign: str
    currency: str
    whole: str
    point: str
    fraction: str
    end: str

    @property
    def whole_digits(self) -> int:
        return len(self.whole.replace(",", ""))


@lru_cache(maxsize=256)
def read_picture(text: str) -> Picture:
    plain = text.upper().replace("MI", "-").replace("PR", ">").replace("G", ",").replace("D", ".")
    match = re.fullmatch(r"([S-]?)(\$?)((?:[09]+(?:,[09]+)*)?)(?:(\.)([09]*))?([S>-]?)", plain)
    if not match or not (match[3] or match[5]) or (match[1] and match[6]):
        raise Unsupported(f'the number format "{text}"', hint="write one like S$9,999.00 or 0000MI")
    return Picture(*match.groups(""))


class DecimalFormat(NamedTuple):
    """A pattern of Java's class of that name, such as `#,##0.00`."""

    prefix: str
    fewest_whole: int
    group_size: int
    fewest_decimals: int
    most_decimals: int
    suffix: str
    negative: tuple[str, str] | None = None
    """The prefix and suffix of a negative number, if the pattern has its own after a `;`."""


@lru_cache(maxsize=256)
def read_decimal_format(text: str) -> DecimalFormat:
    if both := re.fullmatch(r"([^;%]+);([^#0-9,.;'E‰¤%]*)[#0][#0,]*(?:\.[0#]+)?([^#0-9,.;'E‰¤%]*)", text):
        positive, negative = read_decimal_format(both[1]), (both[2], both[3])
        return positive._replace(
            negative=None if negative == (positive.prefix, positive.suffix) else negative
        )
    affix = "([^#0-9,.;'E‰¤-]*)"
    match = re.fullmatch(rf"{affix}([#,]*[0,]*)(?<=[#0])(?:\.(?=[0#])(0*)(#*))?{affix}", text or "#,###")
    if not match or text.count("%") > 1:
        raise Unsupported(f'the number format "{text}"', hint="write one like #,##0.00")
    prefix, whole, zeros, optional, suffix = match.groups("")
    # Java reads `#.##` as `0.##`.
    fewest = whole.count("0") or int(not text or bool(optional and not zeros))
    group_size = len(whole.rpartition(",")[2]) if "," in whole else 0
    return DecimalFormat(prefix, fewest, group_size, len(zeros), len(zeros + optional), suffix)


class Specifier(NamedTuple):
    """One of Java's `Formatter`, such as `%-8.2f`."""

    flags: str
    width: int
    precision: int | None
    conversion: str

    def padded(self, text: str) -> str:
        padding = " " * (self.width - len(text.encode("utf-16-le")) // 2)
        text = text.upper() if self.conversion.isupper() else text
        return text + padding if "-" in self.flags else padding + text


_FLAGS = {"s": "-", "b": "-", "d": "-+ 0,(", "x": "-0", "o": "-0", "f": "-+ 0,(", "e": "-+ 0("}


@lru_cache(maxsize=256)
def read_specifier(text: str) -> Specifier:
    match = re.fullmatch(r"%([-+ 0,(]*)([1-9][0-9]{0,4})?(?:\.([0-9]{1,3}))?([sSbBdxXofeE])", text)
    if not match or set(match[1]) - set(_FLAGS[match[4].lower()]):
        raise Unsupported(f'"{text}" in a format')
    flags, width, precision, conversion = match.groups()
    clashes = len(set(flags)) < len(flags) or {"-", "0"} <= set(flags) or {"+", " "} <= set(flags)
    if clashes or (set(flags) & {"-", "0"} and not width) or (precision and conversion in "dxXo"):
        raise SqlError(f'"{text}" is not valid in a format')
    return Specifier(flags, int(width or 0), int(precision) if precision else None, conversion)

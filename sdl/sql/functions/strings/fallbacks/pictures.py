"""Writes and reads numbers in formats such as `S$9,999.00`."""

import re
from decimal import Decimal
from functools import lru_cache
from itertools import zip_longest

import pyarrow as pa

from sdl.sql.functions.strings._number_formats import Picture, read_picture
from sdl.sql.rules.by_row import by_row

_SPACE = r"[^\S\x85\xa0\u2007\u202f]"
_SIGNS = {"": "()", "S": "([+-]?)", "-": "(-?)"}


@by_row(pa.string())
def write_picture(number: Decimal, form: str) -> str:
    picture = read_picture(form)
    whole, _, fraction = format(number.copy_abs(), "f").partition(".")
    whole, fraction = whole.lstrip("0"), fraction.rstrip("0")
    if len(whole) > picture.whole_digits or len(fraction) > len(picture.fraction):
        whole, fraction = "#" * picture.whole_digits, "#" * len(picture.fraction)
    signs = {"": ("", ""), "S": ("-", "+"), "-": ("-", " "), ">": (">", "  ")}
    sign, end = (signs[part][number >= 0] for part in (picture.sign, picture.end))
    text = ("<" if end == ">" else sign) + picture.currency
    digits = whole.rjust(picture.whole_digits)
    for index, group in enumerate(picture.whole.split(",")):
        text += "" if not index else "," if text[-1:].isdigit() else " "
        part, digits = digits[: len(group)], digits[len(group) :]
        text += part.replace(" ", "0") if group.startswith("0") else part
    text = re.sub(r"^([-+<])( +)", r"\2\1", text)
    if picture.point:
        text = re.sub(" $", "0", text) + (
            "." + fraction.ljust(len(picture.fraction), "0") if picture.fraction else " "
        )
    body = text.rstrip(" ")
    return body + end + text[len(body) :]


@lru_cache(maxsize=256)
def _reader(picture: Picture) -> re.Pattern[str]:
    fraction = rf"(?:\.((?:\d|{_SPACE}){'*+' if picture.fraction else '{0}'}))?" if picture.point else "()"
    number = rf"{re.escape(picture.currency)}((?:[\d,]|{_SPACE})*+){fraction}"
    if picture.end == ">":
        return re.compile(f"(<)?{number}((?(1)>))")
    return re.compile(_SIGNS[picture.sign] + number + _SIGNS[picture.end])


@by_row(pa.string())
def parse_picture(text: str, form: str, is_strict: bool) -> str | None:
    picture = read_picture(form)
    if match := _reader(picture).fullmatch(text):
        sign, whole, fraction, end = ("".join(part.split()) for part in match.groups(""))
        groups = zip_longest(reversed(whole.split(",")), reversed(picture.whole.split(",")), fillvalue="")
        fits = all(
            len(given) == len(room) if room[:1] == "0" else len(given) <= len(room) for given, room in groups
        )
        digits = whole.replace(",", "")
        if (
            fits
            and whole.count(",") <= picture.whole.count(",")
            and len(fraction) <= len(picture.fraction)
            and digits + fraction
        ):
            return format(Decimal(f"{'-' if sign + end in ('-', '<>') else ''}0{digits}.{fraction}"), "f")
    if is_strict:
        raise ValueError(
            f"'{text}' does not have the format '{form}'; try_to_number gives null for such values"
        )
    return None

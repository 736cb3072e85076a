"""Character sets and number bases."""

import re
from string import ascii_uppercase, digits

import numpy as np
import pyarrow as pa

from sdl.sql.rules.by_row import by_row

_CHARSETS = ("us-ascii", "iso-8859-1", "utf-8", "utf-16be", "utf-16le", "utf-16", "utf-32")
_DIGITS = digits + ascii_uppercase


def _codec(charset: str, data: bytes = b"") -> str:
    name = charset.lower()
    if name not in _CHARSETS:
        raise ValueError(f'the character set "{charset}" is not one of {", ".join(_CHARSETS)}')
    # Without a byte order mark, Java takes the high byte to come first.
    marks = {"utf-16": (b"\xfe\xff", b"\xff\xfe"), "utf-32": (b"\0\0\xfe\xff", b"\xff\xfe\0\0")}
    return name + "be" if name in marks and not data.startswith(marks[name]) else name


@by_row(pa.binary())
def to_charset(text: str, charset: str) -> bytes:
    mark = "\ufeff" if text and charset.lower() == "utf-16" else ""
    return (mark + text).encode(_codec(charset))


@by_row(pa.string())
def from_charset(data: bytes, charset: str) -> str:
    return data.decode(_codec(charset, data))


@by_row(pa.string())
def change_base(text: str, source: int, target: int, ansi: bool) -> str | None:
    """The number has 64 bits, and a sign only if the target base is negative."""
    text = text.strip(" ")
    if not (text and 2 <= source <= 36 and 2 <= abs(target) <= 36):
        return None
    is_negative = text.startswith("-")
    leading = re.findall(f"^-?0*([{_DIGITS[:source]}]{{0,65}})", text, re.IGNORECASE | re.ASCII)[0]
    number = int(leading or "0", source)
    if number >= 2**64 and ansi:
        raise ValueError(f"conv cannot hold {text} in 64 bits")
    number = min(number, 2**64 - 1)
    if target > 0 and is_negative:
        number = 2**64 - 1 if number >= 2**63 else -number % 2**64
    elif target < 0 and number >= 2**63:
        number, is_negative = 2**64 - number, True
    return ("-" if is_negative and target < 0 else "") + np.base_repr(number, abs(target))

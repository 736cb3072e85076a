"""A length of time in an attribute."""

import re
from datetime import timedelta
from typing import Self

import msgspec

from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.errors import SdlError

_UNITS = {
    spelling: unit
    for unit, short in {
        "days": ("d",),
        "hours": ("h",),
        "minutes": ("m",),
        "seconds": ("s",),
        "milliseconds": ("ms", "milli", "millis"),
        "microseconds": ("us", "micro", "micros"),
    }.items()
    for spelling in (unit, unit.removesuffix("s"), *short)
}


class Duration(Parsed):
    """As in HOCON, `36h` or `2 days`, or as in ISO 8601, `PT36H`. The unit is never implied."""

    def __init__(self, text: Text, length: timedelta) -> None:
        self.text = text
        self.length = length

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        hocon = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)\s*([a-z]+)", text.strip())
        try:
            if hocon and hocon[2] in _UNITS:
                return cls(text, timedelta(**{_UNITS[hocon[2]]: float(hocon[1])}))
            if text.startswith("P"):
                return cls(text, msgspec.convert(str(text), timedelta))
        except (OverflowError, msgspec.ValidationError):
            pass
        hint = "write a number and a unit up to days, such as 90m, 36h, 2 days or P1DT12H"
        raise SdlError(f'"{text}" is no duration', text.span, hint)

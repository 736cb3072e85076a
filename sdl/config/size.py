"""A number of bytes in an attribute."""

import re
from decimal import Decimal
from typing import Self

from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.errors import SdlError

_PREFIXES = [("k", "kilo", "kibi"), ("M", "mega", "mebi"), ("G", "giga", "gibi"), ("T", "tera", "tebi")]


def _units() -> dict[str, int]:
    units = dict.fromkeys(("", "B", "b", "byte", "bytes"), 1)
    for power, (letter, decimal, binary) in enumerate(_PREFIXES, 1):
        capital = letter.upper()
        units |= dict.fromkeys((f"{letter}B", f"{decimal}byte", f"{decimal}bytes"), 1000**power)
        short = (letter.lower(), capital, f"{capital}i", f"{capital}iB")
        units |= dict.fromkeys((*short, f"{binary}byte", f"{binary}bytes"), 1024**power)
    return units


class Size(Parsed):
    """As in HOCON: `2GB` counts in powers of 1000, `2GiB` and `2g` in powers of 1024."""

    def __init__(self, text: Text, byte_count: int) -> None:
        self.text = text
        self.byte_count = byte_count

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        found = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]+)?)\s*([A-Za-z]*)", text.strip())
        if not (found and (unit := _units().get(found[2]))):
            hint = "write a number and a unit up to terabytes, such as 500MB, 2GB, 1.5GiB or 2g"
            raise SdlError(f'"{text}" is no size', text.span, hint)
        return cls(text, int(Decimal(found[1]) * unit))

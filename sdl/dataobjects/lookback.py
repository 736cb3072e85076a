"""Which columns can be cursors, and how far below the highest value late rows are looked for."""

import re
from datetime import timedelta
from decimal import Decimal
from typing import Self

from sdl.config.duration import Duration
from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.types import DataType


class Lookback(Parsed):
    def __init__(self, text: Text, length: timedelta | Decimal) -> None:
        self.text = text
        self.length = length

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        is_number = re.fullmatch(r"[0-9]{1,18}(\.[0-9]{1,9})?", text)
        return cls(text, Decimal(text) if is_number else Duration.parse(text, user_code).length)


def check_cursor(name: Text, found: DataType, lookback: Lookback | None) -> None:
    is_time = found in types.DATETIMES
    if not (is_time or types.is_numeric(found) or found == types.STRING):
        raise SdlError(f'"{name}" is a {found}, which is no cursor', name.span)
    if lookback and found != types.STRING and isinstance(lookback.length, timedelta) != is_time:
        hint = "write a duration, such as 2h or 3d" if is_time else "write a plain number"
        raise SdlError(f'this lookback does not fit "{name}", which is a {found}', lookback.text.span, hint)

"""A regular expression in an attribute."""

import re
from typing import Self

from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.errors import SdlError


class Regex(Parsed):
    def __init__(self, text: Text) -> None:
        try:
            self.pattern = re.compile(text)
        except re.error as error:
            place = error.pos or 0
            raise SdlError(
                f"invalid regular expression: {error.msg}", text.locate(place, place + 1)
            ) from error

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        return cls(text)

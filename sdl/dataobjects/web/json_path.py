"""One place in a JSON document, found without building the values around it."""

import re
from typing import Self

import msgspec
from msgspec import Raw

from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.errors import SdlError, did_you_mean

_STEP = re.compile(r"""\.?\[(?:(-?\d{1,9})|'([^']*)'|"([^"]*)")\]|\.([^.\[\]*]+)""")


class Absent(SdlError):
    is_like_a_typo = False


class JsonPath(Parsed):
    """As `a.b`, `$.a[0]` or `['a.b']`; `$` is the whole document."""

    def __init__(self, text: Text, steps: list[str | int]) -> None:
        self.text = text
        self.steps = steps

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        rest = text.removesuffix("[*]")
        rest = rest[1:] if rest[:2] in ("", "$", "$.", "$[") else f".{rest}"
        if _STEP.sub("", rest):
            hint = "write keys with dots between them, as data.items, items[0] or ['odd.key']"
            raise SdlError(f'"{text}" is no path to one value', text.span, hint)
        found = _STEP.findall(rest)
        return cls(text, [int(index) if index else "".join(keys) for index, *keys in found])

    def find(self, document: bytes) -> bytes:
        """The value's JSON; null if it lies under a null. Raises `Absent`, or msgspec's DecodeError."""
        value = msgspec.json.decode(document, type=Raw)
        for step in self.steps:
            try:
                inner = msgspec.json.decode(value, type=dict[str, Raw] | list[Raw] | None)
            except msgspec.ValidationError:
                raise Absent(f'no "{step}"', self.text.span, "there is a plain value") from None
            if inner is None:
                break
            try:
                value = inner[step]  # type: ignore[index]
            except (LookupError, TypeError):
                raise self._absent(inner, step) from None
        return bytes(value)

    def _absent(self, outer: dict[str, Raw] | list[Raw], step: str | int) -> Absent:
        if isinstance(outer, list):
            return Absent(f'no "{step}"', self.text.span, f"there is an array of {len(outer):,} values")
        closest = did_you_mean(str(step), outer)
        keys = f"the keys there are [{', '.join(list(outer)[:20])}]"
        error = Absent(f'no "{step}"', self.text.span, closest or keys)
        error.is_like_a_typo = closest is not None
        return error

"""Partition values in a path or URL of any shape: text with `%column%` and `%column:regex%` tokens."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from sdl.config.model import Parsed, Text
from sdl.config.user_code import UserCode
from sdl.errors import SdlError
from sdl.storage.partitions import Partition, describe

_TOKEN = re.compile(r"%([A-Za-z_]\w*)(?::([^%]+))?%")


class _Token(NamedTuple):
    column: str
    regex: str | None


class Level:
    """One name in a path."""

    def __init__(self, parts: Sequence[str | _Token], columns: Sequence[str], ending: str) -> None:
        spellings = {column.lower(): column for column in columns}
        self._columns: dict[str, str] = {}
        pattern = ""
        for part in parts:
            if isinstance(part, str):
                pattern += ".*?".join(map(re.escape, part.split("*")))
            else:
                group = f"_value{len(self._columns)}"
                self._columns[group] = spellings[part.column.lower()]
                pattern += f"(?P<{group}>{part.regex or '.+?'})"
        self._pattern = re.compile(pattern + ending, re.DOTALL)

    def read(self, name: str, outer: Partition) -> Partition | None:
        """The values so far with those in the name; None if it does not fit."""
        match = self._pattern.fullmatch(name)
        if match is None:
            return None
        values = dict(outer)
        agree = all(values.setdefault(c, match[group]) == match[group] for group, c in self._columns.items())
        return values if agree else None


class Layout(Parsed):
    """A file's name follows directly, so what comes after the last slash is a prefix of that name."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self._levels: list[list[str | _Token]] = [[]]
        position = 0
        for match in _TOKEN.finditer(text):
            self._add_text(text[position : match.start()])
            try:
                re.compile(f"x(?:{match[2] or ''})")
            except re.error as error:
                raise SdlError(
                    f"invalid regular expression: {error.msg}", text.locate(*match.span(2))
                ) from error
            self._levels[-1].append(_Token(match[1], match[2]))
            position = match.end()
        self._add_text(text[position:])

    def _add_text(self, text: str) -> None:
        first, *rest = text.split("/")
        self._levels[-1] += [first] if first else []
        self._levels += [[name] if name else [] for name in rest]

    @classmethod
    def parse(cls, text: Text, user_code: UserCode) -> Self:
        return cls(text)

    @property
    def _parts(self) -> list[str | _Token]:
        return [part for level in self._levels for part in level]

    @property
    def has_wildcard(self) -> bool:
        return any(isinstance(part, str) and "*" in part for part in self._parts)

    def require_closed_end(self) -> None:
        """For files of any name."""
        if any(isinstance(part, _Token) and part.regex is None for part in self._levels[-1][-1:]):
            hint = "end the layout with / or other text, or add a regex, as in %year:[0-9]{4}%"
            raise SdlError(
                "nothing tells where the last value ends and the name starts", self.text.span, hint
            )

    def require_columns(self, columns: Sequence[str]) -> None:
        named = {part.column.lower() for part in self._parts if isinstance(part, _Token)}
        if named != {column.lower() for column in columns}:
            message = (
                f"the layout names [{', '.join(sorted(named))}], not the partitions [{', '.join(columns)}]"
            )
            raise SdlError(message, self.text.span, "write each partition column as %column%")

    def levels(self, columns: Sequence[str], name_regex: str = ".*") -> list[Level]:
        """The folders, then the file."""
        last = len(self._levels) - 1
        return [
            Level(parts, columns, name_regex if n == last else "") for n, parts in enumerate(self._levels)
        ]

    def fill(self, partition: Partition) -> str:
        """The values go in as they are, so the caller must escape or check them."""
        values = {column.lower(): value for column, value in partition.items()}

        def value_of(match: re.Match[str]) -> str:
            if (value := values.get(match[1].lower())) is None:
                raise SdlError(f"the layout cannot hold the partition {describe(partition)}", self.text.span)
            return value

        return _TOKEN.sub(value_of, self.text)

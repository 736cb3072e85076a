"""The values of a config. They are shared between trees, so treat them as frozen."""

import re
from collections.abc import Mapping
from typing import Any

from sdl.source import Source, Span

Place = tuple[Source, int, int]
"""A `Span`, or a bare tuple of its fields, which is much cheaper to make."""


class Value:
    __slots__ = ("place",)

    pending = False
    """Whether this is or holds a substitution. Never so after resolving."""

    def __init__(self, span: Place) -> None:
        self.place = span

    @property
    def span(self) -> Span:
        return Span(*self.place)

    def plain(self) -> Any:
        """The value as dict, list, str, int, float, bool or None."""
        raise NotImplementedError


class Invalid(Value):
    """Stands in for a value whose error has been reported."""

    __slots__ = ()

    def plain(self) -> None:
        return None


class Scalar(Value):
    __slots__ = ("value",)

    def __init__(self, value: str | int | float | bool | None, span: Place) -> None:
        self.value = value
        self.place = span

    def plain(self) -> str | int | float | bool | None:
        return self.value

    @property
    def text(self) -> str:
        """The string form; for a number, as it was typed."""
        value = self.value
        if isinstance(value, str):
            return value
        return "null" if value is None else str(value).lower()

    def locate(self, start: int, end: int) -> Span:
        """Where `text[start:end]` was typed; the whole span if it was not typed there."""
        source, first, last = self.place
        text = self.text
        quotes = (last - first - len(text)) // 2
        if source.text[first:last] != '"' * quotes + text + '"' * quotes:
            return self.span
        first += quotes
        return Span(source, first + min(start, len(text)), first + min(end, len(text)))


class Number(Scalar):
    __slots__ = ()

    @property
    def text(self) -> str:
        source, start, end = self.place
        return source.text[start:end]


class Escaped(Scalar):
    """A string that was typed with backslash escapes."""

    __slots__ = ()

    QUOTES = 1
    CHARACTER = r"(?s)\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|."

    def locate(self, start: int, end: int) -> Span:
        source, first, last = self.place
        first, last = first + self.QUOTES, last - self.QUOTES
        offsets = [first, *(m.end() for m in re.compile(self.CHARACTER).finditer(source.text, first, last))]
        return Span(source, offsets[min(start, len(offsets) - 1)], offsets[min(end, len(offsets) - 1)])


class JoinedText(Scalar):
    """A string made of several scalars."""

    __slots__ = ("parts",)

    def __init__(self, parts: list[Scalar], span: Place) -> None:
        self.value = "".join([part.text for part in parts])
        self.parts = parts
        self.place = span

    def locate(self, start: int, end: int) -> Span:
        """A range that runs over several parts is cut to the first."""
        found: Scalar = self
        while isinstance(found, JoinedText):
            *leading, found = found.parts
            for part in leading:
                length = len(part.text)
                if start < length:
                    found = part
                    break
                start, end = start - length, end - length
        return found.locate(start, end)


class Object(Value):
    __slots__ = ("fields", "key_places", "pending", "sealed")

    def __init__(
        self,
        fields: dict[str, Value],
        key_spans: Mapping[str, Place],
        span: Place,
        pending: bool = False,
        sealed: bool = False,
    ) -> None:
        self.fields = fields
        self.key_places = key_spans
        self.place = span
        self.pending = pending
        self.sealed = sealed
        """It replaced something that is no object, so it merges with nothing earlier."""

    def key_span(self, key: str) -> Span:
        return Span(*self.key_places[key])

    def plain(self) -> dict[str, Any]:
        return {key: value.plain() for key, value in self.fields.items()}


class Array(Value):
    __slots__ = ("_items", "pending")

    def __init__(self, items: list[Value], span: Place, pending: bool = False) -> None:
        self._items = items
        self.place = span
        self.pending = pending

    @property
    def items(self) -> list[Value]:
        return self._items

    def plain(self) -> list[Any]:
        return [item.plain() for item in self.items]


class JoinedArray(Array):
    """Lists in a row. They are copied on first use only, which keeps a long run of `+=` linear."""

    __slots__ = ("parts",)

    def __init__(self, parts: list[Array], span: Place) -> None:
        super().__init__([], span, any(part.pending for part in parts))
        self.parts = parts

    @property
    def items(self) -> list[Value]:
        if not self._items:
            items: list[Value] = []
            waiting: list[Array] = [self]
            while waiting:
                array = waiting.pop()
                if isinstance(array, JoinedArray) and not array._items:
                    waiting += reversed(array.parts)
                else:
                    items += array._items
            self._items = items
        return self._items

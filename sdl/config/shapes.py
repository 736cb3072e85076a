"""What each kind of annotation accepts.

A shape both reads a value and states the same rule as JSON Schema, so that the two cannot drift.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from sdl.config import secrets
from sdl.config.model import Entity, Parsed, Ref, Text
from sdl.config.reader import Link, Reader, Reported
from sdl.errors import Objection, SdlError, did_you_mean
from sdl.hocon import Array, Object, Scalar, Value

JsonSchema = dict[str, Any]
Define = Callable[[str, Callable[[], JsonSchema]], JsonSchema]
"""Adds a named definition, once, and gives a reference to it."""


class Shape(Protocol):
    label: str
    """For the reference docs."""

    def read(self, value: Value, reader: Reader) -> Any:
        """Raises `Reported` for an unusable value."""

    def json_schema(self, define: Define) -> JsonSchema: ...


def is_null(value: Value) -> bool:
    return isinstance(value, Scalar) and value.value is None


def _scalar_text(value: Value) -> str:
    return value.text if isinstance(value, Scalar) and value.value is not None else ""


def _any_case(words: list[str]) -> str:
    """A pattern for the words in any letter case; JSON Schema's patterns have no such flag."""
    spellings = ("".join(f"[{c.upper()}{c.lower()}]" if c.isalpha() else c for c in word) for word in words)
    return f"^({'|'.join(spellings)})$"


class StringShape:
    label = "string"

    def __init__(self, keep_position: bool) -> None:
        self._keep_position = keep_position

    def read(self, value: Value, reader: Reader) -> Any:
        text = reader.text(value)
        return text if self._keep_position else str(text)

    def json_schema(self, define: Define) -> JsonSchema:
        return {"type": ["string", "number", "boolean"]}


class ParsedShape(StringShape):
    def __init__(self, parsed: type[Parsed]) -> None:
        self.parsed = parsed

    def read(self, value: Value, reader: Reader) -> Any:
        text = reader.text(value)
        if secrets.is_pending(text):
            reader.incomplete_values += 1
            return text
        try:
            parsed = self.parsed.parse(text, reader.user_code)
        except SdlError as error:
            if isinstance(error, Objection):
                error.is_final = True  # There is no value that another engine could be given.
            raise reader.report(error, text.span) from error
        if parsed.objection:
            reader.report(parsed.objection, text.span)
        return parsed


class RefShape(StringShape):
    def __init__(self, needs: type[Entity]) -> None:
        self.needs = needs
        self.label = f"ID of {needs.capability}"

    def read(self, value: Value, reader: Reader) -> Any:
        reference: Ref[Entity] = Ref(reader.text(value))
        reader.links.append(Link(reference, self.needs, reader.owner, reader.attribute))
        return reference


class BooleanShape:
    label = "boolean"
    WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

    def read(self, value: Value, reader: Reader) -> bool:
        word = _scalar_text(value).lower()
        if word not in self.WORDS:
            raise reader.mismatch(value, "true or false")
        return self.WORDS[word]

    def json_schema(self, define: Define) -> JsonSchema:
        schema = {"type": ["boolean", "string"], "pattern": _any_case(list(self.WORDS))}
        return define("boolean", lambda: schema)


class NumberShape:
    """Numbers may come as strings, which is how `-D` and environment variables deliver them."""

    def __init__(self, whole: bool, minimum: int | None) -> None:
        self._whole = whole
        self._minimum = minimum
        self.label = ("whole number" if whole else "number") + ("" if minimum is None else f" from {minimum}")
        start = {None: "-?[0-9]", 0: "[0-9]", 1: "0*[1-9]"}[minimum]
        self._pattern = f"^{start}[0-9]{{0,17}}" + ("$" if whole else r"(\.[0-9]+)?$")

    def read(self, value: Value, reader: Reader) -> int | float:
        number = value.value if isinstance(value, Scalar) else None
        if isinstance(number, str) and re.match(self._pattern, number):
            number = int(number) if self._whole else float(number)
        if (
            isinstance(number, bool | str | None)
            or (self._whole and number % 1 != 0)
            or (self._minimum is not None and number < self._minimum)
        ):
            raise reader.mismatch(value, f"a {self.label}")
        return int(number) if self._whole else float(number)

    def json_schema(self, define: Define) -> JsonSchema:
        schema = {"type": ["integer" if self._whole else "number", "string"], "pattern": self._pattern}
        return schema if self._minimum is None else {**schema, "minimum": self._minimum}


class ChoiceShape:
    def __init__(self, choices: list[str]) -> None:
        self.choices = {choice.lower(): choice for choice in choices}
        self.label = "one of " + ", ".join(c if any(map(str.isalnum, c)) else f'"{c}"' for c in choices)

    def read(self, value: Value, reader: Reader) -> str:
        word = _scalar_text(value)
        if word.lower() not in self.choices:
            raise reader.mismatch(value, self.label, did_you_mean(word, self.choices.values()))
        return self.choices[word.lower()]

    def json_schema(self, define: Define) -> JsonSchema:
        choices = list(self.choices.values())
        return {"anyOf": [{"enum": choices}, {"type": "string", "pattern": _any_case(choices)}]}


def _read_all(shape: Shape, values: list[Value], reader: Reader) -> list[Any]:
    """Reads on after a bad item, so that every problem is reported."""
    items, attribute = [], reader.attribute
    for value in values:
        reader.attribute = attribute
        try:
            items.append(shape.read(value, reader))
        except Reported:
            continue
    if len(items) < len(values):
        raise Reported
    return items


class ListShape:
    def __init__(self, item: Shape) -> None:
        self.item = item
        self.label = f"list of {item.label}"

    def read(self, value: Value, reader: Reader) -> tuple[Any, ...]:
        if not isinstance(value, Array):
            is_flag = value.span.source.name == "-D"
            hint = "-D gives only text; set a list in a file" if is_flag else "put [ and ] around it"
            raise reader.mismatch(value, "a list", hint)
        return tuple(_read_all(self.item, value.items, reader))

    def json_schema(self, define: Define) -> JsonSchema:
        return {"type": "array", "items": self.item.json_schema(define)}


class MapShape:
    """A free map, without its nulls. In a map of strings, `a.b = x` is the key `a.b`."""

    def __init__(self, item: Shape) -> None:
        self.item = item
        self._flat = isinstance(item, StringShape)
        self.label = f"map of {item.label}"

    def read(self, value: Value, reader: Reader) -> dict[Text, Any]:
        if not isinstance(value, Object):
            raise reader.mismatch(value, "an object", "write it as { key = value }")
        entries = dict(self._entries(value, ""))
        return dict(zip(entries, _read_all(self.item, list(entries.values()), reader), strict=True))

    def _entries(self, block: Object, prefix: str) -> Iterator[tuple[Text, Value]]:
        for key, value in block.fields.items():
            if self._flat and isinstance(value, Object):
                yield from self._entries(value, f"{prefix}{key}.")
            elif not is_null(value):
                yield Text(prefix + key, block.key_span(key)), value

    def json_schema(self, define: Define) -> JsonSchema:
        def map_of(*values: JsonSchema) -> JsonSchema:
            return {"type": "object", "additionalProperties": {"anyOf": [{"type": "null"}, *values]}}

        item = self.item.json_schema(define)
        if self._flat:
            return define("stringMap", lambda: map_of(item, self.json_schema(define)))
        return map_of(item)

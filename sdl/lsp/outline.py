"""A config file as it is written: every field and block, also those that are overridden or broken."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sdl import hocon
from sdl.disk import Disk
from sdl.hocon import Array, Object, Value
from sdl.hocon.combine import Concatenation, KeyPath, Substitution
from sdl.hocon.parser import Parser
from sdl.hocon.recovery import line_end
from sdl.hocon.tokens import read_path
from sdl.hocon.values import JoinedText, Place
from sdl.source import Source, Span


class Block:
    """An object or a list."""

    def __init__(self, parent: Block | None, keys: KeyPath, start: int, end: int, is_list: bool) -> None:
        self.parent = parent
        self.keys = keys
        """From its parent to it; for a file, where that is included."""
        self.is_list: bool = is_list
        self.path: KeyPath | None = keys
        """None within a list, where no substitution leads."""
        if parent:
            self.path = None if parent.is_list or parent.path is None else parent.path + keys
        self.start = start
        self.end = end
        self.value: Value | None = None

    def holds(self, offset: int) -> bool:
        return self.start < offset < self.end


class Field(NamedTuple):
    block: Block
    keys: KeyPath
    places: list[Place]
    value: Value
    end: int

    def named(self) -> Iterator[tuple[KeyPath, Span]]:
        """Each key, with the path that ends in it."""
        if self.block.path is not None:
            for count, place in enumerate(self.places, 1):
                yield self.block.path + self.keys[:count], unquoted(Span(*place))


class Outline(NamedTuple):
    source: Source
    top: Block
    blocks: list[Block]
    """Outer ones first."""
    fields: list[Field]
    """Inner ones first."""
    substitutions: list[Substitution]

    def block_at(self, offset: int) -> Block:
        return next((block for block in reversed(self.blocks) if block.holds(offset)), self.top)

    def field_at(self, offset: int) -> Field | None:
        return next((field for field in self.fields if field.places[0][1] <= offset <= field.end), None)


def unquoted(span: Span) -> Span:
    source, start, end = span
    is_quoted = end - start > 1 and source.text[start] == source.text[end - 1] == '"'
    return Span(source, start + is_quoted, end - is_quoted)


def key_spans(substitution: Substitution) -> list[Span]:
    source, start, _ = substitution.place
    _, places, _ = read_path(source, start + len("${") + substitution.optional)
    return [unquoted(Span(*place)) for place in places]


def pieces_of(value: Value) -> list[Value]:
    """What stands side by side in a value as it is written."""
    if isinstance(value, JoinedText):
        return list(value.parts)
    return value.pieces if isinstance(value, Concatenation) else [value]


def outlines_of(path: Path, disk: Disk) -> list[Outline]:
    """Of a file and of those that it includes."""
    outlines: list[Outline] = []
    hocon.parse_file(path, disk, partial(_OutliningParser, outlines))
    return outlines


class _OutliningParser(Parser):
    takes_shortcuts = False

    def __init__(self, outlines: list[Outline], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._outlines = outlines
        self._block = Block(None, self._prefix, -1, len(self._text) + 1, is_list=False)
        self._outline = Outline(self._source, self._block, [], [], [])
        self._keys: KeyPath = ()
        """Those of the field whose value is being read."""

    def accept(self) -> None:
        self._outlines.append(self._outline)

    def _value_at_path(self, keys: list[str], places: list[Place], position: int) -> tuple[Value, int]:
        self._keys = tuple(keys)
        value, end = super()._value_at_path(keys, places, position)
        self._outline.fields.append(Field(self._block, tuple(keys), places, value, end))
        return value, end

    def _value(self, position: int) -> tuple[Value | None, int]:
        value, end = super()._value(position)
        pieces = pieces_of(value) if value else ()
        self._outline.substitutions.extend(piece for piece in pieces if isinstance(piece, Substitution))
        return value, end

    def _object(self, opening: int) -> tuple[Object, int]:
        if not self._keys and self._block is self._outline.top:
            return super()._object(opening)
        self._enter(opening, is_list=False)
        value, end = super()._object(opening)
        self._leave(value, end)
        return value, end

    def _array(self, opening: int) -> tuple[Array, int]:
        self._enter(opening, is_list=True)
        value, end = super()._array(opening)
        self._leave(value, end)
        return value, end

    def _enter(self, opening: int, is_list: bool) -> None:
        self._block = Block(self._block, self._keys, opening, len(self._text) + 1, is_list)
        self._outline.blocks.append(self._block)
        self._keys = ()

    def _leave(self, value: Value, end: int) -> None:
        block = self._block
        assert block.parent
        block.value = value
        is_closed = end - 1 > block.start and self._text[end - 1] == ("]" if block.is_list else "}")
        block.end = end if is_closed else line_end(self._text, end) + 1
        self._block, self._keys = block.parent, block.keys

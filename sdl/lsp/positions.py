"""Offsets in a text, and the lines and columns that the protocol counts."""

import re
from bisect import bisect_right
from itertools import accumulate

from lsprotocol.types import Position, Range
from pygls.workspace import PositionCodec


class Lines:
    """Only CR and LF end a line. pygls's documents also split at a form feed and the like."""

    def __init__(self, text: str, codec: PositionCodec) -> None:
        self._text = text
        self._units = codec.client_num_units
        self._starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n" if "\r" in text else "\n", text))]

    def position(self, offset: int) -> Position:
        offset = min(offset, len(self._text))
        line = bisect_right(self._starts, offset) - 1
        return Position(line, self._units(self._text[self._starts[line] : offset]))

    def range(self, start: int, end: int) -> Range:
        return Range(self.position(start), self.position(end))

    def offset(self, position: Position) -> int:
        """A position past the end of its line, or of the text, stands for that end."""
        if position.line >= len(self._starts):
            return len(self._text)
        start, end, *_ = *self._starts[position.line : position.line + 2], len(self._text)
        line = self._text[start:end].rstrip("\r\n")
        return start + bisect_right(list(accumulate(map(self._units, line))), position.character)

"""Places in the files that users write."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Self

from sdl.disk import SAVED, Disk


class Source:
    """A named text: a config file, a SQL file or a command-line value."""

    def __init__(self, name: str, text: str, disk: Disk = SAVED) -> None:
        self.name = name
        self.text = text
        self.disk = disk
        """Where the files that it names are found."""
        self.named_files: dict[str, Source] = {}
        """Those that its values name, as they were when first read. So a loaded config is a snapshot."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0))

    def line_and_column(self, offset: int) -> tuple[int, int]:
        """Both count from 1."""
        line = bisect_right(self._line_starts, min(offset, len(self.text)))
        return line, offset - self._line_starts[line - 1] + 1

    def line_text(self, line: int) -> str:
        return self.text[self._line_starts[line - 1] : self._line_starts[line] - 1].rstrip("\r")

    def locate(self, start: int, end: int) -> "Span":
        return Span(self, start, end)


class Excerpt(Source):
    """A part of a file. Places within it stay right when edits around it move it."""

    def __init__(self, whole: Source, start: int, end: int) -> None:
        super().__init__(whole.name, whole.text[start:end], whole.disk)
        self.move_to(whole, start)

    def move_to(self, whole: Source, start: int) -> None:
        self.whole = whole
        self.start = start

    def line_and_column(self, offset: int) -> tuple[int, int]:
        return self.whole.line_and_column(self.start + offset)

    def line_text(self, line: int) -> str:
        return self.whole.line_text(line)


class Span(NamedTuple):
    """The characters `start` up to `end` of a source."""

    source: Source
    start: int
    end: int

    def __str__(self) -> str:
        line, column = self.source.line_and_column(self.start)
        return f"{self.source.name}:{line}:{column}"

    def in_file(self) -> "Span":
        """Counted from the start of the file, also if it lies in an excerpt."""
        source, start, end = self
        if isinstance(source, Excerpt):
            return Span(source.whole, source.start + start, source.start + end)
        return self


Locator = Callable[[int, int], Span]
"""Maps a range within a string value to the place where the user typed it."""


def replace_ranges(text: str, locate: Locator, fills: Sequence[tuple[int, int, str]]) -> tuple[str, Locator]:
    """The text with each `(start, end, value)` filled in, and a locator for the new text."""
    pieces, position = [], 0
    for start, end, value in fills:
        pieces += [text[position:start], value]
        position = end

    def original(offset: int, is_end: bool) -> int:
        for start, end, value in fills:
            if offset <= start:
                break
            if offset < start + len(value):
                return end if is_end else start
            offset += end - start - len(value)
        return offset

    filled = "".join(pieces) + text[position:]
    return filled, lambda start, end: locate(original(start, False), original(end, True))

"""A file's rows in Python, each with its line."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sdl.engines.duckdb.files.streams import TextFile
from sdl.engines.streams import DataError, shown

_SPACE = re.compile(r"[ \t\r\n]*")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_SYNTAX_HINTS = {
    ("//", "/*", "#"): 'JSON has no comments; between rows, the option `mode` = "DROPMALFORMED" skips them',
    ("'",): "JSON needs double quotes",
    ("None", "True", "False"): "JSON spells these null, true and false",
    ("<",): "it may be HTML or XML; check where the file came from",
    ("\ufeff",): "files with a byte order mark were joined; keep them apart in the folder",
}


class Members(list[tuple[str, Any]]):
    """An object, with any repeated keys."""


class Number(str):
    """As in the file, so that no digit is lost."""

    __slots__ = ()


_decode = json.JSONDecoder(
    object_pairs_hook=Members, parse_float=Number, parse_int=Number, parse_constant=Number
).raw_decode


class BadSyntax(DataError):
    pass


class Row(NamedTuple):
    line: int
    text: str
    value: Any
    """Where the text is no JSON, the text itself."""


class _Reader:
    """A window on the file that grows to hold one value."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._chunks = file.chunks()
        self._text = ""
        self._position = 0
        self.line = 1

    def _grow(self) -> bool:
        pieces = [self._text[self._position :]]
        missing = len(pieces[0])
        while missing >= 0 and (chunk := next(self._chunks, "")):
            pieces.append(chunk)
            missing -= len(chunk)
        if len(pieces) > 1:
            self._text, self._position = "".join(pieces), 0
        return len(pieces) > 1

    def _take(self, end: int) -> str:
        taken = self._text[self._position : end]
        self.line += taken.count("\n")
        self._position = end
        return taken

    def peek(self) -> str:
        """The next character that is no space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._text, self._position)
            assert space
            self._take(space.end())
            if self._position < len(self._text) or not self._grow():
                return self._text[self._position : self._position + 1]

    def accept(self, mark: str) -> bool:
        return self.peek() == mark and bool(self._take(self._position + 1))

    def error(self, problem: str, position: int | None = None) -> BadSyntax:
        position = self._position if position is None else position
        line = self.line + self._text.count("\n", self._position, position)
        rest = self._text[position : position + 40].partition("\n")[0]
        place = shown(rest) if rest else "the end"
        hint = next((hint for start, hint in _SYNTAX_HINTS.items() if rest.startswith(start)), None)
        return BadSyntax(self._file.path, line, f"invalid JSON at {place}: {problem}", hint)

    def row(self) -> Row:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._position)
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if cut_short and self._grow():
                    continue
                raise self.error(error.msg.removesuffix(" at").lower(), error.pos) from None
            except RecursionError:
                raise self.error("it nests too deeply") from None
            if end < len(self._text) or not self._grow():
                break
        text = self._text[self._position : end]
        if ("\\ud" in text or "\\uD" in text) and _LONE_SURROGATE.search(
            json.dumps(value, ensure_ascii=False)
        ):
            raise self.error("a \\u escape is half of a character")
        return Row(self.line, self._take(end), value)

    def skip_line(self) -> Row:
        while (end := self._text.find("\n", self._position)) < 0 and self._grow():
            pass
        text = self._take(len(self._text) if end < 0 else end)
        return Row(self.line, text, text)


def rows(file: TextFile, skip_bad_lines: bool = False) -> Iterator[Row]:
    """Each document, or each element of one that is an array."""
    reader = _Reader(file)
    while reader.peek():
        if reader.accept("["):
            yield from _elements(reader)
            continue
        try:
            yield reader.row()
        except BadSyntax:
            if not skip_bad_lines:
                raise
            row = reader.skip_line()
            if row.text.strip() == "{":  # A document of many lines: the next line starts no row.
                raise
            yield row


def _elements(reader: _Reader) -> Iterator[Row]:
    while not reader.accept("]"):
        yield reader.row()
        if reader.accept(","):
            if reader.peek() == "]":
                raise reader.error("a comma follows the last element")
        elif reader.peek() != "]":
            raise reader.error("expecting ',' or ']'")


def to_text(value: Any) -> str:
    if isinstance(value, Members):
        return "{" + ",".join(f"{json.dumps(key)}:{to_text(member)}" for key, member in value) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(to_text, value)) + "]"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)

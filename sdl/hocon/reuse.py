"""Reads the next version of a file, and keeps the values of the fields whose text has not changed.

Each field at the second level, such as an action, is parsed as an `Excerpt` of its own. So its values,
and all that is built from them, stay right wherever an edit moves it.
"""

import re
from collections import defaultdict
from typing import Any, NamedTuple, NoReturn

from sdl.hocon import recovery
from sdl.hocon.combine import KeyPath
from sdl.hocon.errors import MAX_DEPTH, HoconError
from sdl.hocon.parser import Parser
from sdl.hocon.recovery import Repairs
from sdl.hocon.values import Object
from sdl.source import Excerpt

_KEY = re.compile(r"[^\n={:]{0,200}")
_SECTION = re.compile(r'"?[\w-]+"?\s*[=:]?\s*\{')
_FIELD_END = re.compile(r"[ \t\r]*+(?:[\n,}#]|\Z)")
_DEEPEST = MAX_DEPTH // 2
"""An excerpt is read as if it stood this deep, so it is within the limit anywhere above."""


class _Field(NamedTuple):
    text: str
    excerpt: Excerpt
    """The text after the indentation."""
    members: list[Object]
    needs_no_repair: bool
    """Its indentation agrees with its brackets, so the second reading of a broken file leaves it alone."""


_ByKey = dict[str, list[_Field]]


class KnownFields:
    """Those of one document. It makes the parsers for its next version, which spoils the earlier one."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, KeyPath], _ByKey] = defaultdict(dict)

    def parser(self, *arguments: Any) -> Parser:
        return _ReusingParser(self._known, *arguments)


class _ReusingParser(Parser):
    takes_shortcuts = False

    def __init__(self, known: dict[tuple[str, KeyPath], _ByKey], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._known = known[self._source.name, self._prefix]
        self._placed: dict[Excerpt, tuple[str, _Field, int]] = {}

    def accept(self) -> None:
        if not self.errors:  # Otherwise fields may be missing only until the mistake is mended.
            self._known.clear()
        for key, field, start in self._placed.values():
            field.excerpt.move_to(self._source, start + len(field.text) - len(field.excerpt.text))
            if field not in (fields := self._known.setdefault(key, [])):
                fields.append(field)

    def _member(self, start: int) -> tuple[list[Object], int]:
        text, repairs = self._text, self._repairs
        key = _KEY.match(text, start)[0]  # type: ignore[index]
        field = self._unchanged(key, start) if key in self._known and self._depth <= _DEEPEST else None
        if field is None or (repairs and not self._is_left_alone(field, start)):
            placed, flaws = len(self._placed), self._flaws()
            members, end = super()._member(start)
            is_section = not self._path and _SECTION.match(text, start)
            if is_section or len(self._path) > 1 or self._depth > _DEEPEST or self._flaws() != flaws:
                return members, end
            field = field or self._excerpted(start, end)
            if field is None:
                return members, end
            while len(self._placed) > placed:
                self._placed.popitem()
        self._placed[field.excerpt] = key, field, start
        return field.members, start + len(field.text)

    def _flaws(self) -> object:
        return len(self.errors), self._repairs and tuple(vars(self._repairs).values())

    def _unchanged(self, key: str, start: int) -> _Field | None:
        text = self._text
        for field in self._known[key]:
            if text.startswith(field.text, start) and field.excerpt not in self._placed:
                if _FIELD_END.match(text, start + len(field.text)):
                    return field
        return None

    def _is_left_alone(self, field: _Field, start: int) -> bool:
        line = recovery.line_start(self._text, start)
        return field.needs_no_repair and start - line == len(field.excerpt.text) - len(field.text)

    def _excerpted(self, start: int, end: int) -> _Field | None:
        """None where the field's meaning depends on more than its text."""
        text = self._text[start:end]
        if "+=" in text:
            return None
        starts_line = recovery.starts_line(self._text, start)
        first = recovery.line_start(self._text, start) if starts_line else start
        excerpt = Excerpt(self._source, first, end)
        for repairs in (Repairs(1, 1, True), None):
            parser = Parser(excerpt, _refuse_include, self._prefix, _DEEPEST, repairs)
            try:
                root = parser.parse()
            except HoconError:
                continue
            if not parser.errors:
                return _Field(text, excerpt, [root], starts_line and repairs is not None)
        return None


def _refuse_include(*_: object) -> NoReturn:
    raise HoconError("an excerpt includes nothing")

"""Java's `.properties` format."""

import json
import re

from sdl.hocon.combine import merge_objects, nest
from sdl.hocon.errors import MAX_DEPTH, too_deep
from sdl.hocon.tokens import unescape
from sdl.hocon.values import Escaped, Object, Place, Value
from sdl.source import Source, Span

_CONTINUATION = r"\\(?:\r\n?|\n|\Z)[ \t\f]*+"
_BLANKS = rf"(?:[ \t\f]|{_CONTINUATION})*+"
_ENTRY = re.compile(
    rf"""{_BLANKS}(?:[\#!][^\r\n]*+|(?=[^\r\n])
    ((?:{_CONTINUATION}|\\.|[^\\=: \t\f\r\n])*+){_BLANKS}[=:]?{_BLANKS}
    ((?:{_CONTINUATION}|\\.|[^\\\r\n])*+)|)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rf"{_CONTINUATION}|(\\[utnrf])|\\?(.)")


class _PropertyText(Escaped):
    __slots__ = ()

    QUOTES = 0
    CHARACTER = rf"(?:{Escaped.CHARACTER.removeprefix('(?s)')})(?:{_CONTINUATION})*"


def parse_properties(source: Source) -> Object:
    entries: dict[tuple[str, ...], tuple[Place, Value]] = {}
    for entry in _ENTRY.finditer(source.text):
        if entry[1] is not None:
            key, value = Span(source, *entry.span(1)), Span(source, *entry.span(2))
            path = tuple(_decode(key).split("."))
            if len(path) > MAX_DEPTH:
                raise too_deep(key)
            entries[path] = key, _PropertyText(_decode(value), value)

    # Where both `a` and `a.b` are set, the object wins, whichever comes first.
    parents = {path[:length] for path in entries for length in range(1, len(path))}
    objects = [
        nest(path, [key] * len(path), value) for path, (key, value) in entries.items() if path not in parents
    ]
    return merge_objects([*objects, Object({}, {}, (source, 0, len(source.text)))])


def _decode(span: Span) -> str:
    typed = span.source.text[span.start : span.end]
    if "\\" not in typed:
        return typed
    as_json = _ESCAPE.sub(lambda found: found[1] or json.dumps(found[2] or "")[1:-1], typed)
    return unescape(f'"{as_json}"', span)

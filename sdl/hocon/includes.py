"""The `include` statement: how it is written and which files it names."""

import re
from pathlib import Path
from typing import NamedTuple

from sdl.hocon.errors import HoconError
from sdl.hocon.tokens import END, QUOTED, TRIPLE_QUOTED, match, next_token, quoted, skip_gap
from sdl.source import Source, Span

SUFFIXES = (".properties", ".json", ".conf")
"""From the lowest precedence to the highest."""


class Include(NamedTuple):
    name: str
    kind: str | None
    """`file`, `url` or `classpath`, if one is given."""
    required: bool
    span: Span

    def files(self, includer: Path | None) -> list[Path]:
        """Those that exist. A plain name is relative to the includer, `file()` to the working directory."""
        name, span = self.name, self.span
        if self.kind == "url" or (not self.kind and re.match(r"(?i)(file|jar):|\w\w+://", name)):
            raise HoconError(
                "include reads files only, never a URL", span, "save the file and include its path"
            )
        if self.kind == "classpath":
            hint = 'there is no Java classpath; write include "name.conf", relative to this file'
            raise HoconError("include classpath(...) is not supported", span, hint)
        folder = includer.parent if includer and not self.kind else Path()
        names = [name] if name.endswith(SUFFIXES) else [name + suffix for suffix in SUFFIXES]
        paths = [folder / name for name in names if span.source.disk.exists(folder / name)]
        if self.required and not paths:
            hint = f"looked for {' and '.join(str(folder.absolute() / name) for name in names)}"
            raise HoconError(f'the required file "{name}" does not exist', span, hint)
        return paths


def read_include(source: Source, start: int, keyword_end: int) -> Include:
    text = source.text
    opening = re.compile(r"(required\(\s*)?(?:(file|url|classpath)\()?")
    wrappers = match(opening, text, skip_gap(text, keyword_end))
    kind, name_start, name_end = next_token(text, skip_gap(text, wrappers.end()))
    closing = re.compile(r"\s*\)" * (bool(wrappers[1]) + bool(wrappers[2]))).match(text, name_end)
    if kind not in (QUOTED, TRIPLE_QUOTED) or not closing or next_token(text, closing.end())[0] != END:
        hint = 'write include "name.conf" or include required("name.conf"); quote a key named "include"'
        raise HoconError("include takes one quoted file name", Span(source, start, keyword_end), hint)
    name = quoted(source, kind, name_start, name_end).text
    return Include(name, wrappers[2], bool(wrappers[1]), Span(source, start, closing.end()))

"""A file and all that it includes, read but not yet resolved."""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sdl.disk import SAVED, Disk
from sdl.hocon.combine import Concatenation, KeyPath, Merge, nest
from sdl.hocon.errors import MAX_DEPTH, HoconError, LimitError, too_deep
from sdl.hocon.includes import Include
from sdl.hocon.parser import Parser
from sdl.hocon.recovery import Repairs
from sdl.hocon.tokens import read_path
from sdl.hocon.values import Object, Scalar
from sdl.source import Source, Span

MAX_FILE_BYTES = 32 * 2**20
MAX_INCLUDE_DEPTH = 50
MAX_REPEATED_CHARACTERS = 8 * 2**20
"""How much text a document may read again by including files more than once."""
_MIN_INCLUDE_COST = 400

NewParser = Callable[..., Parser]
"""Takes the arguments of `Parser`."""


class Document:
    """Resolving leaves a document as it is, so it can be used again."""

    def __init__(self, source: Source) -> None:
        self.root = Object({}, {}, (source, 0, 0))
        self.errors: list[HoconError] = []
        self.sources = [source]
        """Its own text, then the included ones."""
        self.lost_keys = False
        """Whether an error may have dropped or misplaced a key."""

    def keys_under(self, section: str) -> dict[str, Span]:
        """The keys written directly under a top-level key."""
        keys: dict[str, Span] = {}
        waiting = [self.root.fields.get(section)]
        while waiting:
            value = waiting.pop()
            if isinstance(value, Object):
                keys.update((key, value.key_span(key)) for key in value.fields)
            elif isinstance(value, Merge):
                waiting += reversed(value.layers)
            elif isinstance(value, Concatenation):
                waiting += reversed(value.pieces)
        return keys


def parse(source: Source, path: Path | None = None, new_parser: NewParser = Parser) -> Document:
    """Reads a text in the format of its name's extension. Includes are looked for beside `path`."""
    document = Document(source)
    try:
        document.root = _Reader(document, new_parser).read(source, path, (), 0)
    except HoconError as error:
        _fail(document, error)
    if source.name.endswith(".json") and not document.errors:
        _check_json(document, source)
    # A broken file that is included twice has its errors once.
    document.errors = list({(error.span, error.message): error for error in document.errors}.values())
    return document


def parse_file(path: Path, disk: Disk = SAVED, new_parser: NewParser = Parser) -> Document:
    try:
        return parse(_load(path, disk), path, new_parser)
    except HoconError as error:
        return _fail(Document(Source(str(path), "")), error)


def parse_override(text: str) -> Document:
    """Reads the `a.b=value` of a `-D` option. The value is a string, taken literally."""
    source = Source("-D", text)
    document = Document(source)
    try:
        keys, places, end = read_path(source, 0)
        equals = text.find("=", end)
        if not keys or equals < 0 or text[end:equals].strip():
            raise HoconError("expected key=value", Span(source, end, end), "write -D path.to.key=value")
        if len(keys) > MAX_DEPTH:
            raise too_deep(Span(source, 0, end))
    except HoconError as error:
        return _fail(document, error)
    document.root = nest(keys, places, Scalar(text[equals + 1 :], (source, equals + 1, len(text))))
    return document


def _fail(document: Document, error: HoconError) -> Document:
    document.errors.append(error)
    document.lost_keys = True
    return document


def _check_json(document: Document, source: Source) -> None:
    """JSON is read as the HOCON that it is, but may use nothing more."""
    try:
        json.loads(source.text, parse_int=str)
    except json.JSONDecodeError as error:
        span = Span(source, error.pos, error.pos + 1)
        document.errors.append(
            HoconError(f"not valid JSON: {error.msg}", span, "name the file .conf to use HOCON")
        )


def _load(path: Path, disk: Disk) -> Source:
    start = Span(Source(str(path), ""), 0, 0)
    try:
        content = disk.read(path, MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise LimitError(f"the file is larger than {MAX_FILE_BYTES // 2**20} MB", start)
        return Source(str(path), content.decode("utf-8-sig"), disk)
    except OSError as error:
        raise HoconError(f"the file cannot be read: {error.strerror}", start) from None
    except UnicodeDecodeError as error:
        readable = error.object[: error.start].decode()
        span = Span(Source(str(path), readable), len(readable), len(readable))
        raise HoconError("the file is not valid UTF-8", span, "save it with the encoding UTF-8") from None


class _Reader:
    """Reads the texts of one document, and keeps its includes within bounds."""

    def __init__(self, document: Document, new_parser: NewParser) -> None:
        self._document = document
        self._new_parser = new_parser
        self._disk = document.sources[0].disk
        self._loaded: dict[str, Source] = {}
        self._including: list[str] = []
        self._repeated_characters = 0

    def read(self, source: Source, path: Path | None, prefix: KeyPath, depth: int) -> Object:
        if source.name.endswith(".properties"):
            from sdl.hocon.properties import parse_properties

            return parse_properties(source)
        new_parser = partial(self._new_parser, source, partial(self._include, path), prefix, depth)
        parser = new_parser()
        self._including.append(self._disk.real(path) if path else "")
        try:
            root: Object | LimitError
            try:
                root = parser.parse()
            except LimitError as error:  # One open triple quote can make errors of all later strings.
                root = error
            repairs = parser.needed if isinstance(root, Object) else Repairs()
            repairs.triple_quote = bool(parser.errors) and source.text.count('"""') % 2 == 1
            if repairs.triple_quote:
                repairs.missing = repairs.surplus = 0
            if repairs.missing or repairs.surplus or repairs.triple_quote:
                second = new_parser(repairs)
                repaired = second.parse()
                if 0 < len(second.errors) <= len(parser.errors):
                    parser, root = second, repaired
                # With its structure in doubt, what follows the first loss may be no mistake at all.
                del parser.errors[parser.sure_errors :]
            if isinstance(root, LimitError):
                raise root
        finally:
            parser.accept()
            self._including.pop()
            self._document.errors += parser.errors
            self._document.lost_keys |= parser.lost_keys
        return root

    def _include(self, includer: Path | None, include: Include, prefix: KeyPath, depth: int) -> list[Object]:
        return [
            self.read(self._admit(path, include), path, prefix, depth) for path in include.files(includer)
        ]

    def _admit(self, path: Path, include: Include) -> Source:
        if not self._disk.is_file(path):
            raise HoconError(f'"{include.name}" is not a file', include.span)
        if len(self._including) > MAX_INCLUDE_DEPTH:
            raise LimitError(f"includes are nested more than {MAX_INCLUDE_DEPTH} deep", include.span)
        real_path = self._disk.real(path)
        if real_path in self._including:
            cycle = [*self._including[self._including.index(real_path) :], real_path]
            chain = " -> ".join(map(os.path.basename, cycle))
            raise HoconError(f"files include each other in a cycle: {chain}", include.span)
        source = self._loaded.get(real_path)
        if source is None:
            source = self._loaded[real_path] = _load(path, self._disk)
            self._document.sources.append(source)
        else:
            self._repeated_characters += max(len(source.text), _MIN_INCLUDE_COST)
            if self._repeated_characters > MAX_REPEATED_CHARACTERS:
                hint = "include a file once, and refer to its values with ${...}"
                raise LimitError("the same files are included too many times", include.span, hint)
        return source

"""A document as a stream of row elements. No entity is expanded, and nothing is fetched."""

import codecs
import re
from collections.abc import Generator, Iterator
from itertools import chain
from typing import Any, TypeAlias

from lxml import etree

from sdl.engines.codecs.inputs import Input
from sdl.engines.formats.xml import XmlFormat
from sdl.engines.streams import require_text
from sdl.errors import SdlError, did_you_mean

Element: TypeAlias = Any

MAX_ROW_BYTES = 256 << 20
_MAX_PROLOG_BYTES = 1 << 20
_CHUNK = 1 << 16
_BATCH_BYTES = 2 << 20
_SAFE = {"resolve_entities": False, "load_dtd": False, "no_network": True, "remove_comments": True}
_ENTITIES = "entities are not expanded: write the characters themselves, or as in &#233;"


def name_of(element: Element) -> str:
    """As the document spells it."""
    local: str = element.tag.rpartition("}")[2]
    return f"{element.prefix}:{local}" if element.prefix else local


class Document:
    def __init__(self, file: Input, xml: XmlFormat) -> None:
        self.file = file
        self._xml = xml
        self._encoding = None if xml.encoding == "utf-8" else "utf-8"
        """The parser's: None leaves it to the document, and otherwise it gets converted text."""
        self.others: dict[str, None] = {}
        """The first names of elements outside the rows, apart from the root."""
        self.other_attributes: set[str] = set()
        """Their attributes, as fields."""
        self.position = 0
        """Bytes parsed."""

    def batches(self) -> Iterator[Iterator[Element]]:
        """The rows, in runs that are worth converting at once."""
        rows = self.rows()

        def run(first: Element) -> Iterator[Element]:
            end = self.position + _BATCH_BYTES
            for row in chain([first], rows):
                yield row
                if self.position > end:
                    return

        return map(run, rows)

    def rows(self) -> Iterator[Element]:
        """Each is dropped from the tree soon after the next one is asked for."""
        chunks = self._chunks()
        try:
            start, root_tag = self._prolog(chunks)
            if not start:
                return
            # Without entities, the only limit that `huge_tree` lifts is that of a text's length.
            parser = etree.XMLPullParser(
                ("start",), tag=root_tag, encoding=self._encoding, huge_tree=True, **_SAFE
            )
            root, unbroken = None, 0
            for chunk in chain(start, chunks):
                self.file.check()
                parser.feed(chunk)
                self.position += len(chunk)
                self._check(parser.feed_error_log)
                for _, element in parser.read_events():
                    root = element if root is None else root
                if root is not None:
                    unbroken += len(chunk)
                    if (yield from self._finished_rows(root)):
                        unbroken = 0
                    if unbroken > MAX_ROW_BYTES:
                        raise self.file.error(
                            f"a row has over {MAX_ROW_BYTES >> 20} MB", "set `rowTag` to an inner element"
                        )
            yield from self._rows_in([parser.close()], is_root=True)
        except etree.XMLSyntaxError as error:
            raise self._malformed(error.msg, error.lineno) from error

    def _chunks(self) -> Iterator[bytes]:
        with self.file.open() as stream:
            first = stream.read(_CHUNK)
            require_text(self.file.path, first)
            chunks = chain([first], iter(lambda: stream.read(_CHUNK), b""))
            try:
                yield from (
                    map(str.encode, codecs.iterdecode(chunks, self._xml.encoding))
                    if self._encoding
                    else chunks
                )
            except UnicodeError as error:
                raise self.file.error(f"the text is not valid {self._xml.encoding}") from error

    def _prolog(self, chunks: Iterator[bytes]) -> tuple[list[bytes], str]:
        """The chunks up to the root element, and its tag. Refuses a document that declares entities."""
        parser = etree.XMLPullParser(("start",), encoding=self._encoding, **_SAFE)
        start: list[bytes] = []
        for chunk in filter(None, chunks):
            start.append(chunk)
            # Tag by tag, so that no use of an entity in the content is reached.
            for piece in re.finditer(rb"[^>]*>\0*|[^>]+", chunk):
                parser.feed(piece[0])
                for _, root in parser.read_events():
                    declarations = root.getroottree().docinfo.internalDTD
                    if declarations is not None and (entities := declarations.entities()):
                        raise self.file.error(f'it declares the entity "{entities[0].name}"', _ENTITIES)
                    return start, root.tag
            if len(start) * _CHUNK > _MAX_PROLOG_BYTES:
                raise self.file.error(
                    f"over {_MAX_PROLOG_BYTES >> 20} MB precede the end of the root's start tag"
                )
        return (start, parser.close().tag) if b"".join(start).strip() else ([], "")

    def _check(self, log: Any) -> None:
        """The parser goes on after some faults, such as an entity that an external DTD might declare."""
        for entry in log:
            if entry.type_name.endswith("UNDECLARED_ENTITY"):
                raise self._malformed(entry.message, entry.line)

    def _malformed(self, message: str, line: int | None) -> SdlError:
        message, hint = re.sub(r",? line \d+, column \d+$", "", message).strip(), None
        if "Excessive depth" in message:
            message = "its elements are nested too deep"
        elif "ntity" in message:
            hint = _ENTITIES + ", and & as &amp;"
        elif re.search("(?i)encoding|UTF-8", message):
            hint = 'set the option `encoding` to the file\'s, such as "windows-1252"'
        return self.file.error(f"malformed XML: {message}", hint, f"line {line}" if line else "")

    def _is_row(self, element: Element) -> bool:
        tag, wanted = element.tag, self._xml.row_tag
        if not isinstance(tag, str):
            return False
        return tag == wanted or tag.endswith("}" + wanted) or (":" in wanted and name_of(element) == wanted)

    def _finished_rows(self, root: Element) -> Generator[Element, None, bool]:
        """Gives the complete rows, drops all that is complete, and returns whether anything was."""
        parent, has_dropped = root, False
        while not self._is_row(parent):
            if len(parent) > 1:
                yield from self._rows_in(parent[:-1])
                del parent[:-1]
                has_dropped = True
            if not len(parent):
                return has_dropped
            parent = parent[0]
        return has_dropped

    def _rows_in(self, elements: list[Element], is_root: bool = False) -> Iterator[Element]:
        pending = elements[::-1]
        while pending:
            element = pending.pop()
            if self._is_row(element):
                yield element
            elif isinstance(element.tag, str):
                if len(self.others) + len(self.other_attributes) < 500 and not is_root:
                    self.others[name_of(element)] = None
                    self.other_attributes.update(self._xml.attribute_prefix + key for key in element.attrib)
                pending += element[::-1]
                is_root = False

    def no_rows(self) -> SdlError:
        hint = did_you_mean(self._xml.row_tag, self.others)
        hint = (
            hint
            or f"set the option `rowTag` to that of a row; the file has {', '.join(list(self.others)[:10])}"
        )
        return self.file.error(f"it has no element <{self._xml.row_tag}>", hint)

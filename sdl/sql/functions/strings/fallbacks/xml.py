"""Follows an XPath through a document that is read as Spark reads it: without namespaces."""

import math
import re
from collections.abc import Iterator
from itertools import count
from xml.parsers import expat

import pyarrow as pa

from sdl.sql.functions.strings._xpaths import LAST, Holds, Step, read_xpath
from sdl.sql.rules.by_row import by_row, refused

_TEXT = "text()"
_NUMBER = re.compile(r"[ \t\r\n]*-?([0-9]+(\.[0-9]*)?|\.[0-9]+)[ \t\r\n]*")


class _Node:
    """Its name is the step that selects it, such as `a`, `@id` or `text()`."""

    def __init__(self, name: str, place: int, text: str | None = None) -> None:
        self.name = name
        self.place = place
        self.pieces = None if text is None else [text]
        """Each CDATA section, and each text between them. An element has none."""
        self.children: list[_Node] = []

    def and_below(self) -> Iterator["_Node"]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += (child for child in reversed(node.children) if child.name[0] != "@")

    @property
    def text(self) -> str:
        return "".join(piece for node in self.and_below() for piece in node.pieces or ())


class _Reader:
    def __init__(self) -> None:
        self.has_prefixes = False
        self._places = count(1)
        self._open = [_Node("/", 0)]
        self._pieces: list[str] | None = None
        """Of the text node that more text would join."""

    def read(self, document: str) -> _Node:
        parser = expat.ParserCreate("utf-8")
        parser.buffer_size, parser.buffer_text = 4 * len(document), True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text
        parser.CommentHandler = parser.ProcessingInstructionHandler = self._end_text
        # With a handler, the parser hands over the text that it has gathered up to there.
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = lambda: None
        parser.StartDoctypeDeclHandler = self._doctype
        try:
            parser.Parse(document, True)
        except expat.ExpatError as error:
            raise ValueError(f"the text given to xpath is not XML: {error}") from error
        return self._open[0]

    def _add(self, name: str, text: str | None = None) -> _Node:
        self._open[-1].children.append(node := _Node(name, next(self._places), text))
        return node

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._end_text()
        self._open.append(self._add(self._local(name)))
        for key, value in sorted(attributes.items()):
            if key.partition(":")[0] != "xmlns":
                self._add("@" + self._local(key), value)

    def _local(self, name: str) -> str:
        self.has_prefixes |= ":" in name
        return name.rpartition(":")[2]

    def _end(self, _: str) -> None:
        self._end_text()
        self._open.pop()

    def _text(self, text: str) -> None:
        if self._pieces:
            self._pieces.append(text)
        else:
            self._pieces = self._add(_TEXT, text).pieces

    def _end_text(self, *_: str) -> None:
        self._pieces = None

    def _doctype(self, *_: object) -> None:
        raise refused("xpath on a document with a DOCTYPE")


def _follow(start: _Node, steps: tuple[Step, ...]) -> list[_Node]:
    nodes = [start]
    for step in steps:
        parents = {below for node in nodes for below in node.and_below()} if step.is_deep else nodes
        nodes = sorted((node for parent in parents for node in _take(parent, step)), key=lambda n: n.place)
    return nodes


def _take(parent: _Node, step: Step) -> list[_Node]:
    if step.name == ".":
        return [parent]
    nodes = [n for n in parent.children if n.name == step.name or (step.name == "*" and n.pieces is None)]
    for test in step.tests:
        if isinstance(test, Holds):
            nodes = [node for node in nodes if _holds(node, test)]
        else:
            nodes = nodes[-1:] if test == LAST else nodes[max(test - 1, 0) : test]
    return nodes


def _holds(node: _Node, test: Holds) -> bool:
    return any(test.text is None or found.text == test.text for found in _follow(node, test.steps))


def _selected(document: str, path: str) -> list[_Node]:
    reader = _Reader()
    root = reader.read(document)
    # Java's search through all levels misses some of these.
    if ("//" in path and reader.has_prefixes) or (f"//{_TEXT}" in path and "<![CDATA[" in document):
        raise refused(f'the // of "{path}" on a document with CDATA or prefixed names')
    return _follow(root, read_xpath(path).steps)


@by_row(pa.list_(pa.string()))
def xpath_values(document: str, path: str) -> list[str | None] | None:
    return [n.pieces[0] if n.pieces else None for n in _selected(document, path)] if document else None


@by_row(pa.string())
def xpath_string(document: str, path: str) -> str | None:
    return "".join(node.text for node in _selected(document, path)[:1]) if document else None


@by_row(pa.bool_())
def xpath_boolean(document: str, path: str) -> bool | None:
    return bool(_selected(document, path)) if document else None


@by_row(pa.float64())
def xpath_number(document: str, path: str) -> float | None:
    if not document:
        return None
    nodes, function = _selected(document, path), read_xpath(path).function
    if function == "count":
        return len(nodes)
    numbers = (float(node.text) if _NUMBER.fullmatch(node.text) else math.nan for node in nodes)
    return sum(numbers) if function else next(numbers, math.nan)

"""What stands at a place in a file of the config."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

from sdl.config.model import Text
from sdl.hocon import Array, Invalid, Object, Scalar, Value
from sdl.hocon.combine import Substitution
from sdl.lsp.mentions import Mention, mentions_in
from sdl.lsp.outline import Field, Outline, key_spans, pieces_of
from sdl.lsp.project import Version
from sdl.lsp.queries import Query, is_expression, is_inline_sql, queries_of
from sdl.lsp.slots import SECTION_OF_KIND, TOP_SHAPES, Slot
from sdl.source import Source, Span


class Cursor:
    def __init__(
        self, version: Version, path: str, source: Source, outline: Outline | None, offset: int
    ) -> None:
        """A SQL file has no outline."""
        self.version = version
        self.path = path
        self.source = source
        self.outline = outline
        self.offset = offset

    def is_in(self, span: Span) -> bool:
        source, start, end = span.in_file()
        return start <= self.offset <= end and self.version.project.path_of(source) == self.path

    @cached_property
    def field(self) -> Field | None:
        return self.outline.field_at(self.offset) if self.outline else None

    @property
    def block(self) -> Slot:
        """The innermost object or list."""
        root = self.version.root
        return root.of_block(self.outline.block_at(self.offset)) if self.outline else root

    @property
    def key(self) -> tuple[Slot, Span] | None:
        if field := self.field:
            for count, place in enumerate(field.places, 1):
                if self.is_in(Span(*place)):
                    return self.version.root.of_block(field.block).at(field.keys[:count]), Span(*place)
        return None

    @cached_property
    def value(self) -> tuple[Slot, Value] | None:
        """A field's value that is no block, with its piece at the cursor as that is written."""
        if (field := self.field) is None or self.offset <= field.places[-1][2]:
            return None
        for piece in pieces_of(field.value):
            if not isinstance(piece, Object | Array) and self.is_in(piece.span):
                return self.version.root.of_block(field.block).at(field.keys), piece
        return None

    @cached_property
    def query(self) -> Query | None:
        if self.outline is None:
            queries = (query for entity in self._naming_entities() for query in queries_of(entity))
            return next((query for query in queries if self.is_in(query.text.span)), None)
        return self._sql_if(is_inline_sql)

    @cached_property
    def expression(self) -> Query | None:
        return self._sql_if(is_expression)

    def _sql_if(self, holds_it: Callable[[Slot], bool]) -> Query | None:
        slot, piece = self.value or (None, None)
        if not (slot and piece and holds_it(slot)):
            return None
        source, start, end = piece.span
        if isinstance(piece, Invalid) and source.text.startswith('"', start):  # Its quote is still open.
            text = source.text[start:end].replace('"', " ")
            return Query(slot, Text(text, piece.span, lambda a, b: source.locate(start + a, start + b)))
        return Query(slot, slot.text) if isinstance(piece, Scalar) and slot.text is not None else None

    @cached_property
    def mention(self) -> Mention | None:
        return next((mention for mention in self._nearby_mentions() if self.is_in(mention.span)), None)

    def _nearby_mentions(self) -> Iterator[Mention]:
        root = self.version.root
        if self.outline is None:
            blocks = list(self._naming_entities())
        elif self.field is None:
            return
        else:
            for substitution in self.outline.substitutions:
                if self.is_in(substitution.span):
                    yield from substituted(root, substitution)
            slot = root.of_block(self.field.block).at(self.field.keys)
            blocks = [slot.entity or slot] if slot.entity or not self.key else []
            if slot.path[0] not in TOP_SHAPES and not self.key:  # A template or a variable.
                blocks = [root]
        for block in blocks:
            yield from mentions_in(block)
        for path, span in self.field.named() if self.field else ():
            yield Mention(path, span, is_definition=True)

    def _naming_entities(self) -> Iterator[Slot]:
        for label, reading in self.version.project.memory.readings.items():
            if self.path in reading.stamps:
                kind, _, id = label.partition("~")
                yield self.version.root.at((SECTION_OF_KIND[kind], id))


def substituted(root: Slot, substitution: Substitution) -> Iterator[Mention]:
    """One for each key of its path."""
    prefix, path = substitution.prefix, substitution.path
    if prefix and root.at(prefix + path).value is None:
        prefix = ()
    for count, span in enumerate(key_spans(substitution), 1):
        yield Mention(prefix + path[:count], span)

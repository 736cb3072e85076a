"""The values of a config, each with the shape that is expected of it. It need not be valid."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from sdl.config.blocks import Attribute, BlockShape, FamilyShape, block_shape, shape_of
from sdl.config.model import Text
from sdl.config.shapes import ListShape, MapShape, Shape
from sdl.config.user_code import UserCode
from sdl.errors import SdlError
from sdl.hocon import Array, Object, Scalar, Value
from sdl.lsp.outline import Block
from sdl.run.pipeline import GLOBAL, SECTIONS
from sdl.run.settings import Global
from sdl.transformers.base import MultiTransformer, Transformer

TOP_SHAPES: dict[str, Shape] = {
    GLOBAL: block_shape(Global),
    **{name: MapShape(shape_of(base)) for name, base in SECTIONS.items()},
}
SECTION_OF_KIND = {base.kind: name for name, base in SECTIONS.items()}
_FAMILIES = [
    shape
    for shape in map(shape_of, (*SECTIONS.values(), Transformer, MultiTransformer))
    if isinstance(shape, FamilyShape)
]
_NO_CODE = UserCode((), may_run=False)


class Slot:
    def __init__(self, parent: Slot | None, key: str | int, shape: Shape | None, value: Value | None) -> None:
        self.parent = parent
        self.path: tuple[str | int, ...] = (*parent.path, key) if parent else ()
        """A number is the index in a list."""
        self.value = value
        self.shape = shape
        """None where anything goes, as for a variable."""

    @classmethod
    def top(cls, root: Object) -> Slot:
        return cls(None, "", None, root)

    @property
    def fields(self) -> dict[str, Value]:
        return self.value.fields if isinstance(self.value, Object) else {}

    @property
    def text(self) -> Text | None:
        value = self.value
        return Text(value.text, value.span, value.locate) if isinstance(value, Scalar) else None

    @property
    def scalar_shape(self) -> Shape | None:
        """That of a string or number here, which may be short for a block."""
        shape = self.shape
        if isinstance(shape, BlockShape) and shape.cls.shorthand:
            return shape.by_spelling[shape.cls.shorthand].shape
        return shape

    @cached_property
    def block(self) -> BlockShape | None:
        """A template, which stands outside the sections, is known by its `type`."""
        if isinstance(self.shape, BlockShape):
            return self.shape
        if not isinstance(name := self.fields.get("type"), Scalar):
            return None
        for family in self.families:
            if self.shape or name.text in family.catalog.built_in:
                with suppress(SdlError):
                    return block_shape(family.catalog.find(Text(name.text), family.base, _NO_CODE))
        return None

    @property
    def families(self) -> list[FamilyShape]:
        """Those that a `type` here chooses from."""
        if isinstance(self.shape, FamilyShape):
            return [self.shape]
        return _FAMILIES if self.shape is None and self.parent else []

    @property
    def attribute(self) -> Attribute | None:
        block = self.parent and self.parent.block
        return block.by_spelling.get(str(self.path[-1])) if block else None

    @property
    def holder(self) -> Slot:
        """Itself, or the list or map that it is an item of."""
        parent = self.parent
        return parent.holder if parent and isinstance(parent.shape, ListShape | MapShape) else self

    @property
    def entity(self) -> Slot | None:
        if len(self.path) > 2 and self.parent:
            return self.parent.entity
        return self if len(self.path) == 2 and self.path[0] in SECTIONS else None

    def child(self, key: str) -> Slot:
        shape = None
        if self.parent is None:
            shape = TOP_SHAPES.get(key)
        elif isinstance(self.shape, MapShape):
            shape = self.shape.item
        elif self.block and key in self.block.by_spelling:
            shape = self.block.by_spelling[key].shape
        return Slot(self, key, shape, self.fields.get(key))

    def item(self, index: int, value: Value | None) -> Slot:
        return Slot(self, index, self.shape.item if isinstance(self.shape, ListShape) else None, value)

    def at(self, keys: Iterable[str]) -> Slot:
        slot = self
        for key in keys:
            slot = slot.child(key)
        return slot

    def children(self) -> Iterator[Slot]:
        yield from map(self.child, self.fields)
        if isinstance(self.value, Array):
            yield from (self.item(index, item) for index, item in enumerate(self.value.items))

    def walk(self) -> Iterator[Slot]:
        """Itself and all within it that have a shape."""
        yield self
        for child in self.children():
            if child.shape:
                yield from child.walk()

    def of_block(self, block: Block) -> Slot:
        """From the top to a block as it is written. If it is overridden, its own values stand in."""
        if block.parent is None:
            return self.at(block.keys)
        slot = self.of_block(block.parent).at(block.keys)
        if block.value is None:
            return slot
        if block.parent.is_list or (isinstance(slot.shape, ListShape) and not block.is_list):  # That is `+=`.
            items = (item for item in slot.children() if _is_written_at(item.value, block.value))
            return next(items, slot.item(-1, block.value))
        if not isinstance(slot.value, Object | Array):
            slot.value = block.value
        return slot


def _is_written_at(resolved: Value | None, written: Value) -> bool:
    if resolved is None:
        return False
    first, second = resolved.span.in_file(), written.span
    return (first.source.name, first.start) == (second.source.name, second.start)

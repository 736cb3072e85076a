"""The SQL queries of a config, and the data objects that each can name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from sdl.config.model import Text
from sdl.config.shapes import MapShape, ParsedShape, RefShape
from sdl.errors import SdlError
from sdl.expressions import Expression
from sdl.lsp.slots import Slot
from sdl.lsp.sql_names import Name, names_in
from sdl.quality import expectations
from sdl.quality.rules import Comparison
from sdl.sql.types import Schema
from sdl.transformers.single import CustomDfsTransformerConfig, CustomDfTransformerConfig
from sdl.transformers.sql import VIEW_TOKEN, SQLDfsTransformer, SQLDfTransformer
from sdl.transformers.sql_code import spellings

_WITH_SQL = (SQLDfTransformer, SQLDfsTransformer, CustomDfTransformerConfig, CustomDfsTransformerConfig)
_INLINE, _IN_FILES = ("code", "sql_code"), ("file", "files")
INPUTS = ("input_id", "input_ids", "recursive_input_ids")
OUTPUTS = ("output_id", "output_ids")


class Query(NamedTuple):
    slot: Slot
    text: Text

    def names(self) -> list[Name]:
        transformer = self.slot.holder.parent
        return names_in(self.text, bool(transformer and transformer.child("dialect").text == "duckdb"))

    @property
    def earlier_results(self) -> list[str]:
        """Of the transformers before its own."""
        step = self.slot.holder.parent
        if not (step and step.parent and isinstance(own := step.path[-1], int)):
            return []
        earlier = list(step.parent.children())[:own]
        results = [
            key for other in earlier for slot in other.children() if maps_results(slot) for key in slot.fields
        ]
        return results or [name for other in earlier if (name := other.child("name").text)]

    @property
    def inputs(self) -> list[str]:
        entity = self.slot.entity
        if entity and _checks_rows(self.slot):
            return ids_of(entity, OUTPUTS) or [str(entity.path[-1])]
        return ids_of(self.slot, INPUTS)

    def views(self, results: Iterable[str] = ()) -> dict[str, str]:
        """From each way to name a data object here, or one of these results, in lower case, to its name."""
        inputs = self.inputs
        ids = [*results, *(id for id in ids_of(self.slot, OUTPUTS) if id in self.earlier_results), *inputs]
        views = {name: id for id in ids for name in (*spellings(id), f"%{{{VIEW_TOKEN}_{id}}}".lower())}
        return views | ({f"%{{{VIEW_TOKEN}}}".lower(): inputs[0]} if len(inputs) == 1 else {})

    def read_among(self, frames: Mapping[str, Schema]) -> list[str]:
        """The names of those that it reads, or else of all. A frame with several names has its first."""
        views = self.views(frames)
        read = [name for found in self.names() if (name := views.get(found.table or "", "")) in frames]
        return list({id(frames[name]): name for name in reversed(read or list(frames))}.values())[::-1]


def _checks_rows(slot: Slot) -> bool:
    return isinstance(slot.shape, ParsedShape) and slot.shape.parsed is expectations.Query


def _key_of_sql(slot: Slot) -> str | None:
    if _checks_rows(slot):
        return "code"
    holder = slot.holder
    block = holder.parent and holder.parent.block
    return holder.attribute.name if block and holder.attribute and issubclass(block.cls, _WITH_SQL) else None


def is_inline_sql(slot: Slot) -> bool:
    return _key_of_sql(slot) in _INLINE and not isinstance(slot.shape, MapShape)


def is_expression(slot: Slot) -> bool:
    shape = slot.shape
    return (
        isinstance(shape, ParsedShape)
        and issubclass(shape.parsed, Expression)
        and shape.parsed is not Comparison
    )


def maps_results(slot: Slot) -> bool:
    """Whether its keys are the names of results, and its values their queries."""
    return isinstance(slot.shape, MapShape) and _key_of_sql(slot) in (*_INLINE, *_IN_FILES)


def query_in(slot: Slot) -> Query | None:
    key, text = _key_of_sql(slot), slot.text
    if text is not None and key in _INLINE:
        return Query(slot, text)
    if text is not None and key in _IN_FILES:
        with suppress(SdlError):
            return Query(slot, text.file_text(text))
    return None


def queries_of(entity: Slot) -> Iterator[Query]:
    return (query for slot in entity.walk() if (query := query_in(slot)))


def ids_of(within: Slot, attributes: tuple[str, ...]) -> list[str]:
    """Those that these attributes of the action around a slot hold."""
    children = within.entity.children() if within.entity else ()
    chosen = (child for child in children if child.attribute and child.attribute.name in attributes)
    return [str(s.text) for child in chosen for s in child.walk() if isinstance(s.shape, RefShape) and s.text]

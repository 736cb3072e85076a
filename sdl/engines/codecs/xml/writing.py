"""Arrow batches as an XML file, one row on each line. Whole columns are spelt at once."""

import codecs
from collections.abc import Iterable
from typing import IO, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from sdl.engines.codecs import clock
from sdl.engines.codecs.columns import Place, joined, matches, text_of, unnested, where
from sdl.engines.codecs.markup import FORBIDDEN, escaped, glued
from sdl.engines.codecs.spelling import spelt
from sdl.engines.codecs.xml.members import EMPTY_MARK, NULL_MARK, XSI
from sdl.engines.compression import packed
from sdl.engines.formats.xml import PLAIN_NAME, XmlFormat
from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, MapType, Schema, StructType

_NIL = f' xmlns:xsi="{XSI}" xsi:nil="true"/>'

Names: TypeAlias = str | pa.Array
"""One for all values, or a map's keys."""


class _Speller:
    def __init__(self, xml: XmlFormat, zone: str) -> None:
        self._xml = xml
        self._zone = xml.time_zone or zone

    def elements(self, values: pa.Array, data_type: DataType, name: Names, place: Place) -> pa.Array:
        """One for each value, or null."""
        attributes: pa.Array | str = ""
        match data_type:
            case StructType():
                attributes, content = self._struct(values, data_type, place)
            case ArrayType(element):
                content = self._repeated(values, element, self._xml.item_tag, place)
            case MapType(_, value):
                offsets, entries, inner = unnested(values, place)
                keys = entries.field(0)
                inner.refuse(
                    pc.invert(matches(keys, PLAIN_NAME)), keys, "is no name for an element", "use map_entries"
                )
                members = self._member(entries.field(1), value, keys, inner)
                if isinstance(value, ArrayType):  # A nil element would be an array of one null.
                    members = pc.coalesce(members, joined(f"<?{NULL_MARK} ", keys, "?>"))
                content = _per_row(offsets, _or_nil(members, keys))
            case _:
                content = self._text(values, data_type, place)
        whole = joined("<", name, attributes, ">", content, "</", name, ">")
        return where(values.is_valid(), whole) if types.is_nested(data_type) else whole

    def _member(self, values: pa.Array, data_type: DataType, name: Names, place: Place) -> pa.Array:
        if not isinstance(data_type, ArrayType):
            return self.elements(values, data_type, name, place)
        content = self._repeated(values, data_type.element, name, place)
        marked = pc.if_else(pc.equal(content, ""), joined(f"<?{EMPTY_MARK} ", name, "?>"), content)
        return where(values.is_valid(), marked)

    def _repeated(self, lists: pa.Array, element: DataType, name: Names, place: Place) -> pa.Array:
        offsets, values, inner = unnested(lists, place)
        if not isinstance(name, str):
            name = name.take(pc.list_parent_indices(pa.ListArray.from_arrays(offsets, values)))
        return _per_row(offsets, _or_nil(self.elements(values, element, name, inner), name))

    def _struct(self, values: pa.Array, struct: StructType, place: Place) -> tuple[pa.Array | str, pa.Array]:
        attributes, children = [], [pa.repeat("", len(values))]
        for field, member in zip(struct, values.flatten(), strict=True):
            inner = place.inside(field.name)
            if attribute := self._xml.attribute_of(field.name, field.type):
                text = self._text(member, field.type, inner, in_attribute=True)
                attributes.append(joined(f' {attribute}="', text, '"'))
            elif field.name == self._xml.value_tag and not types.is_nested(field.type):
                text = self._text(member, field.type, inner)
                is_blank = matches(text, r"([ \t\n]|&#13;)*")
                children[0] = pc.if_else(is_blank, joined(text, f"<?{EMPTY_MARK}?>"), text)
            else:
                children.append(self._member(member, field.type, field.name, inner))
        return glued(attributes) if attributes else "", glued(children)

    def _text(
        self, values: pa.Array, data_type: DataType, place: Place, in_attribute: bool = False
    ) -> pa.Array:
        if pattern := self._xml.pattern_of(data_type):
            texts = escaped(clock.spell(values, data_type, pattern, self._zone), in_attribute)
        elif data_type == types.STRING:
            hint = "remove such characters with regexp_replace, or cast the column to binary"
            place.refuse(
                pc.match_substring_regex(values, FORBIDDEN), values, "has a character that XML forbids", hint
            )
            texts = escaped(values, in_attribute)
        else:
            texts = spelt(values, data_type, place)
        if self._xml.null_value is None:
            return texts
        return texts.fill_null(escaped(pa.array([self._xml.null_value]), in_attribute)[0])


def _or_nil(elements: pa.Array, name: Names) -> pa.Array:
    return pc.coalesce(elements, joined("<", name, _NIL)) if elements.null_count else elements


def _per_row(offsets: pa.Array, elements: pa.Array) -> pa.Array:
    return pc.binary_join(pa.ListArray.from_arrays(offsets, elements), "")


def write(
    xml: XmlFormat, stream: IO[bytes], schema: Schema, batches: Iterable[pa.RecordBatch], zone: str
) -> None:
    speller, encoder = _Speller(xml, zone), codecs.getincrementalencoder(xml.encoding)("xmlcharrefreplace")
    declaration = xml.declaration
    if declaration is None:
        declaration = f'version="1.0" encoding="{xml.encoding.upper()}" standalone="yes"'
    with packed(stream, xml.compression, "wb", "data.xml") as target:
        target.write(
            encoder.encode((f"<?xml {declaration}?>\n" if declaration else "") + f"<{xml.root_tag}>\n")
        )
        for batch in batches:
            rows = speller.elements(batch.to_struct_array(), schema, xml.row_tag, Place.of_batch(len(batch)))
            lines = text_of(joined(rows, "\n"))
            target.write(lines if xml.encoding == "utf-8" else encoder.encode(lines.decode()))
        target.write(encoder.encode(f"</{xml.root_tag.split()[0]}>\n", final=True))

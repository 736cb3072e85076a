"""XML files as Arrow batches: rows are first gathered as text in the schema's shape, then typed."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from sdl.engines.codecs.columns import Misfit, Place, rebuilt_fields
from sdl.engines.codecs.inputs import Input
from sdl.engines.codecs.parsing import Parser
from sdl.engines.codecs.xml.documents import Document, Element
from sdl.engines.codecs.xml.members import SPACES, Members, NoElements, inner_text
from sdl.engines.codecs.xml.texts import prepared, respelt
from sdl.engines.formats.xml import XmlFormat
from sdl.engines.streams import shown
from sdl.engines.type_trees import as_text
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.arrow import to_arrow
from sdl.sql.types import ArrayType, DataType, MapType, Schema, StructType

Gather = Callable[[Any], Any]
"""Takes the content of a member."""


class _WrongShape(Exception):
    pass


class _Slot(NamedTuple):
    key: str
    repeats: bool
    is_text: bool
    gather: Gather


class _Gatherer:
    def __init__(self, xml: XmlFormat) -> None:
        self._xml = xml
        self._members = Members(xml).of
        self._filled: set[tuple[str, str]] = set()
        """Fields, by their struct's column and their name."""
        self._twins: dict[tuple[str, str], str] = {}
        """For a field, a member that would fill it but for a namespace prefix."""

    def missed_by_prefix(self) -> tuple[str, str] | None:
        """A column that nothing has filled so far, and its twin."""
        missed = (item for item in self._twins.items() if item[0] not in self._filled)
        return next(((".".join(field).lstrip("."), twin) for field, twin in missed), None)

    def _unprefixed(self, name: str) -> str:
        mark = self._xml.attribute_prefix
        return mark * name.startswith(mark) + name.rpartition(":")[2]

    def of(self, data_type: DataType, column: str) -> Gather:
        match data_type:
            case StructType(fields):
                slots = {
                    f.name.lower(): self._slot(f.name, f.type, f"{column}.{f.name}".lstrip("."))
                    for f in fields
                }
                return self._record(lambda name: slots.get(name.lower()), column)
            case MapType(_, value):
                slot = self._slot("", value, column)
                return self._record(lambda name: slot._replace(key=name), column)
            case ArrayType(element):  # Within an array, so its elements have a parent of their own.
                gather = self.of(element, column)
                return lambda content: (
                    None if content is None else [gather(c) for _, c in self._inside(content)]
                )
        return lambda content: content if content is None or type(content) is str else inner_text(content)

    def _slot(self, key: str, data_type: DataType, column: str) -> _Slot:
        single = data_type.element if isinstance(data_type, ArrayType) else data_type
        return _Slot(key, single is not data_type, not types.is_nested(single), self.of(single, column))

    def _inside(self, content: Any) -> list[tuple[str, Any]]:
        if type(content) is not str:
            return self._members(content)
        return [(self._xml.value_tag, content)] if content.strip(SPACES) else []

    def _record(self, find: Callable[[str], _Slot | None], column: str) -> Gather:
        slots: dict[str, _Slot | None] = {}

        def gather(content: Any) -> dict[str, Any] | None:
            if content is None or (type(content) is str and content == self._xml.null_value):
                return None
            record: dict[str, Any] = {}
            for name, inner in self._inside(content):
                if (slot := slots.get(name)) is None:
                    if (slot := find(name)) is None:
                        if type(content) is str:
                            raise _WrongShape(
                                f'column "{column}": {shown(content)} is no struct', "add the field " + name
                            )
                        if ":" in name and (twin := find(self._unprefixed(name))):
                            self._twins[column, twin.key] = name
                        continue
                    if len(slots) < 10_000:
                        slots[name] = slot
                        self._filled.add((column, slot.key))
                key, repeats, is_text, read = slot
                if type(inner) is NoElements:
                    record.setdefault(key, [] if repeats and not inner.is_null else None)
                    continue
                value = inner if is_text and type(inner) is str else read(inner)
                if repeats:
                    record.setdefault(key, []).append(value)
                elif key in record:
                    where = f"{column}.{key}".lstrip(".")
                    raise _WrongShape(f'column "{where}": a row has several', "declare it as an array")
                else:
                    record[key] = value
            return record

        return gather


def read(xml: XmlFormat, file: Input, schema: Schema, zone: str, declared: bool) -> Iterator[pa.RecordBatch]:
    gatherer, parser, document = _Gatherer(xml), Parser(xml, zone), Document(file, xml)
    gather, text_type = gatherer.of(schema, ""), to_arrow(as_text(schema))

    def typed(texts: pa.Array, data_type: DataType, place: Place) -> pa.Array:
        return parser.values(respelt(prepared(texts, xml), data_type), data_type, place)

    before, has_values = 0, False
    for rows in document.batches():
        records = []
        for row in rows:
            try:
                records.append(gather(row))
            except _WrongShape as wrong:
                raise file.error(wrong.args[0], wrong.args[1], f"line {row.sourceline}") from None
        has_values = has_values or any(records)
        place = Place.of_batch(len(records), xml.mode)
        try:
            yield place.batch(
                rebuilt_fields(pa.array(records, text_type), schema, place, typed), schema, xml.mode
            )
        except Misfit as misfit:
            raise _located(misfit, before, file, xml) from None
        before += len(records)
    # No rows are an empty delivery, unless the columns are there under another element.
    strays = {name.lower() for name in (*document.others, *document.other_attributes)}
    if not before and 2 * sum(name.lower() in strays for name in schema.names) >= len(schema.fields):
        raise document.no_rows()
    if declared and xml.ignore_namespaces is None and (missed := gatherer.missed_by_prefix()):
        hint = 'set the option `ignoreNamespace` to "true" if they are the same, and to "false" if not'
        raise file.error('its rows have no "{}", but "{}"'.format(*missed), hint)
    if declared and before and not has_values:
        if names := [name for name, _ in Members(xml).of(_row(file, xml, 0))]:
            hint = f"the first row has {', '.join(list(dict.fromkeys(names))[:20])}"
            raise file.error("its rows have none of the columns of `schema`", hint)


def _row(file: Input, xml: XmlFormat, number: int) -> Element:
    return next(islice(Document(file, xml).rows(), number, None))


def _located(misfit: Misfit, before: int, file: Input, xml: XmlFormat) -> SdlError:
    """The line is that of the innermost element that is surely around the value."""
    element = _row(file, xml, before + misfit.row)
    for name in misfit.column:
        local = name.rpartition(":")[2].lower()
        found = [
            child for child in element.iterchildren("*") if child.tag.rpartition("}")[2].lower() == local
        ]
        if len(found) != 1:
            break
        element = found[0]
    return file.error(misfit.problem, misfit.hint, f"line {element.sourceline}")

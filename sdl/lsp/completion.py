"""What can be typed at the cursor."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lsprotocol.types import CompletionItemKind as Kind

from sdl.config.blocks import BlockShape, FamilyShape
from sdl.config.docstrings import attribute_docs, summary
from sdl.config.reader import kebab
from sdl.config.shapes import BooleanShape, ChoiceShape, ListShape, MapShape, RefShape
from sdl.dataobjects.base import FrameSource, FrameTarget
from sdl.hocon import Object, Scalar
from sdl.lsp.cursor import Cursor
from sdl.lsp.hover import shown_value
from sdl.lsp.mentions import NAMING_OWN_OBJECTS
from sdl.lsp.project import Version
from sdl.lsp.queries import OUTPUTS, Query, ids_of, is_expression, maps_results
from sdl.lsp.scopes import Frames, frames_while_typing, names_column
from sdl.lsp.slots import SECTION_OF_KIND, TOP_SHAPES, Slot
from sdl.lsp.sql_names import is_in_string_or_comment
from sdl.sql.types import StructType
from sdl.transformers.base import view_name

_SUBSTITUTION = re.compile(r"\$\{\??((?:[\w-]+\.)*)[\w-]*\Z")
_VALUE = re.compile(r'(?:^|[{,])\s*"?([\w.-]+)"?\s*(?:\+?=|:)\s*"?[\w.-]*\Z')
_KEY = re.compile(r'(?:^|[{,])\s*"?((?:[\w-]+\.)*)[\w-]*\Z')
_ITEM = re.compile(r'(?:^|[\[,])\s*"?[\w-]*\Z')
_WORD = r"[\w-]*"
_LOOK_BACK = 300
_MERGED_ROWS = ("new", "existing")


class Suggestion(NamedTuple):
    label: str
    kind: Kind
    detail: str | None = None
    docs: str | None = None
    text: str | None = None
    """What is inserted, if not the label."""


class Completion(NamedTuple):
    start: int
    end: int
    """Of the word that is replaced."""
    suggestions: list[Suggestion]
    """The likeliest first."""


def complete(cursor: Cursor) -> Completion:
    text, offset = cursor.source.text, cursor.offset
    before = text[max(0, offset - _LOOK_BACK) : offset].rpartition("\n")[2]
    query = cursor.query or cursor.expression
    word = r"\w*" if query else _WORD
    start = offset - len(re.findall(word, before[::-1])[0])
    end = offset + len(re.findall(word, text[offset : offset + _LOOK_BACK])[0])
    if query:
        return Completion(start, end, list(_in_sql(cursor, query, start)))
    is_new_key = not re.match(r'"|[ \t]*[=:{.+]', text[end : end + _LOOK_BACK])
    return Completion(start, end, list(_in_config(cursor, before, is_new_key)) if cursor.outline else [])


def _in_config(cursor: Cursor, before: str, is_new_key: bool) -> Iterable[Suggestion]:
    version, block = cursor.version, cursor.block
    assert cursor.outline
    piece = cursor.value[1] if cursor.value else None
    in_string = isinstance(piece, Scalar) and cursor.source.text.startswith('"', piece.span.start)
    if re.search(r"#|//", re.sub(r'"[^"]*"?', "", before)):
        return ()
    if (found := _SUBSTITUTION.search(before)) and not in_string:
        return _substitutions(version, found[1].split(".")[:-1], cursor.outline.top.keys)
    if cursor.value and in_string:
        return _values(cursor, cursor.value[0])
    if cursor.outline.block_at(cursor.offset).is_list:
        return _values(cursor, block.item(-1, None)) if _ITEM.search(before) else ()
    if found := _VALUE.search(before):
        slot = block.at(found[1].split("."))
        return _values(cursor, slot.item(-1, None) if "+=" in found[0] else slot)
    if found := _KEY.search(before):
        return _keys(block.at(found[1].split(".")[:-1]), is_new_key)
    return ()


def _substitutions(version: Version, keys: list[str], prefix: tuple[str, ...]) -> Iterator[Suggestion]:
    parents = (version.root.at(path) for path in dict.fromkeys([tuple(keys), (*prefix, *keys)]))
    for key, slot in {
        str(s.path[-1]): s for parent in parents for s in map(parent.child, parent.fields)
    }.items():
        if isinstance(slot.value, Object):
            yield Suggestion(key, Kind.Module)
        else:
            yield Suggestion(key, Kind.Variable, (shown_value(version, slot) or "").partition("\n")[0][:80])


def _keys(slot: Slot, is_new: bool) -> Iterator[Suggestion]:
    def suggestion(
        key: str, is_block: bool, detail: str | None = None, docs: str | None = None
    ) -> Suggestion:
        return Suggestion(key, Kind.Property, detail, docs, f"{key} = " if is_new and not is_block else None)

    if slot.parent is None:
        yield from (suggestion(name, True) for name in TOP_SHAPES)
    if maps_results(slot):
        yield from (suggestion(id, False) for id in ids_of(slot, OUTPUTS) if id not in slot.fields)
    if isinstance(slot.shape, FamilyShape) and "type" not in slot.fields:
        yield suggestion("type", False, slot.shape.label)
    if block := slot.block:
        docs = attribute_docs(block.cls)
        for attribute in sorted(block.attributes, key=lambda attribute: not attribute.required):
            if not (is_new and {attribute.key, kebab(attribute.key)} & slot.fields.keys()):
                shape = attribute.shape
                is_block = isinstance(shape, BlockShape | FamilyShape | MapShape)
                detail = shape.label + (", required" if attribute.required else "")
                yield suggestion(attribute.key, is_block, detail, docs.get(attribute.name))


def _values(cursor: Cursor, slot: Slot) -> Iterator[Suggestion]:
    shape, attribute = slot.scalar_shape, slot.holder.attribute
    if slot.parent and slot.path[-1] == "type" and not slot.attribute:
        for family in slot.parent.families:
            yield from _types(family)
    elif isinstance(shape, ChoiceShape):
        yield from (Suggestion(choice, Kind.EnumMember) for choice in shape.choices.values())
    elif isinstance(shape, BooleanShape):
        yield from (Suggestion(word, Kind.Keyword) for word in ("true", "false"))
    elif isinstance(shape, RefShape):
        yield from _fitting_ids(cursor.version, shape, slot)
    elif isinstance(shape, ListShape):
        yield from (item._replace(text=f"[{item.label}]") for item in _values(cursor, slot.item(-1, None)))
    elif names_column(slot):
        frames = frames_while_typing(cursor, slot).items()
        yield from {
            c.label: c._replace(text=None) for name, found in frames for c in _columns(found, name)
        }.values()
    elif attribute and attribute.name in NAMING_OWN_OBJECTS:
        yield from (Suggestion(id, Kind.Reference) for id in ids_of(slot, NAMING_OWN_OBJECTS[attribute.name]))


def _types(family: FamilyShape) -> Iterator[Suggestion]:
    for block in family.built_in():
        if issubclass(block.cls, family.base):
            yield Suggestion(block.label, Kind.Class, family.label, summary(block.cls))
    for name in family.catalog.installed.keys() - family.catalog.built_in.keys():
        yield Suggestion(name, Kind.Class, family.label)


def _fitting_ids(version: Version, shape: RefShape, asking: Slot) -> Iterator[Suggestion]:
    """One whose type is not known may fit."""
    needs_rows = issubclass(shape.needs, FrameSource | FrameTarget)
    for entity in version.root.child(SECTION_OF_KIND[shape.needs.kind]).children():
        id, block = str(entity.path[-1]), entity.block
        data = version.pipeline.data_objects.get(id) if needs_rows else None
        if (block and not issubclass(block.cls, shape.needs)) or (data and data.frame_problem()):
            continue
        if isinstance(entity.value, Object) and entity.path != asking.path[:2]:
            yield Suggestion(id, Kind.Reference, block.label if block else None)


def _in_sql(cursor: Cursor, query: Query, start: int) -> Iterator[Suggestion]:
    """In a query or an expression."""
    from sdl.sql.rules.registry import function_names

    literal_start = cursor.value[1].span.start if cursor.value else 0
    before = cursor.source.text[literal_start:start].lstrip('"')
    if is_in_string_or_comment(before):
        return
    before, is_query = before[-_LOOK_BACK:], query is cursor.query
    tables = dict.fromkeys(query.inputs, "input") | dict.fromkeys(query.earlier_results, "earlier result")
    views = [Suggestion(view_name(name), Kind.Struct, kind) for name, kind in tables.items() if is_query]
    if is_query and re.search(r"(?i)\b(from|join)\s+\Z", before):
        yield from views
        return
    frames = frames_while_typing(cursor, query.slot)
    if qualified := re.search(r"(\w+|%\{[^}]*\})((?:\.\w+)*)\.\Z", before):
        yield from _members(frames, query, qualified[1].lower(), qualified[2].split(".")[1:])
        return
    for name in query.read_among(frames):
        yield from _columns(frames[name], name)
    yield from views
    yield from (Suggestion(name, Kind.Function) for name in function_names())


def _members(frames: Frames, query: Query, first: str, rest: list[str]) -> Iterator[Suggestion]:
    """After the name or alias of a view, or after a column that is a struct."""
    table = next((name.table for name in query.names() if name.text == first and name.table), first)
    view = query.views(frames).get(table)
    is_row = view in frames or (first in _MERGED_ROWS and is_expression(query.slot))
    for name in [view] if view and view in frames else query.read_among(frames):
        found: object = frames[name]
        for key in rest if is_row else [first, *rest]:
            field = found.find(key) if isinstance(found, StructType) else None
            found = field and field.type
        yield from _columns(found, name) if isinstance(found, StructType) else ()


def _columns(schema: StructType, id: str) -> Iterator[Suggestion]:
    for field in schema:
        quoted = None if re.fullmatch(r"\w+", field.name, re.ASCII) else f"`{field.name.replace('`', '``')}`"
        yield Suggestion(field.name, Kind.Field, f"{field.type}, of {id}", text=quoted)

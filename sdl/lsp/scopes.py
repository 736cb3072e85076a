"""The columns that a query, an expression or a list of columns can name."""

from __future__ import annotations

from collections.abc import Mapping

from sdl.actions.one_to_one import OneToOneAction
from sdl.config.shapes import ParsedShape
from sdl.expressions import RecordExpression
from sdl.hocon import Invalid
from sdl.lsp.cursor import Cursor
from sdl.lsp.mentions import ACTIONS, DATA_OBJECTS
from sdl.lsp.project import Version
from sdl.lsp.queries import INPUTS, OUTPUTS, ids_of
from sdl.lsp.slots import Slot
from sdl.sql.ddl import parse_schema
from sdl.sql.types import Schema

Frames = Mapping[str, Schema]
"""By the ID of a data object, or the name of an earlier result."""

_OF_INPUT = ("compare_col",)
_NAMING_COLUMNS = frozenset(
    """cdc_column column_blacklist column_whitelist compare_col decrypt_columns dropped_columns
    encrypt_columns error_msg_cols exclude_columns historize_blacklist historize_whitelist include_columns
    insert_columns_to_ignore partitions primary_key primary_key_columns released_columns sensitive_columns
    sort_cols update_columns valid_from_column virtual_partitions""".split()  # noqa: SIM905
)


def names_column(slot: Slot) -> bool:
    attribute = slot.holder.attribute
    return bool(attribute and attribute.name in _NAMING_COLUMNS and slot.path[0] in (ACTIONS, DATA_OBJECTS))


def frames_at(version: Version, slot: Slot) -> Frames:
    frames = _followed(version, slot)
    return _stored(version, slot) if frames is None else frames


def frames_while_typing(cursor: Cursor, slot: Slot) -> Frames:
    """A half-written value keeps its block from being followed, so a whole one is tried in its place.

    That spoils the cursor's version.
    """
    if (frames := _followed(cursor.version, slot)) is not None:
        return frames
    stored, project = _stored(cursor.version, slot), cursor.version.project
    with project.trying({cursor.path: _mended(cursor, slot)}):
        frames = _followed(project.latest, slot) if isinstance(project.latest, Version) else None
    return stored if frames is None else frames


def _mended(cursor: Cursor, slot: Slot) -> str:
    text, start, end = cursor.source.text, cursor.offset, cursor.offset
    if cursor.outline is None:
        return "select 1"
    if cursor.value:
        piece = cursor.value[1]
        start, end = piece.span.start, end if isinstance(piece, Invalid) else piece.span.end
    value = '"select 1"' if cursor.query else '"x"'
    lacks_brackets = slot.path[-1] == -1 and not cursor.outline.block_at(cursor.offset).is_list
    return text[:start] + (f"[{value}]" if lacks_brackets else value) + text[end:]


def _followed(version: Version, slot: Slot) -> Frames | None:
    """None if a mistake in the block is in the way."""
    shape, entity = slot.shape, slot.entity
    if isinstance(shape, ParsedShape) and issubclass(shape.parsed, RecordExpression):
        return {"record": parse_schema(shape.parsed.fields)}
    step = _step_of(slot)
    if entity is None or step == 0:
        return _stored(version, slot)
    id = str(entity.path[1])
    if entity.path[0] != ACTIONS:
        return _stored(version, slot) if id in version.pipeline.data_objects else None
    given = version.survey([id]).given.get(id) if id in version.pipeline.dag.actions else None
    if given is None:
        return None
    if step is None or step >= len(given):
        return _stored(version, slot)
    wrapped = _wrapped_names(slot)
    return {name: schema for name, schema in given[step].items() if not wrapped or name in wrapped}


def _wrapped_names(slot: Slot) -> list[str]:
    """Those that a wrapper around the slot applies its transformer to."""
    for child in slot.children():
        if child.attribute and child.attribute.name == "sub_feeds_to_apply":
            return [str(item.text) for item in child.children()]
    return _wrapped_names(slot.parent) if slot.parent and len(slot.path) > 4 else []


def _stored(version: Version, slot: Slot) -> Frames:
    """Of the data objects that it is about."""
    return {id: version.columns(id).schema for id in _objects_of(slot)}


def _objects_of(slot: Slot) -> list[str]:
    entity, attribute = slot.entity, slot.attribute
    if entity and entity.path[0] == DATA_OBJECTS:
        return [str(entity.path[1])]
    reads_input = _step_of(slot) is not None or (attribute and attribute.name in _OF_INPUT)
    return ids_of(slot, INPUTS if reads_input else OUTPUTS)


def _step_of(slot: Slot) -> int | None:
    """The place of the transformer around it among the steps of its action."""
    entity = slot.entity
    if not (entity and entity.block and entity.path[0] == ACTIONS):
        return None
    listed = len(list(entity.child("transformers").children()))
    old_is_first = issubclass(entity.block.cls, OneToOneAction)
    match slot.path[2:4]:
        case ("transformers", int(index)):
            return (listed if index < 0 else index) + (old_is_first and "transformer" in entity.fields)
        case ("transformer", _):
            return 0 if old_is_first else listed
    return None

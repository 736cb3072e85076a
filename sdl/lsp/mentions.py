"""Where the values of a config name an entity: in references, SQL, selectors and expressions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from sdl.config.model import Text
from sdl.config.shapes import RefShape
from sdl.handlers.alert import Alert
from sdl.handlers.listeners import METRICS_WRITER
from sdl.handlers.templates import named_actions
from sdl.hocon import Object
from sdl.hocon.combine import KeyPath
from sdl.lsp.outline import unquoted
from sdl.lsp.queries import INPUTS, OUTPUTS, Query, ids_of, maps_results, query_in
from sdl.lsp.slots import SECTION_OF_KIND, Slot
from sdl.source import Span
from sdl.transformers.sql_code import VIEW_SUFFIX, spellings

DATA_OBJECTS, ACTIONS = "dataObjects", "actions"
NAMING_OWN_OBJECTS = {
    "main_input_id": INPUTS,
    "input_ids_to_ignore_filter": INPUTS,
    "optional_input_ids": INPUTS,
    "main_output_id": OUTPUTS,
    "sub_feeds_to_apply": (*INPUTS, *OUTPUTS),
}
"""Attributes that repeat an ID from these others of their action."""
_IN_EXPRESSIONS = {
    "expression": r"(?i)inputSubFeeds\s*(?:\.\s*(\w+)|\.\s*`([\w-]+)`|\[\s*['\"]([\w-]+)['\"])",
    "metrics_fail_condition": r"['\"]([\w-]+)['\"]",
}
_SELECTOR_TERM = r"(?i)(?:^|,)\s*[|&-]?(ids|(?:startFrom|endWith)(?:Action|DataObject)Ids):([^,]*)"
_PLAIN_ID = r"(?<![^|(])[\w-]+(?=\s*(?:\)?\s*$|\|))"


class Mention(NamedTuple):
    path: KeyPath
    """Of the key that it names, such as `("actions", "load")`."""
    span: Span
    is_definition: bool = False
    is_view: bool = False
    """It is spelled with `_` for `-`."""


def mentions_in(block: Slot, wanted: str = "") -> Iterator[Mention]:
    """Queries that cannot hold the wanted ID are spared."""
    for slot in block.walk():
        for mention in _mentions(slot, wanted):
            yield mention._replace(span=mention.span.in_file())


def _mentions(slot: Slot, wanted: str) -> Iterator[Mention]:
    if isinstance(slot.value, Object) and maps_results(slot):
        for name in slot.fields:
            if name in ids_of(slot, (*INPUTS, *OUTPUTS)):
                yield Mention((DATA_OBJECTS, name), unquoted(slot.value.key_span(name)))
    if not (text := slot.text):
        return
    holder, shape = slot.holder, slot.scalar_shape
    key = holder.attribute.name if holder.attribute else ""
    if isinstance(shape, RefShape):
        yield _part(SECTION_OF_KIND[shape.needs.kind], text, 0, len(text))
    elif query := query_in(slot):
        yield from _views(query) if any(name in query.text.lower() for name in spellings(wanted)) else ()
    elif key in NAMING_OWN_OBJECTS:
        if text in ids_of(slot, NAMING_OWN_OBJECTS[key]):
            yield _part(DATA_OBJECTS, text, 0, len(text))
    elif key in _IN_EXPRESSIONS:
        for found in re.finditer(_IN_EXPRESSIONS[key], text):
            if found[found.lastindex or 0] in ids_of(slot, (*INPUTS, *OUTPUTS)):
                yield _part(DATA_OBJECTS, text, *found.span(found.lastindex or 0))
    elif key == "feed_sel":
        yield from _selected(slot, text)
    elif key == "options" and holder.parent and _writes_metrics(holder.parent):
        yield _part(DATA_OBJECTS, text, 0, len(text))
    elif slot.entity and slot.entity.block and issubclass(slot.entity.block.cls, Alert):
        for id in named_actions(text):
            source, start, end = id.span
            if (first := source.text.find(f".{id}.", start, end) + 1) > 0:
                yield Mention((ACTIONS, str(id)), Span(source, first, first + len(id)))


def _part(section: str, text: Text, start: int, end: int) -> Mention:
    return Mention((section, text[start:end]), text.locate(start, end))


def _writes_metrics(listener: Slot) -> bool:
    names = (
        slot.text for slot in listener.children() if slot.attribute and slot.attribute.name == "class_name"
    )
    return any(name and name.rpartition(".")[2] == METRICS_WRITER for name in names)


def _views(query: Query) -> Iterator[Mention]:
    views = query.views()
    for name in query.names():
        id, start, end = views.get(name.text), name.start, name.end
        if id is None:
            continue
        if name.text.startswith("%{"):
            if name.text.endswith(f"_{id.lower()}}}"):
                yield Mention((DATA_OBJECTS, id), query.text.locate(end - 1 - len(id), end - 1))
        elif name.role == "table" and name.table:
            end -= len(VIEW_SUFFIX) if len(name.text) > len(id) else 0
            yield Mention((DATA_OBJECTS, id), query.text.locate(start, end), is_view="-" not in name.text)


def _selected(slot: Slot, selector: Text) -> Iterator[Mention]:
    """Plain IDs, alone or as alternatives. A selector ignores their letter case."""
    top = slot
    while top.parent:
        top = top.parent
    for term in re.finditer(_SELECTOR_TERM, selector):
        section = DATA_OBJECTS if "dataobject" in term[1].lower() else ACTIONS
        ids = {id.lower(): id for id in top.child(section).fields}
        for word in re.finditer(_PLAIN_ID, term[2]):
            if id := ids.get(word[0].lower()):
                start = term.start(2) + word.start()
                yield Mention((section, id), selector.locate(start, start + len(id)))

"""Reads the entities of each section, and links the references between them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

from sdl.config.blocks import FamilyShape, block_shape, shape_of
from sdl.config.model import Entity
from sdl.config.reader import Link, Reader, Reported, ShapeError
from sdl.config.shapes import is_null
from sdl.disk import Stamps
from sdl.errors import SdlError, did_you_mean
from sdl.graphs import reachable
from sdl.hocon import Invalid, Object, Value
from sdl.hocon.resolutions import is_same
from sdl.source import Source

if TYPE_CHECKING:
    from sdl.config.memory import Memory

ID_PATTERN = "^[a-zA-Z0-9_-]+$"
_MOST_SUGGESTIONS = 50
"""Looking for close IDs takes time; past this many dangling ones, the cause is no typo."""


class Reading:
    """All that came of reading one entity's block."""

    def __init__(self, key: object, block: Value, stamps: Stamps) -> None:
        self.key = key
        self.block = block
        self.stamps = stamps
        self.cls: type | None = None
        self.entity: Entity | None = None
        self.is_flawed = self.has_secrets = False
        self.problems: list[SdlError] = []
        self.links: list[Link] = []
        self.linked_problems: list[SdlError] | None = None
        """None unless they are known for the targets that its references now have."""


class Entities:
    """The entities of one config, as far as they could be read."""

    def __init__(self, reader: Reader, memory: Memory | None = None, surroundings: object = None) -> None:
        """What is in the memory holds only while the `surroundings` of the entities stay equal."""
        self._reader = reader
        self._memory = memory
        if memory and memory.surroundings != surroundings:
            memory.surroundings, memory.readings = surroundings, {}
        self.built: dict[str, Entity] = {}
        self.flawed: set[str] = set()
        """Labels of the entities that are not checked any further."""
        self._classes: dict[str, type | None] = {}
        self._unreadable_kinds: set[str] = set()

    def read_section(self, name: str, section: Value | None, base: type[Entity]) -> None:
        if section is None or is_null(section):
            return
        if not isinstance(section, Object):
            self._reader.enter("", "", section)
            self._reader.attribute = name
            self._reader.mismatch(section, "an object", f"write it as {name} {{ some-id {{ ... }} }}")
            self._unreadable_kinds.add(base.kind)
            return
        read = self._read if self._memory is None else self._recall
        for id, block in section.fields.items():
            if not is_null(block):
                read(f"{base.kind}~{id}", id, section, base)

    def ids(self, kind: str) -> list[str]:
        """Those of broken entities too."""
        return [label.removeprefix(f"{kind}~") for label in self._classes if label.startswith(f"{kind}~")]

    def give_up_on(self, kind: str) -> None:
        """The section is missing, which is reported once rather than at each reference."""
        self._unreadable_kinds.add(kind)

    def give_up_on_one(self, label: str) -> None:
        """It is defined in a block that was refused, so references to it are no further mistakes."""
        self._classes[label] = None

    def _read(self, label: str, id: str, section: Object, base: type[Entity]) -> None:
        reader, block, span = self._reader, section.fields[id], section.key_span(id)
        reader.enter(label, id, block)
        self._classes[label] = None
        if not re.fullmatch(ID_PATTERN, id) and not isinstance(block, Invalid):
            reader.report(ShapeError(f'"{id}" is not a valid ID', span, "use letters, digits, - and _"))
        incomplete_before = reader.incomplete_values
        try:
            if (
                span.source.name == "-D"
                and base.catalog
                and isinstance(block, Object)
                and "type" not in block.fields
            ):
                hint = did_you_mean(id, section.fields.keys() - {id})
                raise reader.report(ShapeError("no file defines this ID", span, hint))
            shape = shape_of(base)
            cls = shape.class_of(block, reader, span) if isinstance(shape, FamilyShape) else base
            self._classes[label] = cls
            self.built[label] = block_shape(cls).read(block, reader, span, id=id)
        except Reported:
            reader.incomplete_values += 1
        if reader.incomplete_values > incomplete_before:
            self.flawed.add(label)

    def _recall(self, label: str, id: str, section: Object, base: type[Entity]) -> None:
        """As `_read`, at no cost if neither the block nor a file that it names has changed."""
        assert self._memory
        reader, disk, readings = self._reader, self._memory.disk, self._memory.readings
        key, block, known = section.key_places[id], section.fields[id], readings.get(label)
        if known and known.key == key and is_same(known.block, block) and disk.is_unchanged(known.stamps):
            self._classes[label] = known.cls
            reader.links += known.links
            if known.entity:
                self.built[label] = known.entity
            if known.is_flawed:
                self.flawed.add(label)
            if known.has_secrets:
                reader.owners_with_secrets.add(label)
            if known.problems:
                reader.problems += map(copy, known.problems)
            return
        problems, links = len(reader.problems), len(reader.links)
        with disk.watching() as stamps:
            self._read(label, id, section, base)
        new = readings[label] = Reading(key, block, stamps)
        new.cls, new.entity = self._classes[label], self.built.get(label)
        new.is_flawed, new.has_secrets = label in self.flawed, label in reader.owners_with_secrets
        new.problems, new.links = list(map(copy, reader.problems[problems:])), reader.links[links:]

    def link(self, broken_sources: list[Source]) -> Iterator[SdlError]:
        """Gives each reference its target, then checks the entities that are whole."""
        dangling: dict[str, list[Link]] = defaultdict(list)
        users: dict[str, list[str]] = defaultdict(list)
        retargeted: set[str] = set()
        for link in self._reader.links:
            label = f"{link.needs.kind}~{link.reference.id}"
            users[label].append(link.owner)
            cls = self._classes.get(label)
            earlier = vars(link.reference).pop("target", None)
            if label not in self._classes:
                dangling[label].append(link)
            elif cls and not issubclass(cls, link.needs):
                yield self._wrong_kind(link, label, cls)
            elif label in self.built:
                link.reference.target = self.built[label]
                if link.reference.target is not earlier:
                    retargeted.add(link.owner)
                continue
            self.flawed.add(link.owner)
        for number, (label, links) in enumerate(dangling.items()):
            kind, id = links[0].needs.kind, links[0].reference.id
            defined = re.compile(rf"{re.escape(id)}\"?\s*[{{=:.]")
            if kind not in self._unreadable_kinds and not any(defined.search(s.text) for s in broken_sources):
                yield self._dangling(label, links, suggest=number < _MOST_SUGGESTIONS)
        self.flawed = reachable(self.flawed, users)
        whole = {label: entity for label, entity in self.built.items() if label not in self.flawed}
        if self._memory is None:
            for entity in whole.values():
                yield from _linked_problems(entity)
            return
        readings = self._memory.readings
        for label in readings.keys() - self._classes.keys() if not broken_sources else ():
            del readings[label]
        for label in reachable(retargeted | self.flawed, users) & self.built.keys():
            readings[label].linked_problems = None
            _forget_derived(self.built[label])
        for label, entity in whole.items():
            reading = readings[label]
            if reading.linked_problems is None:
                reading.linked_problems = list(_linked_problems(entity))
            if reading.linked_problems:
                yield from map(copy, reading.linked_problems)

    def _dangling(self, label: str, links: list[Link], suggest: bool) -> SdlError:
        first = links[0]
        hint = did_you_mean(first.reference.id, self.ids(first.needs.kind)) if suggest else None
        hint = hint or f"no {first.needs.kind} has this ID"
        if others := [f"{link.owner} at {link.reference.id.span}" for link in links[1:]]:
            more = f" and {len(others) - 5} more" if len(others) > 5 else ""
            hint += f" (it is also used by {', '.join(others[:5])}{more})"
        return SdlError(f"key not found: {label}", first.reference.id.span, hint, first.owner)

    def _wrong_kind(self, link: Link, label: str, cls: type) -> SdlError:
        user = self._classes.get(link.owner)
        subject = f"{link.owner}[{user.__name__}]" if user else link.owner
        role = re.sub(r"-?[iI]ds?$", "", link.attribute)
        message = f"{subject} needs {link.needs.capability} as {role} but {label} is of type {cls.__name__}"
        family = shape_of(link.needs)
        assert isinstance(family, FamilyShape)
        fitting = [block.label for block in family.built_in() if issubclass(block.cls, link.needs)]
        hint = f"such types are {', '.join(fitting)}" if fitting else None
        return SdlError(
            message, link.reference.id.span, getattr(cls, "misuse_hint", None) or hint, link.owner
        )


def _forget_derived(entity: Entity) -> None:
    """What it has worked out may come from the earlier targets of its references."""
    for name in list(vars(entity)):
        if isinstance(getattr(type(entity), name, None), cached_property):
            del vars(entity)[name]


def _linked_problems(entity: Entity) -> Iterator[SdlError]:
    for problem in entity.linked_problems():
        problem.owner = problem.owner or entity.label
        problem.span = problem.span or entity.origin.span
        yield problem

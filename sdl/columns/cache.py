"""Keeps the analysis of each action between two versions of a config."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from sdl.columns.exported import read_schemas
from sdl.config.model import Entity
from sdl.hocon import Array, Object, Scalar, Value
from sdl.sql.types import Schema

if TYPE_CHECKING:
    from sdl.actions.base import Action
    from sdl.columns.actions import Analysed
    from sdl.columns.links import Columns


class Cache:
    has_gaps = False
    """Some actions were passed over, so what reaches their outputs is not known."""

    def __init__(self) -> None:
        self._actions: dict[str, list[tuple[object, Analysed]]] = {}
        self._contents: dict[tuple[str, str], tuple[Entity, object]] = {}
        self._schemas: tuple[object, dict[str, Schema]] = (None, {})

    def analysed(
        self, action: Action, inputs: Mapping[str, Columns], basis: object, analyse: Callable[[], Analysed]
    ) -> Analysed:
        """`basis` is all that the result depends on."""
        known = self._actions.get(action.id, [])
        for index, (earlier, result) in enumerate(known):
            if earlier == basis:
                known.insert(0, known.pop(index))
                return result
        result, may_keep = self._anew(action, inputs, analyse)
        if may_keep:
            # While an earlier action is being typed, it is by turns whole and broken.
            self._actions[action.id] = [(basis, result), *known[:2]]
        return result

    def _anew(
        self, action: Action, inputs: Mapping[str, Columns], analyse: Callable[[], Analysed]
    ) -> tuple[Analysed, bool]:
        """And whether it may be kept. Problems may not, as their places move."""
        result = analyse()
        return result, not result.problems

    def content(self, entity: Entity, block: Value) -> object:
        """Equal for two versions of an entity that mean the same."""
        known = self._contents.get((entity.kind, entity.id))
        if known is None or known[0] is not entity:
            declared = [
                getattr(getattr(entity, key, None), "columns", None) for key in ("schema", "schema_min")
            ]
            known = self._contents[entity.kind, entity.id] = entity, (_content_of(block), declared)
        return known[1]

    def schemas(self, path: Path) -> dict[str, Schema]:
        status = path.stat() if path.exists() else None
        basis = path, status and (status.st_mtime_ns, status.st_size, status.st_ino)
        if self._schemas[0] != basis:
            self._schemas = basis, read_schemas(path)
        return self._schemas[1]


def _content_of(value: Value) -> object:
    """Equal for equal values wherever they stand, if the files that they name are equal too."""
    if isinstance(value, Scalar):
        files, text = value.place[0].named_files, value.value
        if files and isinstance(text, str) and (file := files.get(text) or files.get(text.partition("#")[2])):
            return text, file.text
        return value.text
    if isinstance(value, Object):
        return [(key, _content_of(item)) for key, item in value.fields.items()]
    return [_content_of(item) for item in value.items] if isinstance(value, Array) else None

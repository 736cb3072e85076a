"""Types whose fields are worked out on demand, since a schema may describe far more than its rows hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from sdl.config.model import Text
from sdl.errors import SdlError, did_you_mean
from sdl.sql import types
from sdl.sql.ddl import MAX_NESTING
from sdl.sql.types import ArrayType, DataType, Field, MapType, Schema, StructType

MAX_FIELDS = 100_000
_SMALLER = "pick a part of it with rowTag, or lower an XSD's maxRecursion"


class Members(NamedTuple):
    list: Callable[[], Iterable[Member]]
    """A name may come twice."""


class Many(NamedTuple):
    element: Outline


class Keyed(NamedTuple):
    value: Outline


Outline: TypeAlias = DataType | Members | Many | Keyed
Member: TypeAlias = tuple[str, Outline]


def _opened(outline: Outline) -> Outline:
    match outline:
        case StructType(fields):
            return Members(lambda: ((field.name, field.type) for field in fields))
        case ArrayType(element):
            return Many(element)
    return outline


def merged(outlines: Sequence[Outline]) -> Outline | None:
    """What holds a value of any of them, or None if only text does."""
    if len(outlines) == 1:
        return outlines[0]
    opened = [_opened(outline) for outline in outlines]
    structs = [outline for outline in opened if isinstance(outline, Members)]
    if len(structs) == len(opened):
        return Members(lambda: (member for struct in structs for member in struct.list()))
    elements = [outline.element for outline in opened if isinstance(outline, Many)]
    if len(elements) == len(opened):
        return Many(merged(elements) or types.STRING)
    if all(outline == opened[0] for outline in opened):
        return opened[0]
    if all(outline in types.INTEGRALS for outline in opened):
        return types.BIGINT
    return types.DOUBLE if all(outline in (types.BIGINT, types.DOUBLE) for outline in opened) else None


def _by_name(struct: Members) -> dict[str, Outline]:
    found: dict[str, list[Outline]] = {}
    for name, outline in struct.list():
        found.setdefault(name, []).append(outline)
    return {name: merged(outlines) or types.STRING for name, outlines in found.items()}


def _as_row(outline: Outline) -> Members | None:
    outline = _opened(outline)
    while isinstance(outline, Many):
        outline = _opened(outline.element)
    return outline if isinstance(outline, Members) else None


def _picked(row: Members, path: str, row_tag: Text) -> Members:
    for step in filter(None, path.strip().split("/")):
        members = _by_name(row)
        if step not in members:
            hint = did_you_mean(step, members) or f"at that level there are: {', '.join(list(members)[:30])}"
            raise SdlError(f'the schema has no element "{step}" for rowTag', row_tag.span, hint)
        if (inner := _as_row(members[step])) is None:
            raise SdlError(f'the element "{step}" has no fields to be columns', row_tag.span)
        row = inner
    return row


def row_schema(outline: Outline, row_tag: Text | None) -> Schema:
    """`row_tag` holds paths such as `a/b`, separated by commas; their elements are merged."""
    root = _as_row(outline)
    if root is None:
        raise SdlError("it describes a single value, not an object with fields")
    rows = [_picked(root, path, row_tag) for path in row_tag.split(",")] if row_tag else [root]
    budget = MAX_FIELDS

    def expanded(outline: Outline, depth: int) -> DataType:
        nonlocal budget
        if (budget := budget - 1) < 0:
            raise SdlError(f"it has over {MAX_FIELDS:,} fields", hint=_SMALLER)
        if depth > MAX_NESTING:
            raise SdlError(f"it nests more than {MAX_NESTING} deep", hint=_SMALLER)
        match outline:
            case Many(element):
                return ArrayType(expanded(element, depth + 1))
            case Keyed(value):
                return MapType(types.STRING, expanded(value, depth + 1))
            case Members():
                members = _by_name(outline)
                _require_distinct(members)
                fields = tuple(Field(name, expanded(inner, depth + 1)) for name, inner in members.items())
                return StructType(fields) if fields else types.STRING
        return outline

    schema = expanded(Members(lambda: (member for row in rows for member in row.list())), 0)
    if not isinstance(schema, StructType):
        raise SdlError("it describes no columns")
    return schema


def _require_distinct(names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not name:
            raise SdlError("a field has an empty name")
        if seen.setdefault(name.lower(), name) != name:
            raise SdlError(f'the fields "{seen[name.lower()]}" and "{name}" differ only in case')

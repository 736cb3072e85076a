"""Objects that no action writes, and that show the data of another."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import cast

from sdl.columns.declared import declared_columns
from sdl.columns.links import Columns, Flow, How
from sdl.columns.outlines import Outline, made_of_all, stored
from sdl.dataobjects.base import DataObject, FrameSource
from sdl.sql.schemas import without

_PATTERN = re.compile(r"[*?\[]")
_PART = r"(?:[^/]*[*?\[=][^/]*|[^/]+\.\w+$)"
"""A step of a path that picks some of a folder's data: a pattern, a partition or a file."""
_PARTS = re.compile(rf"(?:/{_PART})+$")


def as_read_by(reader: DataObject, source: DataObject, rows: Outline) -> Outline:
    """The source's files hold all its columns, under the same names only if both read them alike."""
    if _format(reader) == _format(source) and declared_columns(reader) == declared_columns(source):
        return rows.as_schema(without(rows.schema, cast(FrameSource, source).columns_added_on_read)).opened()
    return made_of_all([rows], How.ASSUMED)


def _format(data: DataObject) -> object:
    query = getattr(getattr(data, "table", None), "query", None)
    return getattr(data, "file_format", (type(data), query))


def mirrors(
    objects: Collection[DataObject], written: Collection[str], columns: Mapping[str, Columns]
) -> dict[str, list[Flow]]:
    """The flows into them."""
    flows = defaultdict(list)
    for data, other, is_twin in _pairs(objects, written):
        rows, own = stored(other.id, columns[other.id], traces=True), columns[data.id]
        # Where its own columns are not known, any of them may be one that the other names.
        if is_twin and not (own.is_open and without(rows.known, own.schema.names).fields):
            rows = as_read_by(data, other, rows)
        else:
            rows = made_of_all([rows], How.ASSUMED)
        flows[data.id].append(rows.flow(None, traces=True))
    return dict(flows)


def _pairs(
    objects: Collection[DataObject], written: Collection[str]
) -> Iterator[tuple[DataObject, DataObject, bool]]:
    """A mirror, its origin, and whether they read the same files or table."""
    homes = {data.id: home for data in objects if (home := data.home)}
    at_home, in_folder = defaultdict(list), defaultdict(list)
    for data in (data for data in objects if data.id in homes):
        at_home[homes[data.id]].append(data)
        if data.sensitive_columns and data.uri:
            in_folder[_folder(homes[data.id])].append(data)
    for data in (data for data in objects if data.id not in written):
        if type(data).shows_rows_of is not DataObject.shows_rows_of:
            yield from ((data, other, False) for other in objects if data.shows_rows_of(other))
        if (home := homes.get(data.id)) is None:
            continue
        folder = _folder(home)
        near = (o for key in ([folder, None] if folder else in_folder) for o in in_folder.get(key, ()))
        twins = at_home[home] + [
            other
            for other in near
            if type(other) is type(data) and homes[other.id] != home and _overlap(home, homes[other.id])
        ]
        listed = {name.lower() for name in data.sensitive_columns}
        for other in twins:
            if other.id in written or any(name.lower() not in listed for name in other.sensitive_columns):
                yield data, other, True


def _folder(home: str) -> str | None:
    """None if a pattern leaves it open."""
    return None if _PATTERN.search(home) else _PARTS.sub("", home)


def _overlap(first: str, second: str) -> bool:
    short, long = sorted((first.split("/"), second.split("/")), key=len)
    return all(
        a == b or fnmatchcase(a, b) or fnmatchcase(b, a) for a, b in zip(short, long, strict=False)
    ) and all(re.fullmatch(_PART, step) for step in long[len(short) :])

"""Partition values, and their spelling as `column=value` folders."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from urllib.parse import unquote

from sdl.storage.location import StorageError

Partition = Mapping[str, str | None]
"""Values of some or all partition columns."""
Partitions = tuple[Partition, ...]
"""Any of these partitions; none at all stands for everything."""

_NULL = "__HIVE_DEFAULT_PARTITION__"
_ESCAPED = re.compile(r"[\x00-\x1f\x7f\"#%'*/:=?\\{\[\]^]")
_LONGEST_NAME = 255


def _escape(text: str) -> str:
    return _ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", text)


def folder_name(column: str, value: str | None) -> str:
    text = _NULL if value is None else "%5F" + _NULL[1:] if value == _NULL else _escape(value)
    name = f"{_escape(column)}={text}"
    if len(name.encode()) > _LONGEST_NAME:
        raise StorageError(
            f'the value "{text[:40]}..." of the partition column "{column}" is too long for a folder name',
            hint=f"a name has at most {_LONGEST_NAME} bytes; partition by a shorter value",
        )
    return name


def folder_path(partition: Partition) -> str:
    """Ends in a slash, unless the partition has no columns."""
    return "".join(folder_name(column, value) + "/" for column, value in partition.items())


def parse_folder_name(name: str) -> tuple[str, str | None] | None:
    column, equals, text = name.partition("=")
    if not (column and equals):
        return None
    return unquote(column), None if text == _NULL else unquote(text)


def restrict(partitions: Iterable[Partition], columns: Sequence[str]) -> Partitions:
    """Each partition's values of these columns, in their order and spelling, without repeats."""
    found: dict[tuple[tuple[str, str | None], ...], None] = {}
    for partition in partitions:
        values = {column.lower(): value for column, value in partition.items()}
        if kept := tuple((column, values[column.lower()]) for column in columns if column.lower() in values):
            found[kept] = None
    return tuple(dict(items) for items in found)


def describe(partition: Partition) -> str:
    return "/".join(f"{column}={'null' if value is None else value}" for column, value in partition.items())


def summary(partitions: Sequence[Partition]) -> str:
    more = f" and {len(partitions) - 5:,} more" if len(partitions) > 5 else ""
    return ", ".join(map(describe, partitions[:5])) + more


def as_texts(partitions: Iterable[Mapping[str, object]]) -> tuple[dict[str, str | None], ...]:
    return tuple(
        {str(c): None if value is None else str(value) for c, value in p.items()} for p in partitions
    )


Speller = Callable[[Partition], Partition]
"""Gives equal values one spelling, as `01` and `1` in a column of numbers."""


class PartitionFilter:
    """Tests partitions against a list, in time that does not grow with the list."""

    def __init__(self, partitions: Partitions, spell: Speller | None = None) -> None:
        self._spell = spell if partitions else None
        self._values: dict[tuple[str, ...], set[tuple[str | None, ...]]] = {}
        for partition in map(spell, partitions) if spell else partitions:
            self._values.setdefault(tuple(partition), set()).add(tuple(partition.values()))

    @property
    def admits_all(self) -> bool:
        return not self._values

    def admits(self, partition: Partition) -> bool:
        """Also true while the partition lacks a column that would decide, as a parent folder does."""
        partition = self._spell(partition) if self._spell else partition
        return not self._values or any(
            any(column not in partition for column in columns)
            or tuple(partition[column] for column in columns) in values
            for columns, values in self._values.items()
        )

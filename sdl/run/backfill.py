"""Ranges of partition values, such as `2024-01-01..2024-01-31`."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date

from sdl.context import Context
from sdl.dataobjects.increments import Partitioned
from sdl.dataobjects.partition_values import canonical
from sdl.errors import SdlError
from sdl.logs import log
from sdl.run.dag import Dag
from sdl.storage.partitions import Partition, Partitions, as_texts, restrict, summary

MOST_VALUES = 100_000
_RANGE = re.compile(r"([0-9][0-9-]*)\.\.([0-9][0-9-]*)")
_Scale = tuple[int, int, Callable[[int], str]]
"""The first and last step, and the spelling of a step."""


class FromRange(str):
    """A value that was not asked for by name, so its partition need not exist."""


def expand(text: str) -> list[str]:
    """Both ends count. Text that does not look like a range is one value."""
    ends = _RANGE.fullmatch(text)
    if ends is None:
        return [text]
    hint = "write 2024-01-01..2024-01-31, 20240101..20240131, 2024-01..2024-06, 202401..202406 or 01..12"
    with suppress(ValueError):
        first, last, spell = _scale(ends[1], ends[2])
        if first > last:
            raise SdlError(f'the range "{text}" ends before it starts')
        if last - first >= MOST_VALUES:
            raise SdlError(f'the range "{text}" has more than {MOST_VALUES:,} values', hint="split it up")
        if (spell(first), spell(last)) == ends.groups():
            return [FromRange(spell(step)) for step in range(first, last + 1)]
    raise SdlError(f'"{text}" is no range of valid dates, months or numbers of one form', hint=hint)


def _scale(first: str, last: str) -> _Scale:
    dash = "-" if "-" in first else ""
    year = r"[0-9]{4}" if dash else r"(19|20)[0-9]{2}"
    if re.fullmatch(rf"{year}{dash}(0[1-9]|1[0-2]){dash}[0-3][0-9]", first):
        days = [date.fromisoformat(end).toordinal() for end in (first, last)]
        return days[0], days[1], lambda day: date.fromordinal(day).isoformat().replace("-", dash)
    if re.fullmatch(rf"{year}{dash}(0[1-9]|1[0-2])", first):
        months = [int(end[:4]) * 12 + int(end[-2:]) - 1 for end in (first, last)]
        return months[0], months[1], lambda month: f"{month // 12:04}{dash}{month % 12 + 1:02}"
    return int(first), int(last), lambda number: f"{number:0{len(first)}}"


def without_gaps(context: Context, selected: Dag, partitions: Partitions) -> Partitions:
    """Leaves out the values of a range that no start input has, so that no output is emptied for them."""
    ranged = [p for p in partitions if any(isinstance(value, FromRange) for value in p.values())]
    if not ranged:
        return partitions
    starts = {
        r.id: r.target for a in selected.actions.values() for r in a.inputs if not selected.writers[r.id]
    }
    columns = {column.lower() for partition in ranged for column in partition}
    sources = [s for s in starts.values() if columns & {column.lower() for column in s.partition_columns}]
    gaps = ranged if sources else []
    for source in sources:
        gaps = (
            _absent(context, source, gaps)
            if isinstance(source, Partitioned) and source.knows_partitions
            else []
        )
    absent = set(map(id, gaps))
    kept = as_texts(partition for partition in partitions if id(partition) not in absent)
    if not kept:
        raise SdlError(f"no input has any of the partitions {summary(gaps)}", hint="correct the range")
    if gaps:
        log.warning("Left out of the range, as no input has them: %s", summary(gaps))
    return kept


def _absent(context: Context, source: Partitioned, wanted: list[Partition]) -> list[Partition]:
    with source.blamed():
        listing = source.list_partitions(context)
    stored = [canonical(partition, listing.types) for partition in listing.partitions]
    existing: dict[tuple[str, ...], set[tuple[str | None, ...]]] = {}
    absent = []
    for partition in wanted:
        for own in restrict([canonical(partition, listing.types)], source.partition_columns):
            if (columns := tuple(own)) not in existing:
                existing[columns] = {tuple(found.values()) for found in restrict(stored, columns)}
            if tuple(own.values()) not in existing[columns]:
                absent.append(partition)
    return absent

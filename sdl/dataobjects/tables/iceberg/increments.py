"""Finds the snapshot of an Iceberg table that was read last."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from hashlib import sha256

from pyiceberg.schema import Schema as IcebergSchema
from pyiceberg.types import StructType

from sdl.context import Context
from sdl.dataobjects.base import Reading
from sdl.dataobjects.increments import Increment
from sdl.dataobjects.tables.iceberg.catalog import library_errors
from sdl.dataobjects.tables.iceberg.snapshot import IcebergSnapshot
from sdl.dataobjects.tables.increments import KEEP_LONGER, START_OVER, gained
from sdl.errors import SdlError


def read_since(
    context: Context, now: IcebergSnapshot, partitions: Sequence[str], state: str | None
) -> Increment:
    """The state is the table's ID, the snapshot's ID and sequence number, and a digest of its files."""
    table, identity = now.table, str(now.table.metadata.table_uuid)
    id, number = (now.version.snapshot_id, now.version.sequence_number) if now.version else (0, -1)
    reached = f"{identity}@{id}@{number}@{_digest(now.sequence_numbers)}"
    if not state:
        return Increment(Reading(now.scan(context, now.files)), reached)
    if not state.startswith(f"{identity}@"):
        raise SdlError("the table was replaced since it was last read", hint=START_OVER)
    _, last_id, last_number, digest = state.split("@")
    if version := table.snapshot_by_id(int(last_id)):
        columns = _comparable(table.schemas().get(version.schema_id or 0, table.schema()), table.schema())
        with library_errors(f"snapshot {last_id}"):
            then = IcebergSnapshot(context, table, version, partitions, columns)
        return Increment(gained(context, then, now, last_id), reached)
    # It has expired, which does no harm while all of its files are still in the table.
    earlier = {name for name, added in now.sequence_numbers.items() if added <= int(last_number)}
    if _digest(earlier) != digest:
        raise SdlError(f"snapshot {last_id}, which was read last, has expired", hint=KEEP_LONGER)
    added = [file for file in now.files if file.stored.name not in earlier]
    return Increment(Reading(now.scan(context, added)) if added else None, reached)


def _digest(names: Iterable[str]) -> str:
    return sha256("\0".join(sorted(names)).encode()).hexdigest()[:32]


def _comparable(then: IcebergSchema, now: IcebergSchema) -> StructType:
    """Today's columns. One that got a new ID along with a new type is read as it was."""
    retired = {field.name: field for field in then.fields if field.field_id not in now.field_ids}
    fields = []
    for field in now.fields:
        old = retired.get(field.name, field)
        is_retyped = field.field_id not in then.field_ids and old.field_type != field.field_type
        fields.append(old if is_retyped else field)
    return StructType(*fields)

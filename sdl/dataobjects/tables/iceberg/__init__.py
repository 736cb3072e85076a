"""Iceberg tables. The library keeps the metadata; the engine reads and writes the files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, cast

from sdl.config.extras import needing_extra
from sdl.config.model import Count, Ref, Text
from sdl.connections.iceberg import IcebergTableConnection
from sdl.context import Context
from sdl.dataobjects.increments import Increment
from sdl.dataobjects.tables.store import Snapshot
from sdl.dataobjects.tables.versioned import VersionedTable
from sdl.engines.base import Frame
from sdl.engines.frames import conform
from sdl.errors import SdlError
from sdl.logs import log
from sdl.sql import types
from sdl.sql.types import ArrayType, DataType, Field, MapType, Schema, StructType

if TYPE_CHECKING:
    from sdl.dataobjects.tables.iceberg.snapshot import IcebergSnapshot
    from sdl.dataobjects.tables.iceberg.store import IcebergStore

_NOTE = "snapshot-property."
_TABLE_PROPERTIES = ("format-version", "comment", "write.", "read.", "history.", "commit.", "gc.")


class IcebergTableDataObject(VersionedTable, frozen=True, kw_only=True):
    """An Apache Iceberg table. Needs the extra `iceberg`."""

    connection_id: Ref[IcebergTableConnection] | None = None
    """Gives the catalog, the database and the prefix of `path`."""
    options: Mapping[str, Text] = {}
    """`snapshot-property.<key>` is a note on each snapshot. With `partitionOverwriteMode = static`, Overwrite
    needs partition values. Iceberg's table properties, such as `format-version`, go to a new table."""
    history_retention_period: Count | None = None
    """Hours. After each write, older snapshots expire, and the files that only they need are deleted."""

    @cached_property
    def store(self) -> IcebergStore:
        with needing_extra("iceberg", self.origin.span):
            from sdl.dataobjects.tables.iceberg.catalog import CatalogEntry
            from sdl.dataobjects.tables.iceberg.store import IcebergStore
        connection = self.connection_id.target if self.connection_id else None
        entry = CatalogEntry(
            self.location,
            self.table.catalog_name or (connection and connection.catalog_name) or "default",
            str(self.db),
            str(self.table.name),
            {key: str(value) for key, value in connection.catalog_properties.items()} if connection else {},
        )
        options = {key: str(value) for key, value in self.options.items()}
        store = IcebergStore(
            entry,
            self.partitions,
            {key: value for key, value in options.items() if key.startswith(_TABLE_PROPERTIES)},
            {key.removeprefix(_NOTE): value for key, value in options.items() if key.startswith(_NOTE)},
        )
        if self.path is not None and not entry.is_at(str(store.folder.location)):
            log.warning("%s: its catalog has it at %s, not at its path", self.label, store.folder.location)
        return store

    @property
    def retention_hours(self) -> int | None:
        return self.history_retention_period

    def unknown_option(self, key: str) -> str | None:
        if key.startswith((_NOTE, *_TABLE_PROPERTIES)):
            return None
        return "the options are partitionOverwriteMode, snapshot-property.* and Iceberg's table properties"

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        version = self.option("format-version")
        if version is not None and version not in ("1", "2"):
            yield SdlError("sdl writes the format versions 1 and 2", version.span)

    def prepare_read(self, context: Context) -> None:
        self.store.entry.latest()
        super().prepare_read(context)

    def prepare_write(self, context: Context) -> None:
        super().prepare_write(context)
        self.store.entry.latest()

    def accept(self, context: Context, frame: Frame) -> Frame:
        frame = super().accept(context, frame)
        return conform(context.engine, frame, widened(frame.schema))

    def evolved(self, stored: Schema | None, wanted: Schema) -> Schema:
        return super().evolved(stored and widened(stored), widened(wanted))

    def increment(self, context: Context, now: Snapshot, state: str | None) -> Increment:
        from sdl.dataobjects.tables.iceberg.increments import read_since

        return read_since(context, cast("IcebergSnapshot", now), self.partitions, state)


def widened(schema: Schema) -> Schema:
    """Iceberg's narrowest whole number is an int."""
    return Schema(tuple(Field(field.name, _widened(field.type)) for field in schema))


def _widened(data_type: DataType) -> DataType:
    match data_type:
        case StructType():
            return widened(data_type)
        case ArrayType(element):
            return ArrayType(_widened(element))
        case MapType(key, value):
            return MapType(_widened(key), _widened(value))
    return types.INT if data_type in (types.TINYINT, types.SMALLINT) else data_type

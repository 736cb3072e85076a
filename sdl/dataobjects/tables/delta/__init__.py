"""Delta Lake tables. The library keeps the log; the engine reads and writes the files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from sdl.config.model import Count, Ref, Text
from sdl.connections.tables import DeltaLakeTableConnection
from sdl.context import Context
from sdl.dataobjects.base import WriteRequest
from sdl.dataobjects.increments import Increment, IncrementalSource
from sdl.dataobjects.tables.base import ParquetTable
from sdl.dataobjects.tables.store import Snapshot
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.types import Schema
from sdl.storage.partitions import Partitions

if TYPE_CHECKING:
    from sdl.dataobjects.tables.delta.store import DeltaStore

_WEEK = 7 * 24
_OTHER_OPTIONS = {
    "mergeschema": "set allowSchemaEvolution",
    "overwriteschema": "set allowSchemaEvolution",
    "replacewhere": "give --partition-values, or use saveMode Merge",
}


class DeltaLakeTableDataObject(ParquetTable, IncrementalSource, frozen=True, kw_only=True):
    """A Delta Lake table, found by its folder."""

    connection_id: Ref[DeltaLakeTableConnection] | None = None
    """Gives the database and the prefix of `path`."""
    options: Mapping[str, Text] = {}
    """`userMetadata` is the note on each commit. With `partitionOverwriteMode = static`, Overwrite needs
    partition values. Keys that start with `delta.` are the properties of a new table."""
    retention_period: Count | None = None
    """Hours. After each write, the files that only older versions need are deleted."""

    @cached_property
    def store(self) -> DeltaStore:
        from sdl.dataobjects.tables.delta.store import DeltaStore

        properties = {key: str(value) for key, value in self.options.items() if key.startswith("delta.")}
        if self.retention_period and self.retention_period > _WEEK:  # The log would forget removed files.
            properties.setdefault(
                "delta.deletedFileRetentionDuration", f"interval {self.retention_period} hours"
            )
        return DeltaStore(self.uri, self.partitions, properties, self._option("usermetadata"))

    @property
    def retention_hours(self) -> int | None:
        return self.retention_period

    def _option(self, name: str) -> Text | None:
        return next((value for key, value in self.options.items() if key.lower() == name), None)

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        for key, value in self.options.items():
            if key.lower() == "partitionoverwritemode":
                if value.lower() not in ("static", "dynamic"):
                    yield SdlError(f'{key} is "static" or "dynamic", not "{value}"', value.span)
            elif key.lower() != "usermetadata" and not key.startswith("delta."):
                known = "the options are partitionOverwriteMode, userMetadata and delta.* table properties"
                hint = _OTHER_OPTIONS.get(key.lower(), known)
                yield SdlError(f'sdl does not support the option "{key}"', value.span, hint)

    def planned_schema(
        self, context: Context, base: Snapshot | None, schema: Schema, request: WriteRequest
    ) -> Schema | None:
        mode = self._option("partitionoverwritemode")
        if mode and mode.lower() == "static" and self.partitions:
            if request.save_mode == "Overwrite" and not request.partitions:
                message = "a static Overwrite without partition values would delete every partition"
                raise SdlError(message, mode.span, "give --partition-values, or remove the option")
        return super().planned_schema(context, base, schema, request)

    def check_writable(
        self, context: Context, base: Snapshot | None, schema: Schema, removes_rows: bool
    ) -> None:
        super().check_writable(context, base, schema, removes_rows)
        for column in self.partitions if context.engine.settings.time_zone != "UTC" else ():
            if (field := schema.find(column)) and field.type == types.TIMESTAMP:
                message = f'cannot partition by the timestamp "{column}" in a time zone other than UTC'
                raise SdlError(message, column.span, "partition by a date or a string")

    def read_since(self, context: Context, state: str | None, partitions: Partitions) -> Increment:
        from sdl.dataobjects.tables.delta.increments import read_since
        from sdl.dataobjects.tables.delta.snapshot import DeltaSnapshot

        now = self.snapshot(context)
        if now is None:
            return Increment(None, state or "")
        if not isinstance(now, DeltaSnapshot):
            hint = "write to it once, or read it as a ParquetFileDataObject"
            raise SdlError(f"{self.uri} holds plain Parquet files, which have no versions", hint=hint)
        if self.schema_min:
            self.schema_min.require_in(now.schema, "schemaMin", exactly=False)
        return read_since(context, self.store, now, state)

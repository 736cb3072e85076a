"""What the table formats share that keep versions: Delta Lake and Iceberg."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from sdl.config.model import Text
from sdl.context import Context
from sdl.dataobjects.base import WriteRequest
from sdl.dataobjects.increments import Increment, IncrementalSource
from sdl.dataobjects.tables.base import ParquetTable
from sdl.dataobjects.tables.folders import FolderSnapshot
from sdl.dataobjects.tables.store import Snapshot
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.types import Schema
from sdl.storage.partitions import Partitions

_OTHER_OPTIONS = {
    "mergeschema": "set allowSchemaEvolution",
    "merge-schema": "set allowSchemaEvolution",
    "overwriteschema": "set allowSchemaEvolution",
    "replacewhere": "give --partition-values, or use saveMode Merge",
}


class VersionedTable(ParquetTable, IncrementalSource, frozen=True, kw_only=True):
    options: Mapping[str, Text] = {}

    def option(self, name: str) -> Text | None:
        return next((value for key, value in self.options.items() if key.lower() == name), None)

    def unknown_option(self, key: str) -> str | None:
        """Which options there are, unless the key is one of the format's own."""
        raise NotImplementedError

    def increment(self, context: Context, now: Snapshot, state: str | None) -> Increment:
        raise NotImplementedError

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        for key, value in self.options.items():
            if key.lower() == "partitionoverwritemode":
                if value.lower() not in ("static", "dynamic"):
                    yield SdlError(f'{key} is "static" or "dynamic", not "{value}"', value.span)
            elif known := self.unknown_option(key):
                hint = _OTHER_OPTIONS.get(key.lower(), known)
                yield SdlError(f'sdl does not support the option "{key}"', value.span, hint)

    def planned_schema(
        self, context: Context, base: Snapshot | None, schema: Schema, request: WriteRequest
    ) -> Schema | None:
        mode = self.option("partitionoverwritemode")
        if mode and mode.lower() == "static" and self.partitions:
            chosen_later = context.phase == "Init" and self.id in context.overwrite_all_allowed
            if request.save_mode == "Overwrite" and not (request.partitions or chosen_later):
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
        now = self.snapshot(context)
        if now is None:
            return Increment(None, state or "")
        if isinstance(now, FolderSnapshot):
            hint = "write to it once, or read it as a ParquetFileDataObject"
            raise SdlError(f"{self.uri} holds plain Parquet files, which have no versions", hint=hint)
        if self.schema_min:
            self.schema_min.require_in(now.schema, "schemaMin", exactly=False)
        return self.increment(context, now, state)

"""One version of a Delta table, as the library reads it from the log."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

from arro3.core import DataType as ArrowType
from arro3.core import struct_field
from deltalake import DeltaTable

from sdl.context import Context
from sdl.dataobjects.partition_values import canonical
from sdl.dataobjects.tables.delta import features
from sdl.dataobjects.tables.delta.library import library_errors, storage_options
from sdl.dataobjects.tables.delta.schema import describe
from sdl.dataobjects.tables.rows import by_locator, renamed
from sdl.dataobjects.tables.store import LOCATOR, RowRule, Snapshot, TableFile, scan_files
from sdl.engines.base import Frame
from sdl.engines.frames import conform
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.spark_json import schema_of
from sdl.sql.types import Schema
from sdl.storage.folder import StoredFile
from sdl.storage.location import Location, StorageError

_PHYSICAL_NAME = "delta.columnMapping.physicalName"
_EPOCH = datetime.fromtimestamp(0, UTC)
_LAST_MICROSECOND = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // timedelta(microseconds=1)
_UNESCAPED = "/!$&'()+,:;=@"
"""What the library leaves as it is when it puts a path into the log."""


class DeltaSnapshot(Snapshot):
    def __init__(self, context: Context, location: Location, table: DeltaTable) -> None:
        self.table = table
        self.description = json.loads(table.schema().to_json())
        self.properties = table.metadata().configuration
        self.reports_changes = features.is_on(self.properties, "delta.enableChangeDataFeed")
        self.location = location
        self.login = storage_options(location)
        self._in_utc = context.engine.settings.time_zone == "UTC"
        self._logged_paths: dict[str, str] = {}
        features.check_read(table.protocol(), self.description)
        schema = schema_of(self.description)
        self._physical = (
            schema_of(self.description, _PHYSICAL_NAME) if features.maps_columns(self.properties) else schema
        )
        self._physical_names = dict(zip(schema.names, self._physical.names, strict=True))
        super().__init__(schema, table.metadata().partition_columns, [])
        self.files = self._live_files()

    def _live_files(self) -> list[TableFile]:
        actions = self.table.get_add_actions()
        if not actions.num_rows:
            return []
        texts = {
            column: list(map(self._text, self._member(actions, "partition", column) or ()))
            for column in self.partition_columns
        }
        maximums = {
            field.name.lower(): found
            for field in self.schema
            if field.type == types.TIMESTAMP
            and (found := self._member(actions, "max", field.name, ArrowType.int64()))
        }
        listed = (
            actions.column(c).to_pylist() for c in ("path", "size_bytes", "modification_time", "num_records")
        )
        files = []
        for at, (logged, size, modified, rows) in enumerate(zip(*listed, strict=True)):
            name = unquote(logged)
            self._logged_paths[name] = logged
            partition = canonical({column: values[at] for column, values in texts.items()}, self.schema)
            stored = StoredFile(self.location, self._path_of(name), name, size, modified / 1000, partition)
            latest = {
                # Writers cut statistics off at milliseconds.
                column: _EPOCH + timedelta(microseconds=values[at] + 999)
                for column, values in maximums.items()
                if values[at] is not None and 0 <= values[at] < _LAST_MICROSECOND - 999
            }
            files.append(TableFile(stored, rows, latest))
        return sorted(files, key=lambda file: (file.stored.modified, file.stored.name))

    def _member(self, actions: Any, group: str, column: str, cast: Any = None) -> list[Any] | None:
        if group not in actions.column_names:
            return None
        struct = actions.column(group)
        names = [field.name for field in struct.type.fields]
        name = self._physical_names[column] if self._physical_names[column] in names else column
        if name not in names:
            return None
        members = (struct_field(chunk, [names.index(name)]) for chunk in struct.chunks)
        return [value for member in members for value in (member.cast(cast) if cast else member).to_pylist()]

    def _text(self, value: object) -> str | None:
        if isinstance(value, datetime) and self._in_utc:
            value = value.replace(tzinfo=None)
        return value.decode() if isinstance(value, bytes) else None if value is None else str(value)

    def _path_of(self, name: str) -> str:
        """A shallow clone names the files of another table in full."""
        if name.startswith("/") or ":/" in name.partition("=")[0]:
            return self.location.at(name).path
        return f"{self.location.path}/{name}"

    @cached_property
    def _deleted_rows(self) -> dict[str, Any]:
        """By file path: the mask of its deletion vector, where true is a live row."""
        if "deletionVectors" not in (self.table.protocol().reader_features or ()):
            return {}
        import pyarrow as pa

        with library_errors(self.location):
            vectors = pa.table(self.table.deletion_vectors().read_all())
        # The library gives each path with links resolved.
        root = unquote(self.table.table_uri).rstrip("/") + "/"
        names = (unquote(uri).removeprefix(root) for uri in vectors["filepath"].to_pylist())
        masks = dict(zip(map(self._path_of, names), vectors["selection_vector"], strict=True))
        if unknown := masks.keys() - {file.stored.path for file in self.files}:
            raise StorageError(f"cannot match the deletion vector of {min(unknown)} to a file of the table")
        return masks

    def scan(self, context: Context, files: Sequence[TableFile], located: bool = False) -> Frame:
        engine = context.engine
        masked = [file.stored.path for file in files if file.stored.path in self._deleted_rows]
        numbers = self.file_numbers if located or masked else None
        if self._physical == self.schema:
            frame = scan_files(context, files, self.schema, self.partition_columns, numbers)
        else:
            frame = self._scan_mapped(context, files, numbers)
        if not masked:
            return frame
        import pyarrow as pa
        import pyarrow.compute as pc

        pieces = []
        for path in masked:
            gone = pc.indices_nonzero(pc.invert(self._deleted_rows[path].values)).cast(pa.int64())
            number = pa.repeat(pa.scalar(self.file_numbers[path], pa.int32()), len(gone))
            pieces.append(pa.table([number, gone], LOCATOR.names))
        frame = by_locator(engine, frame, engine.from_arrow(pa.concat_tables(pieces)), "ANTI")
        return frame if located else conform(engine, frame, self.schema)

    def _scan_mapped(
        self, context: Context, files: Sequence[TableFile], numbers: dict[str, int] | None
    ) -> Frame:
        names = self._physical_names
        physical = [
            TableFile(stored._replace(partition={names[c]: value for c, value in stored.partition.items()}))
            for stored in (file.stored for file in files)
        ]
        frame = scan_files(
            context, physical, self._physical, [names[c] for c in self.partition_columns], numbers
        )
        return renamed(context.engine, frame, self.schema)

    def check_write(self, schema: Schema, removes_rows: bool) -> None:
        features.check_write(self.table.protocol(), self.properties, self.description)
        removes_rows = removes_rows or not self.fits_files(schema)
        if removes_rows and features.is_on(self.properties, "delta.appendOnly"):
            hint = "use saveMode Append, or unset the table property"
            raise SdlError("the table has delta.appendOnly set, so no row may be replaced", hint=hint)
        if removes_rows:
            self.check_removable(self.files)

    def check_removable(self, files: Sequence[TableFile]) -> None:
        """The library would log these removals so that they match no file, and the rows would stay."""
        for stored in (file.stored for file in files):
            if stored.path in self._deleted_rows:
                hint = "purge them with REORG TABLE ... APPLY (PURGE), or copy the rows to a new table"
                raise SdlError(f"sdl cannot replace {stored.name}, which has a deletion vector", hint=hint)

    def logged_path(self, name: str) -> str:
        """As the log has it or, for a new file, is going to."""
        return self._logged_paths.get(name) or quote(name, safe=_UNESCAPED)

    def library_misspells(self, file: TableFile) -> bool:
        return self.logged_path(file.stored.name) != quote(file.stored.name, safe=_UNESCAPED)

    def row_rules(self, schema: Schema) -> Sequence[RowRule]:
        return list(features.row_rules(self.properties, describe(schema, self.description)))

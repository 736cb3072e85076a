"""Reads Iceberg's data files, whose columns count by their IDs and never by their names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import types as iceberg
from pyiceberg.table.name_mapping import MappedField

from sdl.context import Context
from sdl.dataobjects.tables.iceberg.catalog import library_errors
from sdl.dataobjects.tables.iceberg.partitioning import as_text, is_exact
from sdl.dataobjects.tables.iceberg.schema import members, schema_of, type_of
from sdl.dataobjects.tables.rows import by_locator, renamed
from sdl.dataobjects.tables.store import FILE_NUMBER, LOCATOR, ROW_NUMBER, TableFile, scan_files
from sdl.engines.base import Frame
from sdl.engines.frames import union_by_name
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.types import ArrayType, DataType, Field, MapType, Schema
from sdl.storage.folder import StoredFile

_DELETES = Schema((Field("file_path", types.STRING), Field("pos", types.BIGINT)))


class LiveFile(NamedTuple):
    stored: StoredFile
    """Its `name` is the one in the manifest."""
    identity_values: Mapping[int, Any] = {}
    """By field ID; they count where the file lacks the column."""
    deletes: Sequence[StoredFile] = ()
    """Files that list the positions of deleted rows, perhaps of this one."""


class _Column(NamedTuple):
    """A field of a Parquet file."""

    name: str
    id: int | None
    members: tuple[_Column, ...]


class Scanner:
    def __init__(self, context: Context, struct: iceberg.StructType, mapping: Sequence[MappedField]) -> None:
        self._context = context
        self._struct = struct
        self._mapping = mapping
        self._in_utc = context.engine.settings.time_zone == "UTC"

    def scan(self, files: Sequence[LiveFile], numbers: Mapping[str, int] | None) -> Frame:
        """With a number for each file's path, the `LOCATOR` follows the columns. Deletes need them."""
        engine = self._context.engine
        groups: dict[tuple[_Column, ...], list[LiveFile]] = {}
        for file in files:
            groups.setdefault(self._columns(file.stored), []).append(file)
        if not groups:
            return scan_files(self._context, [], schema_of(self._struct), (), numbers)
        frame = union_by_name(engine, [self._scan_alike(*group, numbers) for group in groups.items()])
        if numbers is not None and any(file.deletes for file in files):
            return by_locator(engine, frame, self._deleted(files, numbers), "ANTI")
        return frame

    def _columns(self, file: StoredFile) -> tuple[_Column, ...]:
        key = ("Iceberg footer", file.path)  # A file never changes.
        if key not in self._context.memo:
            with library_errors(file.name), file.location.filesystem.open(file.path) as stream:
                self._context.memo[key] = tuple(map(_column, pq.read_schema(stream)))
        columns: tuple[_Column, ...] = self._context.memo[key]
        if any(column.id is not None for column in columns):
            return columns
        if not self._mapping:
            hint = "set the table property schema.name-mapping.default"
            raise SdlError(f"{file.name} has no field IDs, and the table has no name mapping", hint=hint)
        return _mapped(columns, self._mapping)

    def _scan_alike(
        self, columns: Sequence[_Column], files: Sequence[LiveFile], numbers: Mapping[str, int] | None
    ) -> Frame:
        schema, physical = schema_of(self._struct), _physical_struct(self._struct, columns)
        present = {column.id for column in columns}
        absent = {
            name: field
            for name, field in zip(physical.names, self._struct.fields, strict=True)
            if field.field_id not in present
            and (field.initial_default is not None or any(field.field_id in f.identity_values for f in files))
        }
        filled = [TableFile(file.stored._replace(partition=self._constants(file, absent))) for file in files]
        frame = scan_files(self._context, filled, physical, list(absent), numbers)
        return frame if physical == schema else renamed(self._context.engine, frame, schema)

    def _constants(self, file: LiveFile, absent: Mapping[str, iceberg.NestedField]) -> dict[str, str | None]:
        for field in absent.values():
            if field.field_id in file.identity_values and not is_exact(field.field_type):
                raise SdlError(
                    f'sdl cannot read the double "{field.name}" from the partition of {file.stored.name}'
                )
        return {
            name: as_text(file.identity_values.get(f.field_id, f.initial_default), f.field_type, self._in_utc)
            for name, f in absent.items()
        }

    def _deleted(self, files: Sequence[LiveFile], numbers: Mapping[str, int]) -> Frame:
        """The locators of the deleted rows."""
        engine = self._context.engine
        lists = {deletes.path: TableFile(deletes) for file in files for deletes in file.deletes}
        listed = scan_files(self._context, list(lists.values()), _DELETES, ())
        targets = engine.from_rows(
            [{"file_path": f.stored.name, FILE_NUMBER: numbers[f.stored.path]} for f in files if f.deletes],
            Schema((_DELETES.fields[0], LOCATOR.fields[0])),
        )
        query = build.select(
            [build.column(FILE_NUMBER), build.alias(build.column("pos"), ROW_NUMBER)], "listed"
        )
        same = build.column("file_path", "listed").eq(build.column("file_path", "targets"))
        return engine.query(
            query.join(build.table("targets"), on=same), {"listed": listed, "targets": targets}
        )


def _column(field: pa.Field) -> _Column:
    id = (field.metadata or {}).get(b"PARQUET:field_id")
    kind = field.type
    if pa.types.is_map(kind):
        inner = [kind.key_field.with_name("key"), kind.item_field.with_name("value")]
    elif pa.types.is_struct(kind):
        inner = list(kind)
    else:
        inner = [kind.value_field.with_name("element")] if pa.types.is_nested(kind) else []
    return _Column(field.name, id and int(id), tuple(map(_column, inner)))


def _mapped(columns: Sequence[_Column], mapping: Sequence[MappedField]) -> tuple[_Column, ...]:
    by_name = {name: field for field in mapping for name in field.names}
    return tuple(
        _Column(column.name, field.field_id, _mapped(column.members, field.fields))
        if (field := by_name.get(column.name)) is not None
        else column
        for column in columns
    )


def _physical_struct(struct: iceberg.StructType, columns: Sequence[_Column]) -> Schema:
    """The table's fields under a file's names for them. An absent one gets a name that the file lacks."""
    by_id = {column.id: column for column in columns}
    taken = {column.name.lower() for column in columns}
    fields = []
    for field in struct.fields:
        if column := by_id.get(field.field_id):
            fields.append(Field(column.name, _physical_type(field, column)))
        else:
            name = f"_sdl_absent_{field.field_id}" if field.name.lower() in taken else field.name
            fields.append(Field(name, type_of(field)))
    return Schema(tuple(fields))


def _physical_type(field: iceberg.NestedField, column: _Column) -> DataType:
    stored = field.field_type
    if isinstance(stored, iceberg.StructType):
        present = {member.id for member in column.members}
        for inner in stored.fields:
            if inner.initial_default is not None and inner.field_id not in present:
                raise SdlError(
                    f'sdl cannot fill in the default of the nested field "{field.name}.{inner.name}"'
                )
        return _physical_struct(stored, column.members)
    if stored.is_primitive or len(members(stored)) != len(column.members):
        return type_of(field)  # The engine reports a file that has another type.
    parts = map(_physical_type, members(stored), column.members)
    return ArrayType(*parts) if isinstance(stored, iceberg.ListType) else MapType(*parts)

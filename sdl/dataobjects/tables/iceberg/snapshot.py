"""One snapshot of an Iceberg table, as its manifests list it."""

from __future__ import annotations

from collections.abc import Sequence

from pyiceberg import types as iceberg
from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot as IcebergVersion
from sqlglot import exp

from sdl.context import Context
from sdl.dataobjects.tables.iceberg import partitioning
from sdl.dataobjects.tables.iceberg.file_io import Files
from sdl.dataobjects.tables.iceberg.manifests import ListedFiles, Manifests, live_entries
from sdl.dataobjects.tables.iceberg.pieces import Piece, find_pieces, rows_of_pieces
from sdl.dataobjects.tables.iceberg.scanning import LiveFile, Scanner
from sdl.dataobjects.tables.iceberg.schema import COPY_INSTEAD, ONLY_READ, Evolution, all_fields, schema_of
from sdl.dataobjects.tables.store import RowRule, Snapshot, TableFile
from sdl.engines.base import Frame
from sdl.engines.frames import conform, union_by_name
from sdl.errors import SdlError
from sdl.sql import build
from sdl.sql.schemas import require_distinct_names
from sdl.sql.types import Schema
from sdl.storage.folder import StoredFile


class IcebergSnapshot(Snapshot):
    def __init__(
        self,
        context: Context,
        table: Table,
        version: IcebergVersion | None,
        wanted_partitions: Sequence[str],
        struct: iceberg.StructType | None = None,
    ) -> None:
        """Its files have values for the `wanted_partitions`. A `struct` replaces the current columns."""
        self.table = table
        self.version = version
        struct = struct or table.schema().as_struct()
        by_id = {field.field_id: field for field in struct.fields}
        partition_fields = [by_id[id] for id in partitioning.identity_positions(table.spec()) if id in by_id]
        super().__init__(schema_of(struct), [field.name for field in partition_fields], [])
        require_distinct_names(self.schema)
        wanted = {column.lower() for column in wanted_partitions}
        partition_fields = [field for field in partition_fields if field.name.lower() in wanted]
        self._wanted = [field.name for field in partition_fields]
        self._scanner = Scanner(context, struct, list(table.name_mapping() or ()))
        files, in_utc = Files.of(table), context.engine.settings.time_zone == "UTC"
        self.manifests: Manifests = [
            (manifest, live_entries(context, files, manifest))
            for manifest in (version.manifests(files) if version else ())
        ]
        key = (table.metadata_location, version and version.manifest_list, self.schema, in_utc, *self._wanted)
        if (ListedFiles, key) not in context.memo:
            context.memo[ListedFiles, key] = ListedFiles(
                table, self.manifests, struct, partition_fields, in_utc
            )
        self._listed: ListedFiles = context.memo[ListedFiles, key]
        self.sequence_numbers = self._listed.sequence_numbers
        self._mixed = self._listed.mixed
        if self._mixed and (Piece, key) not in context.memo:
            context.memo[Piece, key] = find_pieces(context, self._scan_mixed(self._mixed), self._wanted)
        self._pieces: dict[str, Piece] = {}
        """By a path that is made up for each."""
        self.files = [*self._listed.whole, *map(self._as_file, context.memo.get((Piece, key), ()))]

    def _scan_mixed(self, files: Sequence[LiveFile]) -> Frame:
        return self._scanner.scan(
            files, {file.stored.path: number for number, file in enumerate(self._mixed)}
        )

    def _as_file(self, piece: Piece) -> TableFile:
        whole = self._mixed[piece.file_number].stored
        stored = self._listed.in_partition(whole._replace(path=f"{whole.path}#{piece.values}"), piece.values)
        self._pieces[stored.path] = piece
        return TableFile(stored, piece.rows)

    def scan(self, context: Context, files: Sequence[TableFile], located: bool = False) -> Frame:
        paths = [file.stored.path for file in files]
        pieces = {self.file_numbers[path]: self._pieces[path] for path in paths if path in self._pieces}
        # A successor asks for the files that its predecessor added, even if another commit has followed.
        whole = [
            self._listed.live.get(f.stored.path) or LiveFile(f.stored)
            for f in files
            if f.stored.path not in self._pieces
        ]
        numbers = None
        if located or pieces or any(file.deletes for file in whole):
            numbers = {path: self.file_numbers.get(path, -1) for path in paths}
        frames = [self._scanner.scan(whole, numbers)]
        if pieces:
            mixed = [
                self._mixed[number] for number in sorted({piece.file_number for piece in pieces.values()})
            ]
            frames.append(rows_of_pieces(context, self._scan_mixed(mixed), self._wanted, pieces))
        frame = union_by_name(context.engine, frames)
        return frame if located else conform(context.engine, frame, self.schema)

    def still_has(self, file: TableFile) -> bool:
        return super().still_has(TableFile(self.whole(file)))

    def whole(self, file: TableFile) -> StoredFile:
        """The file itself, or the one of which it is a piece."""
        piece = self._pieces.get(file.stored.path)
        return self._mixed[piece.file_number].stored if piece else file.stored

    def evolution(self, schema: Schema) -> Evolution:
        return Evolution(self.table.schema(), self.table.metadata.last_column_id, schema)

    def fits_files(self, schema: Schema) -> bool:
        return not self.evolution(schema).retyped

    def check_write(self, schema: Schema, removes_rows: bool) -> None:
        metadata, stored = self.table.metadata, self.table.schema()
        if metadata.format_version > 2:
            message = f"sdl cannot write Iceberg's format version {metadata.format_version}"
            raise SdlError(message, hint=COPY_INSTEAD)
        if "encryption.key-id" in metadata.properties:
            raise SdlError("sdl cannot write an encrypted table", hint=COPY_INSTEAD)
        evolution = self.evolution(schema)
        needed = {field.source_id for spec in metadata.partition_specs for field in spec.fields}
        needed |= {field.source_id for field in self.table.sort_order().fields} | {
            *stored.identifier_field_ids
        }
        for path, field in all_fields(stored.as_struct()):
            name = ".".join(path)
            if type(field.field_type) in ONLY_READ:
                message = f'sdl cannot write the column "{name}" of the Iceberg type {field.field_type}'
                raise SdlError(message, hint=COPY_INSTEAD)
            if field.field_id in needed & evolution.lost_ids:
                message = f'the table is partitioned, sorted or identified by "{name}", so it must stay'
                raise SdlError(message, hint=f"write it as {field.field_type}")
        for spec in metadata.partition_specs:
            partitioning.check_exact(spec, evolution.schema)
        partitioning.keys(self.table.spec(), evolution.schema)

    def row_rules(self, schema: Schema) -> Sequence[RowRule]:
        rules = []
        for field in self.evolution(schema).schema.fields:
            if (holds := _complete(build.column(field.name), field, 0)) is not None:
                rules.append(RowRule(f'demand for values in "{field.name}"', holds))
        return rules


def _complete(value: exp.Expr, field: iceberg.NestedField, depth: int) -> exp.Expr | None:
    """Whether nothing in the value is null that the table requires; None if it requires nothing."""
    inner: list[exp.Expr | None] = []

    def each(values: exp.Expr, member: iceberg.NestedField) -> exp.Expr | None:
        item = f"_item{depth}"
        holds = _complete(build.column(item), member, depth + 1)
        return holds and build.call(
            "forall", values, exp.Lambda(this=holds, expressions=[build.identifier(item)])
        )

    match stored := field.field_type:
        case iceberg.StructType():
            for member in stored.fields:
                part = exp.Dot(this=value.copy(), expression=build.identifier(member.name))
                inner.append(_complete(part, member, depth))
        case iceberg.ListType():
            inner.append(each(value.copy(), stored.element_field))
        case iceberg.MapType():
            inner.append(each(build.call("map_values", value.copy()), stored.value_field))
    conditions = [condition for condition in inner if condition is not None]
    if field.required:
        return exp.and_(build.call("isnotnull", value), *conditions)
    return exp.or_(build.call("isnull", value), exp.and_(*conditions)) if conditions else None

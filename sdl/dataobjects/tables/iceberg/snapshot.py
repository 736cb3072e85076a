"""One snapshot of an Iceberg table, as its manifests list it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from pyiceberg import types as iceberg
from pyiceberg.conversions import from_bytes
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestEntry, ManifestFile
from pyiceberg.table import Table
from pyiceberg.table.delete_file_index import DeleteFileIndex
from pyiceberg.table.snapshots import Snapshot as IcebergVersion
from pyiceberg.utils.datetime import micros_to_timestamptz
from sqlglot import exp

from sdl.context import Context
from sdl.dataobjects.partition_values import canonical
from sdl.dataobjects.tables.iceberg import partitioning
from sdl.dataobjects.tables.iceberg.file_io import Files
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

Manifests = list[tuple[ManifestFile, list[ManifestEntry]]]
"""Each with its live entries."""


def live_entries(context: Context, files: Files, manifest: ManifestFile) -> list[ManifestEntry]:
    key = ("Iceberg manifest", manifest.manifest_path)  # A manifest never changes.
    if key not in context.memo:
        context.memo[key] = manifest.fetch_manifest_entry(files)
    entries: list[ManifestEntry] = context.memo[key]
    return entries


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
        self._files = Files.of(table)
        self.version = version
        self._struct = struct or table.schema().as_struct()
        self._in_utc = context.engine.settings.time_zone == "UTC"
        identities = partitioning.identity_positions(table.spec())
        by_id = {field.field_id: field for field in self._struct.fields}
        partition_fields = [by_id[id] for id in identities if id in by_id]
        super().__init__(schema_of(self._struct), [field.name for field in partition_fields], [])
        require_distinct_names(self.schema)
        wanted = {column.lower() for column in wanted_partitions}
        self._listed = [field for field in partition_fields if field.name.lower() in wanted]
        self._scanner = Scanner(context, self._struct, list(table.name_mapping() or ()))
        self.manifests: Manifests = [
            (manifest, live_entries(context, self._files, manifest))
            for manifest in (version.manifests(self._files) if version else ())
        ]
        self._live: dict[str, LiveFile] = {}
        """By the path of a file or piece."""
        self._pieces: dict[str, Piece] = {}
        self._mixed: list[LiveFile] = []
        self.sequence_numbers: dict[str, int] = {}
        """By a file's name: the commit that added it."""
        self.files = [*self._whole_files(), *self._split_files(context)]

    def _whole_files(self) -> Iterator[TableFile]:
        entries = [entry for _, entries in self.manifests for entry in entries]
        deletes, specs = DeleteFileIndex(), self.table.specs()
        for entry in entries:
            _check_readable(entry.data_file)
            if entry.data_file.content == DataFileContent.POSITION_DELETES:
                deletes.add_delete_file(entry, entry.data_file.partition)
        times = {version.snapshot_id: version.timestamp_ms / 1000 for version in self.table.snapshots()}
        for entry in sorted(
            entries, key=lambda entry: (entry.sequence_number or 0, entry.data_file.file_path)
        ):
            file = entry.data_file
            if file.content != DataFileContent.DATA:
                continue
            values = partitioning.identity_values(file, specs[file.spec_id])
            applying = deletes.for_data_file(entry.sequence_number or 0, file, file.partition)
            stored = _stored(self._files, file)._replace(modified=times.get(entry.snapshot_id or 0, 0))
            if stored.name in self.sequence_numbers:
                raise SdlError(f"the table lists {stored.name} twice", hint="roll back the second addition")
            self.sequence_numbers[stored.name] = entry.file_sequence_number or 0
            live = LiveFile(stored, values, [_stored(self._files, delete) for delete in applying])
            if not all(f.field_id in values and partitioning.is_exact(f.field_type) for f in self._listed):
                self._mixed.append(live)
                continue
            self._live[stored.path] = live
            texts = [
                partitioning.as_text(values[f.field_id], f.field_type, self._in_utc) for f in self._listed
            ]
            yield TableFile(
                self._in_partition(stored, texts),
                None if applying else file.record_count,
                self._latest(file),
                hidden=(str(file.spec_id), str(file.partition)),
            )

    def _in_partition(self, stored: StoredFile, texts: Sequence[str | None]) -> StoredFile:
        partition = dict(zip(self._listed_names, texts, strict=True))
        return stored._replace(partition=canonical(partition, self.schema))

    @property
    def _listed_names(self) -> list[str]:
        return [field.name for field in self._listed]

    def _latest(self, file: DataFile) -> dict[str, datetime]:
        latest = {}
        for field in self._struct.fields:
            if isinstance(field.field_type, iceberg.TimestamptzType):
                with suppress(KeyError, OverflowError):
                    micros = from_bytes(field.field_type, (file.upper_bounds or {})[field.field_id])
                    latest[field.name.lower()] = micros_to_timestamptz(micros)  # type: ignore[arg-type]
        return latest

    def _scan_mixed(self, files: Sequence[LiveFile]) -> Frame:
        return self._scanner.scan(
            files, {file.stored.path: number for number, file in enumerate(self._mixed)}
        )

    def _split_files(self, context: Context) -> Iterator[TableFile]:
        if not self._mixed:
            return
        key = (
            "Iceberg pieces",
            self.table.metadata_location,
            self.version and self.version.snapshot_id,
            *self._listed_names,
        )
        if key not in context.memo:
            context.memo[key] = find_pieces(context, self._scan_mixed(self._mixed), self._listed_names)
        for piece in context.memo[key]:
            live = self._mixed[piece.file_number]
            stored = self._in_partition(
                live.stored._replace(path=f"{live.stored.path}#{piece.values}"), piece.values
            )
            self._live[stored.path], self._pieces[stored.path] = live, piece
            yield TableFile(stored, piece.rows)

    def scan(self, context: Context, files: Sequence[TableFile], located: bool = False) -> Frame:
        paths = [file.stored.path for file in files]
        pieces = {self.file_numbers[path]: self._pieces[path] for path in paths if path in self._pieces}
        # A successor asks for the files that its predecessor added, even if another commit has followed.
        whole = [
            self._live.get(f.stored.path) or LiveFile(f.stored)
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
            frames.append(rows_of_pieces(context, self._scan_mixed(mixed), self._listed_names, pieces))
        frame = union_by_name(context.engine, frames)
        return frame if located else conform(context.engine, frame, self.schema)

    def still_has(self, file: TableFile) -> bool:
        return super().still_has(TableFile(self.whole(file)))

    def whole(self, file: TableFile) -> StoredFile:
        """The file itself, or the one of which it is a piece."""
        return self._live[file.stored.path].stored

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


def _stored(files: Files, file: DataFile) -> StoredFile:
    location = files.place(file.file_path)
    return StoredFile(location, location.path, file.file_path, file.file_size_in_bytes, 0, {})


def _check_readable(file: DataFile) -> None:
    rewrite = "rewrite the table's data files with the program that wrote them"
    if file.content == DataFileContent.EQUALITY_DELETES:
        raise SdlError(f"sdl cannot apply the equality deletes in {file.file_path}", hint=rewrite)
    if file.file_format == FileFormat.PUFFIN:
        raise SdlError(f"sdl cannot apply the deletion vectors in {file.file_path}", hint=rewrite)
    if file.file_format != FileFormat.PARQUET or file.key_metadata:
        kind = "encrypted" if file.key_metadata else file.file_format.value
        raise SdlError(
            f"sdl cannot read the {kind} file {file.file_path}", hint=f"{rewrite}, as plain Parquet"
        )

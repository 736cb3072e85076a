"""The files that the manifests of one snapshot list."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from pyiceberg import types as iceberg
from pyiceberg.conversions import from_bytes
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestEntry, ManifestFile
from pyiceberg.table import Table
from pyiceberg.table.delete_file_index import DeleteFileIndex
from pyiceberg.utils.datetime import micros_to_timestamptz

from sdl.context import Context
from sdl.dataobjects.partition_values import canonical
from sdl.dataobjects.tables.iceberg import partitioning
from sdl.dataobjects.tables.iceberg.file_io import Files
from sdl.dataobjects.tables.iceberg.scanning import LiveFile
from sdl.dataobjects.tables.iceberg.schema import schema_of
from sdl.dataobjects.tables.store import TableFile
from sdl.errors import SdlError
from sdl.storage.folder import StoredFile

Manifests = list[tuple[ManifestFile, list[ManifestEntry]]]
"""Each with its live entries."""


def live_entries(context: Context, files: Files, manifest: ManifestFile) -> list[ManifestEntry]:
    key = ("Iceberg manifest", manifest.manifest_path)  # A manifest never changes.
    if key not in context.memo:
        context.memo[key] = manifest.fetch_manifest_entry(files)
    entries: list[ManifestEntry] = context.memo[key]
    return entries


class ListedFiles:
    """It costs work for each file, and depends on no engine, so a run makes it once for a snapshot."""

    def __init__(
        self,
        table: Table,
        manifests: Manifests,
        struct: iceberg.StructType,
        partition_fields: Sequence[iceberg.NestedField],
        in_utc: bool,
    ) -> None:
        self._schema = schema_of(iceberg.StructType(*partition_fields))
        self._timestamps = [f for f in struct.fields if isinstance(f.field_type, iceberg.TimestamptzType)]
        self.whole: list[TableFile] = []
        """Those that have one value for each of the `partition_fields`."""
        self.live: dict[str, LiveFile] = {}
        """The same, by path."""
        self.mixed: list[LiveFile] = []
        """The others."""
        self.sequence_numbers: dict[str, int] = {}
        """By a file's name: the commit that added it."""
        is_exact = all(partitioning.is_exact(field.field_type) for field in partition_fields)
        for entry, live in _live_files(table, manifests):
            file, stored, values = entry.data_file, live.stored, live.identity_values
            if stored.name in self.sequence_numbers:
                raise SdlError(f"the table lists {stored.name} twice", hint="roll back the second addition")
            self.sequence_numbers[stored.name] = entry.file_sequence_number or 0
            if not (is_exact and all(field.field_id in values for field in partition_fields)):
                self.mixed.append(live)
                continue
            self.live[stored.path] = live
            texts = [partitioning.as_text(values[f.field_id], f.field_type, in_utc) for f in partition_fields]
            rows = None if live.deletes else file.record_count
            hidden = (str(file.spec_id), str(file.partition))
            self.whole.append(
                TableFile(self.in_partition(stored, texts), rows, self._latest(file), hidden=hidden)
            )

    def in_partition(self, stored: StoredFile, texts: Sequence[str | None]) -> StoredFile:
        partition = dict(zip(self._schema.names, texts, strict=True))
        return stored._replace(partition=canonical(partition, self._schema))

    def _latest(self, file: DataFile) -> dict[str, datetime]:
        latest = {}
        for field in self._timestamps:
            with suppress(KeyError, OverflowError):
                micros = from_bytes(iceberg.TimestamptzType(), (file.upper_bounds or {})[field.field_id])
                latest[field.name.lower()] = micros_to_timestamptz(micros)  # type: ignore[arg-type]
        return latest


def _live_files(table: Table, manifests: Manifests) -> Iterator[tuple[ManifestEntry, LiveFile]]:
    """The data files, in the order of their commits."""
    entries = [entry for _, entries in manifests for entry in entries]
    files, deletes = Files.of(table), DeleteFileIndex()
    for entry in entries:
        _check_readable(entry.data_file)
        if entry.data_file.content == DataFileContent.POSITION_DELETES:
            deletes.add_delete_file(entry, entry.data_file.partition)
    times = {version.snapshot_id: version.timestamp_ms / 1000 for version in table.snapshots()}
    positions = {id: partitioning.identity_positions(spec) for id, spec in table.specs().items()}
    for entry in sorted(entries, key=lambda entry: (entry.sequence_number or 0, entry.data_file.file_path)):
        if (file := entry.data_file).content == DataFileContent.DATA:
            stored = _stored(files, file)._replace(modified=times.get(entry.snapshot_id or 0, 0))
            values = {id: file.partition[position] for id, position in positions[file.spec_id].items()}
            applying = deletes.for_data_file(entry.sequence_number or 0, file, file.partition)
            yield entry, LiveFile(stored, values, [_stored(files, delete) for delete in applying])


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

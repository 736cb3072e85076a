"""A folder of plain Parquet files as a table. It has one version, which each commit replaces."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from sdl.context import Context
from sdl.dataobjects import save_modes
from sdl.dataobjects.base import WriteRequest
from sdl.dataobjects.files import remembered
from sdl.dataobjects.files.reading import FileLayout
from sdl.dataobjects.partition_values import canonical
from sdl.dataobjects.tables.store import Snapshot, Store, TableCommit, TableFile
from sdl.engines.formats import ParquetFormat
from sdl.sql.ddl import to_ddl
from sdl.sql.schemas import without
from sdl.sql.types import Schema
from sdl.storage.folder import Folder, Listing, StoredFile
from sdl.storage.location import Location, StorageError
from sdl.storage.partitions import Partition
from sdl.storage.staging import Staging

_LOGS = {
    "_delta_log": (".json", "DeltaLakeTableDataObject"),
    "metadata": (".metadata.json", "IcebergTableDataObject"),
}


class FolderSnapshot(Snapshot):
    def __init__(self, schema: Schema, columns: Sequence[str], listing: Listing) -> None:
        files = [
            TableFile(file._replace(partition=canonical(file.partition, schema))) for file in listing.files
        ]
        super().__init__(schema, [field.name for c in columns if (field := schema.find(c))], files)
        self.listing = listing
        typed = remembered.own_schema(listing.commit) or Schema(())
        self.untyped_columns = [column for column in self.partition_columns if not typed.find(column)]

    @property
    def partitions(self) -> Sequence[Partition]:
        return [canonical(partition, self.schema) for partition in self.listing.partitions]


def has_log(location: Location, inner: str) -> bool:
    return any(name.endswith(_LOGS[inner][0]) for name in (location / inner).names())


def folder_snapshot(context: Context, folder: Folder, own_log: str = "") -> FolderSnapshot | None:
    """`own_log` names the folder in which the caller's format would keep its log."""
    location = folder.location
    if location.filesystem.isfile(location.path):
        raise StorageError(f"{location} is a file", hint="a table's path names a folder")
    for inner, (_, kind) in _LOGS.items():
        if inner != own_log and has_log(location, inner):
            raise StorageError(f"{location} holds a table of another format", hint=f"use type = {kind}")
    listing = folder.list()
    if not (listing.files or remembered.own_schema(listing.commit)):
        return None
    columns = list(dict.fromkeys([*folder.columns, *(c for file in listing.files for c in file.partition)]))
    schema = FileLayout(ParquetFormat(), None, columns, None).schema_of(
        context, listing.files, listing.commit
    )
    return FolderSnapshot(schema, columns, listing)


class FolderStore(Store):
    places_before_commit = False

    def __init__(self, location: Location, partitions: Sequence[str]) -> None:
        self.folder = Folder(location, partitions, ParquetFormat().reads)

    def snapshot(self, context: Context) -> Snapshot | None:
        return folder_snapshot(context, self.folder)

    def last_commit(self, context: Context) -> datetime | None:
        return self.folder.last_change()

    def arranged(self, schema: Schema) -> Schema:
        last = (field for column in self.folder.columns if (field := schema.find(column)))
        return Schema((*without(schema, self.folder.columns), *last))

    def file_name(self, write_id: str, number: int) -> str:
        return remembered.own_file_name(write_id, number, ".parquet")

    def commit(self, context: Context, staging: Staging, base: Snapshot | None, commit: TableCommit) -> None:
        removed = [file.stored for file in commit.removed]
        empty = not commit.added and len(removed) == len(base.files if base else ())
        staging.publish(removed, to_ddl(commit.schema), frozenset(), empty)

    def has_commit(self, write_id: str) -> bool:
        last = self.folder.log.last()
        return last is not None and last.follows(write_id)

    def stamped_at(self, base: Snapshot, key: str) -> int | None:
        last = self.folder.log.last()
        return last.stamps.get(key) if last else None

    def arrange_folders(self, staging: Staging, request: WriteRequest, removed: Sequence[StoredFile]) -> None:
        save_modes.arrange_folders(staging, request, self.folder.columns, removed)

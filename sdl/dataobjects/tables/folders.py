"""A folder of plain Parquet files as a table. It has one version, which each commit replaces."""

from __future__ import annotations

from collections.abc import Sequence

from sdl.context import Context
from sdl.dataobjects import remembered
from sdl.dataobjects.file_reads import FileLayout
from sdl.dataobjects.tables.partition_values import canonical
from sdl.dataobjects.tables.store import Snapshot, Store, TableCommit, TableFile
from sdl.engines.formats import ParquetFormat
from sdl.sql.ddl import to_ddl
from sdl.sql.schemas import without
from sdl.sql.types import Schema
from sdl.storage.folder import Folder, Listing, StoredFile
from sdl.storage.location import Location, StorageError
from sdl.storage.partitions import Partition
from sdl.storage.staging import Staging


class FolderSnapshot(Snapshot):
    def __init__(self, schema: Schema, columns: Sequence[str], listing: Listing) -> None:
        files = [
            TableFile(file._replace(partition=canonical(file.partition, schema))) for file in listing.files
        ]
        super().__init__(schema, [field.name for c in columns if (field := schema.find(c))], files)
        self.listing = listing

    @property
    def partitions(self) -> Sequence[Partition]:
        return [canonical(partition, self.schema) for partition in self.listing.partitions]


def folder_snapshot(context: Context, folder: Folder) -> FolderSnapshot | None:
    location = folder.location
    if location.filesystem.isfile(location.path):
        raise StorageError(f"{location} is a file", hint="a table's path names a folder")
    for marker, kind in (("_delta_log/*.json", "DeltaLake"), ("metadata/*.metadata.json", "Iceberg")):
        inner, _, pattern = marker.partition("/")
        if location.filesystem.isdir(f"{location.path}/{inner}"):
            if any(
                name.endswith(pattern[1:])
                for name in location.filesystem.ls(f"{location.path}/{inner}", detail=False)
            ):
                raise StorageError(
                    f"{location} holds a table of another format", hint=f"use type = {kind}TableDataObject"
                )
    listing = folder.list()
    if not (listing.files or remembered.own_schema(listing.commit)):
        return None
    columns = list(dict.fromkeys([*folder.columns, *(c for file in listing.files for c in file.partition)]))
    schema = FileLayout(ParquetFormat(), None, columns, None).schema_of(
        context, listing.files, listing.commit
    )
    return FolderSnapshot(schema, columns, listing)


class FolderStore(Store):
    def __init__(self, location: Location, partitions: Sequence[str]) -> None:
        self.folder = Folder(location, partitions, ParquetFormat().reads)

    def snapshot(self, context: Context) -> Snapshot | None:
        return folder_snapshot(context, self.folder)

    def arranged(self, schema: Schema) -> Schema:
        last = (field for column in self.folder.columns if (field := schema.find(column)))
        return Schema((*without(schema, self.folder.columns), *last))

    def file_name(self, write_id: str, number: int) -> str:
        return remembered.own_file_name(write_id, number, ".parquet")

    def commit(
        self, context: Context, staging: Staging, base: Snapshot | None, commit: TableCommit
    ) -> Sequence[StoredFile]:
        removed = [file.stored for file in commit.removed]
        empty = not commit.added and len(removed) == len(base.files if base else ())
        published = {f.name: f for f in staging.publish(removed, to_ddl(commit.schema), frozenset(), empty)}
        staging.prune_folders_of(removed)
        return [published[file.stored.name] for file in commit.added]

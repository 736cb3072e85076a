"""Writes an Iceberg table's files, and commits them through its catalog."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from pyiceberg.catalog import Catalog
from pyiceberg.exceptions import CommitFailedException, TableAlreadyExistsError
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema as IcebergSchema
from pyiceberg.table import Transaction
from pyiceberg.table.snapshots import Operation, ancestors_of

from sdl.context import Context
from sdl.dataobjects.compaction import FILE_BYTES
from sdl.dataobjects.tables.folders import folder_snapshot
from sdl.dataobjects.tables.iceberg import partitioning, widened
from sdl.dataobjects.tables.iceberg.catalog import CatalogEntry, library_errors, logged_name
from sdl.dataobjects.tables.iceberg.commits import NewSnapshot
from sdl.dataobjects.tables.iceberg.data_files import data_files
from sdl.dataobjects.tables.iceberg.expiry import expire
from sdl.dataobjects.tables.iceberg.schema import all_fields, first_schema
from sdl.dataobjects.tables.iceberg.snapshot import IcebergSnapshot
from sdl.dataobjects.tables.store import Snapshot, Store, TableCommit, TableFile
from sdl.engines.base import Frame, Written
from sdl.engines.formats import ParquetFormat
from sdl.errors import SdlError
from sdl.sql import build
from sdl.sql.types import Schema
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.location import StorageError
from sdl.storage.staging import Staging
from sdl.storage.stamps import note_name

_WRITE = "sdl.write"
_NEW_TABLE = {"write.metadata.delete-after-commit.enabled": "true"}
"""Each commit writes the whole metadata anew, so the last hundred are enough."""


class IcebergStore(Store):
    def __init__(
        self,
        entry: CatalogEntry,
        partitions: Sequence[str],
        properties: Mapping[str, str],
        notes: Mapping[str, str],
    ) -> None:
        self.entry = entry
        registered = None if entry.is_embedded else entry.registered()
        self._location = entry.location.at(registered.location()) if registered else entry.location
        self.folder = Folder(self._location, partitions, ParquetFormat().reads)
        self._properties = properties
        self._notes = notes

    def snapshot(self, context: Context) -> Snapshot | None:
        table = self.entry.latest()
        if table is None:
            return folder_snapshot(context, self.folder)
        with library_errors(self.entry.subject):
            return IcebergSnapshot(context, table, table.current_snapshot(), self.folder.columns)

    def last_commit(self, context: Context) -> datetime | None:
        table = self.entry.latest()
        versions = list(ancestors_of(table.current_snapshot(), table.metadata)) if table else []
        if not versions:
            return super().last_commit(context)
        changes = (v for v in versions if not (v.summary and v.summary.operation == Operation.REPLACE))
        if changed := next(changes, None):
            return datetime.fromtimestamp(changed.timestamp_ms / 1000, UTC)
        # Only compactions are left, which keep the time of their files.
        snapshot = self.snapshot(context)
        assert isinstance(snapshot, IcebergSnapshot)
        files = map(snapshot.whole, snapshot.files)
        return max((file.location.filesystem.modified(file.path) for file in files), default=None)

    def arranged(self, schema: Schema) -> Schema:
        schema = widened(schema)
        stored, spec = self._layout(None, schema)
        partitioning.check_exact(spec, stored)
        return schema

    def _layout(self, base: Snapshot | None, schema: Schema) -> tuple[IcebergSchema, PartitionSpec]:
        if isinstance(base, IcebergSnapshot):
            return base.evolution(schema).schema, base.table.spec()
        stored = first_schema(schema)
        return stored, partitioning.first_spec(stored, self.folder.columns)

    def write(
        self, context: Context, base: Snapshot | None, frame: Frame, folder: str, columns: Sequence[str]
    ) -> Written:
        schema, spec = self._layout(base, frame.schema)
        # Iceberg's files hold the partition columns too, so the engine partitions by copies.
        values = [*map(build.column, columns), *partitioning.keys(spec, schema)]
        keys = [build.alias(value, f"_sdl_key{number}") for number, value in enumerate(values)]
        if keys:
            frame = context.engine.query(build.select([build.star(), *keys], "rows"), {"rows": frame})
        ids = (
            (tuple(map(str.lower, path)), field.field_id) for path, field in all_fields(schema.as_struct())
        )
        parquet = ParquetFormat(file_bytes=FILE_BYTES, field_ids=tuple(ids))
        names = [key.alias for key in keys]
        return context.engine.write(frame, parquet, folder, names, self._location.remote_filesystem)

    def carried_over(self, base: Snapshot, schema: Schema, kept: Sequence[TableFile]) -> Sequence[TableFile]:
        if not (isinstance(base, IcebergSnapshot) and base.fits_files(schema)):
            return kept  # Plain Parquet files have no field IDs.
        paths = {file.stored.path for file in kept}
        broken = {file.stored.name for file in base.files if file.stored.path not in paths}
        return [piece for piece in kept if piece.stored.name in broken]

    def commit(self, context: Context, staging: Staging, base: Snapshot | None, commit: TableCommit) -> None:
        location = self._location
        placed = [self.placed(file.stored) for file in commit.added]
        schema, spec = self._layout(base, commit.schema)
        stored = base if isinstance(base, IcebergSnapshot) else None
        with library_errors(self.entry.subject), self.entry.open_for_commit() as catalog:
            names = [logged_name(location, file.path) for file in placed]
            added = data_files(commit.added, names, spec, schema)
            transaction = self._begin(catalog, stored, schema, spec)
            change = NewSnapshot(transaction, schema, self.entry.io)
            run = context.run
            notes = {
                "sdl.run": f"{run.application} runId={run.run_id} attemptId={run.attempt_id}",
                _WRITE: staging.id,
                **(staging.stamp.note if staging.stamp else {}),
                **self._notes,
            }
            removed = {file.stored.name for file in commit.removed} if stored else set()
            change.replace_files(
                stored.manifests if stored else [], removed, added, commit.changes_rows, notes
            )
            change.commit()
            staging.place(
                {new.stored.path: final.path for new, final in zip(commit.added, placed, strict=True)}
            )
            staging.lock.confirm()
            try:
                transaction.commit_transaction()
            except Exception as error:
                self._settle(error, change, () if staging.decision else names)

    def placed(self, staged: StoredFile) -> StoredFile:
        return staged._replace(path=f"{self._location.path}/data/{staged.name}")

    def has_commit(self, write_id: str) -> bool:
        table = self.entry.latest()
        summaries = (version.summary for version in table.snapshots()) if table else ()
        return any(summary and summary.additional_properties.get(_WRITE) == write_id for summary in summaries)

    def stamped_at(self, base: Snapshot, key: str) -> int | None:
        if isinstance(base, IcebergSnapshot):
            for version in ancestors_of(base.version, base.table.metadata):
                if moment := version.summary and version.summary.additional_properties.get(note_name(key)):
                    return int(moment)
        return None

    def _begin(
        self, catalog: Catalog, base: IcebergSnapshot | None, schema: IcebergSchema, spec: PartitionSpec
    ) -> Transaction:
        if base and (table := self.entry.claim(catalog, base.table)):
            return table.transaction()
        if base or self.entry.load(catalog):
            raise self._conflict()
        self.entry.forget(catalog)
        identifier, location = (
            self.entry.identifier(catalog),
            logged_name(self._location, self._location.path),
        )
        properties = {**_NEW_TABLE, **self._properties}
        return catalog.create_table_transaction(identifier, schema, location, spec, properties=properties)

    def _conflict(self) -> SdlError:
        message = f"nothing was committed to {self._location}: another writer changed the table meanwhile"
        return StorageError(message, hint="run again")

    def _settle(self, error: Exception, change: NewSnapshot, names: Sequence[str]) -> None:
        """An error can also come after the commit, so the catalog decides. Returns if it took effect."""
        table = self.entry.registered()
        if table and table.snapshot_by_id(change.id):
            return
        # A later run would find the version in the folder. On a store, being there is what commits it.
        if self._location.is_local if self.entry.is_embedded else table is None:
            self.entry.files.delete_with_snapshot(change.id)
        if not isinstance(error, CommitFailedException | TableAlreadyExistsError):
            raise error  # A slow catalog may yet commit, and then needs the files.
        for name in (*names, *change.written):
            with suppress(OSError):
                self.entry.io.delete(name)
        raise self._conflict() from error

    def vacuum(self, context: Context, hours: int | None, thorough: bool) -> int:
        latest = self.entry.registered() and self.entry.latest()
        if latest is None:
            return 0
        with library_errors(self.entry.subject), self.entry.open_for_commit() as catalog:
            table = self.entry.claim(catalog, latest)
            return expire(context, table, hours, thorough) if table else 0

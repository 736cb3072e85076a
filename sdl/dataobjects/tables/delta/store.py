"""Commits to a Delta table's log."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import deltalake
from deltalake.exceptions import TableNotFoundError
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from sdl.context import Context
from sdl.dataobjects.tables.delta.schema import describe, parts
from sdl.dataobjects.tables.delta.snapshot import DeltaSnapshot, library_errors
from sdl.dataobjects.tables.delta.statistics import statistics
from sdl.dataobjects.tables.folders import FolderSnapshot, folder_snapshot
from sdl.dataobjects.tables.store import Snapshot, Store, TableCommit, TableFile
from sdl.engines.formats import ParquetFormat
from sdl.errors import SdlError
from sdl.sql.types import Schema
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.location import Location
from sdl.storage.partitions import Partition
from sdl.storage.staging import Staging

_OWN_NAME = re.compile(r"data-[0-9a-f]{22}-")


def _is_plain_data(name: str) -> bool:
    """Without a log, a file of our own is what a crashed first write left."""
    return ParquetFormat().reads(name) and not _OWN_NAME.match(name)


class DeltaStore(Store):
    def __init__(
        self, uri: str, partitions: Sequence[str], properties: Mapping[str, str], user_metadata: str | None
    ) -> None:
        self.folder = Folder(Location.of(uri), partitions, _is_plain_data)
        self._location = self.folder.location
        self._properties = properties
        self._user_metadata = user_metadata

    @property
    def _uri(self) -> str:
        return f"file://{quote(self._location.path)}" if self._location.is_local else str(self._location)

    def _open(self, version: int | None = None) -> deltalake.DeltaTable | None:
        # The library would create the folder that it is asked to read.
        if self._location.filesystem.exists(f"{self._location.path}/_delta_log"):
            with library_errors(self._location):
                try:
                    return deltalake.DeltaTable(self._uri, version)
                except TableNotFoundError:
                    if self._location.filesystem.glob(f"{self._location.path}/_delta_log/[0-9]*.json"):
                        raise
        return None

    def snapshot(self, context: Context) -> Snapshot | None:
        table = self._open()
        if table is None:
            return folder_snapshot(context, self.folder)
        with library_errors(self._location):
            return DeltaSnapshot(context, self._location, table)

    def check_partition(self, partition: Partition) -> None:
        for column, value in partition.items():
            if value == "":
                raise SdlError(
                    f'the partition column "{column}" holds an empty string, which Delta reads back as null',
                    hint=f"replace it, or make it null with nullif({column}, '')",
                )

    def commit(
        self, context: Context, staging: Staging, base: Snapshot | None, commit: TableCommit
    ) -> Sequence[StoredFile]:
        filesystem, root = self._location.filesystem, self._location.path
        added = [file.stored._replace(path=f"{root}/{file.stored.name}") for file in commit.added]
        try:
            for staged, final in zip(commit.added, added, strict=True):
                filesystem.makedirs(final.path.rpartition("/")[0], exist_ok=True)
                self._location.flush(staged.stored.path)
                filesystem.mv(staged.stored.path, final.path)
            with library_errors(self._location):
                self._log(context, base, commit)
        except (SdlError, OSError):
            self._discard(context, added)
            raise
        return added

    def _discard(self, context: Context, added: Sequence[StoredFile]) -> None:
        """An error can also come after the commit, so the log decides."""
        with suppress(SdlError, OSError):
            now = self.snapshot(context)
            for path in {file.path for file in added} - set(now.file_numbers if now else ()):
                with suppress(FileNotFoundError):
                    self._location.filesystem.rm_file(path)

    def _log(self, context: Context, base: Snapshot | None, commit: TableCommit) -> None:
        columns = [field.name for c in self.folder.columns if (field := commit.schema.find(c))]
        adds = [_add(file, commit.schema, commit.changes_rows) for file in commit.added]
        if base is None:
            self._create(context, commit.schema, columns, adds)
            return
        if isinstance(base, FolderSnapshot):
            # As a version of its own, so that retention covers the plain files that this write replaces.
            self._create(
                context, base.schema, columns, [_add(file, base.schema, True) for file in base.files]
            )
            table, description = self._open(version=0), None
            assert table is not None
        else:
            assert isinstance(base, DeltaSnapshot)
            base.check_removable(commit.removed)
            table, description = base.table, base.description

        def transact(actions: Sequence[Any], mode: str, **options: Any) -> None:
            version = table.version()
            partition_by = table.metadata().partition_columns
            table.create_write_transaction(
                list(actions), mode, schema, partition_by, commit_properties=self._notes(context), **options
            )
            table.load_as_version(version + 1)

        description = describe(commit.schema, description)
        schema = deltalake.Schema.from_json(json.dumps(description))
        if commit.schema != base.schema:
            if "timestamp_ntz" in parts(description):
                self._allow_ntz(context, table)
            if len(commit.removed) == len(base.files):
                transact(adds, "overwrite")
                return
            # Only an overwrite takes a schema, so this one replaces nothing. The old files fit the
            # schema, and a crash before the next commit leaves just a column of nulls.
            transact([], "overwrite", partition_filters=[(base.schema.names[0], "in", [])])
        now = time.time_ns() // 1_000_000
        removes = [
            RemoveAction(stored.name, commit.changes_rows, now, stored.size, dict(stored.partition))
            for stored in (file.stored for file in commit.removed)
        ]
        if adds or removes:
            transact([*adds, *removes], "append")

    def _create(self, context: Context, schema: Schema, columns: list[str], adds: list[AddAction]) -> None:
        create_table_with_add_actions(
            self._uri,
            deltalake.Schema.from_json(json.dumps(describe(schema))),
            adds,
            partition_by=columns,
            # By default, only 32 columns have statistics, and a history's validity comes last.
            configuration={"delta.dataSkippingNumIndexedCols": "-1", **self._properties},
            commit_properties=self._notes(context),
        )

    def _allow_ntz(self, context: Context, table: deltalake.DeltaTable) -> None:
        if "timestampNtz" not in (table.protocol().reader_features or ()):
            feature = deltalake.TableFeatures.TimestampWithoutTimezone
            table.alter.add_feature(feature, True, commit_properties=self._notes(context))

    def _notes(self, context: Context) -> deltalake.CommitProperties:
        run = context.run
        note = self._user_metadata or f"{run.application} runId={run.run_id} attemptId={run.attempt_id}"
        # Without retries, any commit since the base is a conflict: this write may rest on what it changed.
        return deltalake.CommitProperties({"userMetadata": str(note)}, max_commit_retries=0)

    def vacuum(self, context: Context, hours: int | None, thorough: bool) -> int:
        table = self._open()
        if table is None:
            return 0
        with library_errors(self._location):
            return len(table.vacuum(hours, dry_run=False, enforce_retention_duration=False, full=False))


def _add(file: TableFile, schema: Schema, changes_rows: bool) -> AddAction:
    stored = file.stored
    modified = int((stored.modified or time.time()) * 1000)
    return AddAction(
        stored.name, stored.size, stored.partition, modified, changes_rows, statistics(file, schema)
    )

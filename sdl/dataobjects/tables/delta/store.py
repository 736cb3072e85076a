"""Commits to a Delta table's log."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

import deltalake

from sdl.context import Context
from sdl.dataobjects.tables.delta.library import library_errors, open_table
from sdl.dataobjects.tables.delta.log import LogWriter, has_write, last_change, notes_of, stamped_at
from sdl.dataobjects.tables.delta.snapshot import DeltaSnapshot
from sdl.dataobjects.tables.folders import folder_snapshot, has_log
from sdl.dataobjects.tables.store import Snapshot, Store, TableCommit, TableFile
from sdl.engines.formats import ParquetFormat
from sdl.errors import SdlError, TransientError
from sdl.sql.types import Schema
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.location import Location
from sdl.storage.partitions import Partition
from sdl.storage.staging import Staging

_OWN_NAME = re.compile(r"data-[0-9a-f]{22}-")
_LOG = "_delta_log"
_STRAY_HOURS = 7 * 24
_FOREVER_HOURS = 1000 * 365 * 24
"""Much more would overflow in the library."""


def _is_plain_data(name: str) -> bool:
    """Without a log, a file of our own is what a crashed first write left."""
    return ParquetFormat().reads(name) and not _OWN_NAME.match(name)


class DeltaStore(Store):
    def __init__(
        self,
        location: Location,
        partitions: Sequence[str],
        properties: Mapping[str, str],
        user_metadata: str | None,
    ) -> None:
        self.folder = Folder(location, partitions, _is_plain_data)
        self._location = location
        self._properties = properties
        self._user_metadata = user_metadata

    def _open(self) -> deltalake.DeltaTable | None:
        if not has_log(self._location, _LOG):
            return None
        with library_errors(self._location):
            return open_table(self._location)

    def snapshot(self, context: Context) -> Snapshot | None:
        table = self._open()
        if table is None:
            return folder_snapshot(context, self.folder, _LOG)
        with library_errors(self._location):
            return DeltaSnapshot(context, self._location, table)

    def version(self, context: Context, number: int) -> DeltaSnapshot:
        with library_errors(self._location):
            return DeltaSnapshot(context, self._location, open_table(self._location, number))

    def last_commit(self, context: Context) -> datetime | None:
        table = self._open()
        with library_errors(self._location):
            return (last_change(table) if table else None) or super().last_commit(context)

    def check_partition(self, partition: Partition) -> None:
        for column, value in partition.items():
            if value == "":
                raise SdlError(
                    f'the partition column "{column}" holds an empty string, which Delta reads back as null',
                    hint=f"replace it, or make it null with nullif({column}, '')",
                )

    def commit(self, context: Context, staging: Staging, base: Snapshot | None, commit: TableCommit) -> None:
        staged = [file.stored for file in (*commit.added, *commit.dropped)]
        placed = [self.placed(file) for file in staged]
        try:
            staging.place({file.path: final.path for file, final in zip(staged, placed, strict=True)})
            staging.lock.confirm()
            with library_errors(self._location):
                self._log(context, notes_of(staging), base, commit)
        except TransientError:
            raise  # The commit may yet arrive, and then needs the files.
        except (SdlError, OSError):
            if not staging.decision:
                self._discard(context, placed)
            raise

    def has_commit(self, write_id: str) -> bool:
        table = self._open()
        with library_errors(self._location):
            return table is not None and has_write(table, write_id)

    def stamped_at(self, base: Snapshot, key: str) -> int | None:
        with library_errors(self._location):
            return stamped_at(base.table, key) if isinstance(base, DeltaSnapshot) else None

    def _discard(self, context: Context, placed: Sequence[StoredFile]) -> None:
        """An error can also come after a commit, so the log decides."""
        with suppress(SdlError, OSError):
            now = self.snapshot(context)
            for path in {file.path for file in placed} - set(now.file_numbers if now else ()):
                with suppress(FileNotFoundError):
                    self._location.filesystem.rm_file(path)

    def _log(
        self, context: Context, notes: Mapping[str, str], base: Snapshot | None, commit: TableCommit
    ) -> None:
        run = context.run
        note = self._user_metadata or f"{run.application} runId={run.run_id} attemptId={run.attempt_id}"
        log = LogWriter(self._location, str(note), commit.changes_rows)
        columns = [field.name for c in self.folder.columns if (field := commit.schema.find(c))]
        if base is None:
            log.create(commit.schema, columns, commit.added, self._properties, notes)
            return
        if not isinstance(base, DeltaSnapshot):
            # As a version of its own, so that retention covers the plain files that this write replaces.
            schema = Schema(
                tuple(
                    (f.name in base.untyped_columns and commit.schema.find(f.name)) or f for f in base.schema
                )
            )
            log.create(schema, columns, self._counted(context, base), self._properties, {})
            base = self.version(context, 0)
        base.check_removable(commit.removed)
        log.extend(base, commit, notes)

    def _counted(self, context: Context, plain: Snapshot) -> list[TableFile]:
        from sdl.dataobjects.tables.rows import rows_per_file

        for partition in plain.partitions:
            self.check_partition(partition)
        counts = rows_per_file(context.engine, plain.scan(context, plain.files, located=True))
        return [file._replace(rows=counts.get(number, 0)) for number, file in enumerate(plain.files)]

    def vacuum(self, context: Context, hours: int | None, thorough: bool) -> int:
        table = self._open()
        if table is None:
            return 0
        hours = hours and min(hours, _FOREVER_HOURS)
        with library_errors(self._location):
            deleted = table.vacuum(hours, dry_run=False, enforce_retention_duration=False, full=False)
            return len(deleted) + (self._delete_strays(table, hours or 0) if thorough else 0)

    def _delete_strays(self, table: deltalake.DeltaTable, hours: int) -> int:
        """Our own files that the log does not know. Only old ones, as a held-up writer may yet commit."""
        hours = max(hours, _STRAY_HOURS)
        start = (time.time() - hours * 3600) * 1000
        # The log forgets a removed file after a while, even if a version of those hours needs it.
        versions = []
        for entry in table.history():
            versions.append(entry["version"])
            if entry["timestamp"] < start:
                break
        unknown = table.vacuum(hours, enforce_retention_duration=False, full=True, keep_versions=versions)
        strays = [name for name in unknown if _OWN_NAME.match(name.rpartition("/")[2])]
        self._location.remove_all(strays)
        return len(strays)

"""An open write to a table: new files are staged, and one commit puts them in the place of old ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sdl.context import Context, log
from sdl.dataobjects import save_modes
from sdl.dataobjects.base import Metrics, WriteRequest
from sdl.dataobjects.changes import Bound, Change
from sdl.dataobjects.tables import rows
from sdl.dataobjects.tables.partition_values import canonical
from sdl.dataobjects.tables.store import LOCATOR, Snapshot, TableCommit, TableFile, scan_files
from sdl.engines.base import Frame
from sdl.engines.frames import conform, union_by_name
from sdl.errors import SdlError
from sdl.sql.types import Schema
from sdl.storage.folder import StoredFile
from sdl.storage.staging import Staging

if TYPE_CHECKING:
    from sdl.dataobjects.tables.base import ParquetTable


class ParquetTableWrite:
    locator = LOCATOR

    def __init__(self, context: Context, table: ParquetTable, staging: Staging) -> None:
        self.metrics: Metrics = {}
        self._context = context
        self._engine = context.engine
        self._table = table
        self._store = table.store
        self._staging = staging
        self.base = table.snapshot(context)
        self._schema = self.base.schema if self.base else Schema(())
        self._new: list[TableFile] = []
        """The staged files with new rows."""
        self._rewritten: list[TableFile] = []
        """The staged files with rows that were stored before."""
        self._removed: list[TableFile] = []
        self._changes_rows = True
        self._batches = 0

    @property
    def stored_schema(self) -> Schema | None:
        return self.base.schema if self.base else None

    @property
    def _stored(self) -> Snapshot:
        assert self.base is not None
        return self.base

    def existing(self, bound: Bound | None = None) -> Frame:
        if bound is None:
            return self._stored.scan(self._context, self._stored.files, located=True)
        files = [file for file in self._stored.files if file.may_reach(*bound)]
        return rows.within(self._engine, self._stored.scan(self._context, files, located=True), bound)

    def stage(self, frame: Frame, request: WriteRequest) -> None:
        schema = self._table.planned_schema(self._context, self.base, frame.schema, request)
        if schema is None:
            self._report(0, 0)
            return
        self._schema = schema
        self._new = self._write(frame)
        if self.base:
            given = tuple(canonical(partition, schema) for partition in request.partitions)
            written = [file.stored.partition for file in self._new]
            replaces = save_modes.replaces(
                request._replace(partitions=given), self._table.partitions, written
            )
            self._removed = [file for file in self.base.files if replaces(file.stored.partition)]
            self._rewrite_misfits(None)
        self._report(sum(file.rows or 0 for file in self._new), 0)

    def stage_change(self, change: Change) -> None:
        self._schema = self._store.arranged(change.schema)
        counts = rows.rows_per_file(self._engine, change.removed) if change.removed else {}
        self._table.check_writable(self._context, self.base, self._schema, removes_rows=bool(counts))
        self._new = [file for frame in change.added for file in self._write(frame)]
        if change.removed and counts:
            self._removed = [self._stored.files[number] for number in sorted(counts)]
            partly = [
                file
                for number in sorted(counts)
                if (file := self._stored.files[number]).rows != counts[number]
            ]
            if partly:
                located = self._stored.scan(self._context, partly, located=True)
                self._rewrite(rows.by_locator(self._engine, located, change.removed, "ANTI"), change.bound)
        if self.base:
            self._rewrite_misfits(change.bound)
        self._report(sum(file.rows or 0 for file in self._new), sum(counts.values()))

    def stage_compaction(self, files: Sequence[TableFile], bound: Bound | None) -> int:
        """Gives the number of files that take the place of these."""
        self._table.check_writable(self._context, self.base, self._schema, removes_rows=False)
        self._changes_rows = False
        self._removed += files
        self._rewrite(self._stored.scan(self._context, files), bound)
        return len(self._rewritten)

    def _kept(self) -> list[TableFile]:
        gone = {file.stored.path for file in self._removed}
        return [file for file in self.base.files if file.stored.path not in gone] if self.base else []

    def _rewrite_misfits(self, bound: Bound | None) -> None:
        """Other readers expect the table's types in every file."""
        if not self._stored.fits_files(self._schema) and (kept := self._kept()):
            self._removed += kept
            self._rewrite(self._stored.scan(self._context, kept), bound)

    def _rewrite(self, frame: Frame, bound: Bound | None) -> None:
        parts = [frame]
        if bound and frame.schema.find(bound.column):
            parts = [rows.within(self._engine, frame, bound), rows.outside(self._engine, frame, bound)]
        for part in parts:
            self._rewritten += self._write(part)

    def _write(self, frame: Frame) -> list[TableFile]:
        location, staging, columns = self._store.folder.location, self._staging, self._partition_columns
        self._batches += 1
        folder = f"{staging.path}/{self._batches}"
        location.filesystem.makedirs(folder)
        written = self._engine.write(
            conform(self._engine, frame, self._schema),
            self._store.file_format(self.base, self._schema),
            location.full_name(folder),
            columns,
            location.remote_filesystem,
        )
        files = []
        for file in (file for file in written.files if file.rows):
            partition = canonical(dict(zip(columns, file.partition, strict=True)), self._schema)
            self._store.check_partition(partition)
            staging.add(file.path, partition, self._store.file_name(staging.id, len(staging.files)))
            files.append(TableFile(staging.files[-1], file.rows, statistics=file.statistics))
        return files

    @property
    def _partition_columns(self) -> list[str]:
        return [field.name for column in self._table.partitions if (field := self._schema.find(column))]

    def _report(self, inserted: int, deleted: int) -> None:
        """Also the last step of staging, which holds the new rows to the table's own rules."""
        if self._new and self.base and (rules := self.base.row_rules(self._schema)):
            rows.enforce(self._engine, self.staged_rows(), rules)
        self.metrics = {
            "count": inserted,
            "records_written": inserted,
            "rows_inserted": inserted,
            "bytes_written": sum(file.size for file in self._staging.files),
            **({"rows_deleted": deleted} if deleted else {}),
            **({} if inserted or deleted else {"no_data": True}),
        }

    def staged_rows(self) -> Frame:
        return scan_files(self._context, self._new, self._schema, self._partition_columns)

    def rows_after(self) -> Frame:
        frames = [
            scan_files(self._context, self._new + self._rewritten, self._schema, self._partition_columns)
        ]
        if kept := self._kept():
            frames.append(conform(self._engine, self._stored.scan(self._context, kept), self._schema))
        return union_by_name(self._engine, frames)

    def publish(self) -> Sequence[StoredFile]:
        added = self._new + self._rewritten
        if not (added or self._removed) and self._schema == (self.stored_schema or Schema(())):
            return ()
        commit = TableCommit(self._schema, added, self._removed, self._changes_rows)
        published = self._store.commit(self._context, self._staging, self.base, commit)
        self._staging.published = True
        if self._table.retention_hours is not None:
            try:
                self._store.vacuum(self._context, self._table.retention_hours, thorough=False)
            except (SdlError, OSError) as error:  # Failing now would make a rerun write the rows again.
                log.warning("%s: old files were not removed: %s", self._table.label, error)
        return published[: len(self._new)]

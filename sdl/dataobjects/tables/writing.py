"""An open write to a table: new files are staged, and one commit puts them in the place of old ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sdl.context import Context
from sdl.dataobjects import metrics, save_modes
from sdl.dataobjects.base import Metrics, WriteRequest
from sdl.dataobjects.changes import OPEN_ROWS, Bound, Change
from sdl.dataobjects.compaction import Compacted, worth_merging
from sdl.dataobjects.housekeeping import Move
from sdl.dataobjects.partition_values import canonical, check_storable
from sdl.dataobjects.tables import prepared, rows
from sdl.dataobjects.tables.store import LOCATOR, Snapshot, TableCommit, TableFile, scan_files
from sdl.dataobjects.tables.strays import clearing_strays
from sdl.dataobjects.tables.tombstones import Tombstones
from sdl.engines.base import Frame
from sdl.engines.frames import conform, union_by_name
from sdl.errors import SdlError
from sdl.logs import log
from sdl.sql import types
from sdl.sql.types import Schema
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import Partition, PartitionFilter, Partitions
from sdl.storage.staging import Staging
from sdl.storage.stamps import Stamp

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
        self._dropped: list[TableFile] = []
        self._request = WriteRequest("Append")
        self._changes_rows = True
        self._batches = 0
        self._tombstones = Tombstones(self._engine, self._store.folder)
        self._in_run = save_modes.WrittenInRun(context)
        self.id = staging.id
        self.is_first = self.base is None

    def follows(self, write_id: str) -> bool:
        return self._store.has_commit(write_id)

    def stamped_at(self, key: str) -> int | None:
        return self._store.stamped_at(self.base, key) if self.base else None

    def stamp(self, stamp: Stamp) -> bool:
        if self.base and not (self._new or self._removed):  # There may be no commit to carry it.
            return False
        self._staging.stamp = stamp
        return True

    @property
    def stored_schema(self) -> Schema | None:
        return self.base.schema if self.base else None

    @property
    def _stored(self) -> Snapshot:
        assert self.base is not None
        return self.base

    @property
    def request(self) -> WriteRequest:
        return self._request

    @property
    def staged_partitions(self) -> Sequence[Partition]:
        return [file.partition for file in self._staging.files]

    def as_stored(self, frame: Frame, are_valid: bool = True) -> Frame:
        return frame

    def existing(self, bound: Bound | None = None, keys: Frame | None = None) -> Frame:
        if bound is None:
            return self._stored.scan(self._context, self._stored.files, located=True)
        files = [file for file in self._stored.files if file.may_reach(*bound)]
        return rows.within(self._engine, self._stored.scan(self._context, files, located=True), bound)

    def tombstones(self, schema: Schema) -> Frame:
        return self._tombstones.read(schema)

    def stage(self, frame: Frame, request: WriteRequest) -> None:
        schema = self._table.planned_schema(self._context, self.base, frame.schema, request)
        if schema is None:
            self._finish_staging()
            return
        self._schema = schema
        self._request = request._replace(partitions=tuple(canonical(p, schema) for p in request.partitions))
        self._new = self._write(frame)
        if self.base:
            written = [file.stored.partition for file in self._new]
            replaces = save_modes.replaces(self._request, self._table.partitions, written)
            self._removed = [file for file in self.base.files if replaces(file.stored.partition)]
            self._in_run.spare(request, (file.stored for file in self._removed))
            save_modes.check_within_given(self._request, written, (f.stored.partition for f in self._kept()))
            self._rewrite_misfits(None)
        self._finish_staging()

    def stage_change(self, change: Change) -> None:
        self._schema = self._store.arranged(change.schema)
        counts = rows.rows_per_file(self._engine, change.removed) if change.removed else {}
        self._table.check_writable(self._context, self.base, self._schema, removes_rows=bool(counts))
        self._new = [file for frame in change.added for file in self._write(frame)]
        if change.removed and counts:
            self._remove_rows(change.removed, counts, change.bound)
        if self.base:
            self._rewrite_misfits(change.bound)
        if change.tombstones:
            self._tombstones.stage(self._staging, change.tombstones)
        self._finish_staging(deleted=sum(counts.values()))

    def _remove_rows(self, locators: Frame, counts: Mapping[int, int], bound: Bound | None) -> None:
        stored = self._stored
        self._removed = [stored.files[number] for number in sorted(counts)]
        if partly := [stored.files[n] for n in sorted(counts) if stored.files[n].rows != counts[n]]:
            located = stored.scan(self._context, partly, located=True)
            self._rewrite(rows.by_locator(self._engine, located, locators, "ANTI"), bound)
        if self._rewritten and stored.reports_changes and stored.fits_files(self._schema):
            located = stored.scan(self._context, self._removed, located=True)
            self._dropped = self._write(rows.by_locator(self._engine, located, locators, "SEMI"))

    @property
    def _open_rows(self) -> Bound | None:
        end = self._stored.schema.find(OPEN_ROWS.column)
        return OPEN_ROWS if end and end.type == types.TIMESTAMP else None

    def stage_moves(self, moves: Sequence[Move]) -> Sequence[Move]:
        """Removes partitions, or gives their rows other partition values. Gives the moves that have rows."""
        stored, columns = self._stored, self._partition_columns
        by_source = {tuple(move.source.values()): move for move in moves}
        made, targets = {}, {}
        for number, file in enumerate(stored.files):
            source = tuple(file.stored.partition[column] for column in columns)
            if move := by_source.get(source):
                made[source] = move
                self._removed.append(file)
                if move.target is not None:
                    targets[number] = list(move.target.values())
        if targets:
            located = stored.scan(self._context, [stored.files[number] for number in targets], located=True)
            frame = conform(
                self._engine, rows.with_values(self._engine, located, columns, targets), self._schema
            )
            if rules := stored.row_rules(self._schema):
                rows.enforce(self._engine, frame, rules)
            self._rewrite(frame, self._open_rows)
        if made:
            self._rewrite_misfits(self._open_rows)
        return list(made.values())

    def stage_compaction(self, partitions: Partitions) -> Compacted:
        stored = self._stored
        admits = PartitionFilter(tuple(canonical(p, stored.schema) for p in partitions)).admits
        bound = self._open_rows
        with_open_rows = rows.rows_per_file(self._engine, self.existing(bound)) if bound else {}
        self._removed += worth_merging(
            (file, file.stored.size, (*file.stored.partition.values(), file.hidden, number in with_open_rows))
            for number, file in enumerate(stored.files)
            if admits(file.stored.partition)
        )
        if self._removed:
            self._table.check_writable(self._context, stored, self._schema, removes_rows=False)
            self._changes_rows = False
            self._rewrite(stored.scan(self._context, self._removed), bound)
            self._rewrite_misfits(bound)
            modified = self._staging.backdate(file.stored for file in self._removed)
            self._rewritten = [
                f._replace(stored=f.stored._replace(modified=modified)) for f in self._rewritten
            ]
        return Compacted(len(self._removed), len(self._rewritten))

    def _kept(self) -> list[TableFile]:
        gone = {file.stored.path for file in self._removed}
        return [file for file in self.base.files if file.stored.path not in gone] if self.base else []

    def _rewrite_misfits(self, bound: Bound | None) -> None:
        """Other readers expect the table's types in every file."""
        if kept := self._store.carried_over(self._stored, self._schema, self._kept()):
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
        frame = conform(self._engine, frame, self._schema)
        written = self._store.write(self._context, self.base, frame, location.full_name(folder), columns)
        files = []
        for file in (file for file in written.files if file.rows):
            values, hidden = file.partition[: len(columns)], file.partition[len(columns) :]
            partition = canonical(dict(zip(columns, values, strict=True)), self._schema)
            check_storable(partition, self._schema)
            self._store.check_partition(partition)
            staging.add(
                file.path, partition, self._store.file_name(staging.id, len(staging.files)), file.size
            )
            files.append(TableFile(staging.files[-1], file.rows, statistics=file.statistics, hidden=hidden))
        return files

    @property
    def _partition_columns(self) -> list[str]:
        return [field.name for column in self._table.partitions if (field := self._schema.find(column))]

    def _finish_staging(self, deleted: int = 0) -> None:
        """Holds the new rows to the table's own rules, and counts them."""
        if self._new and self.base and (rules := self.base.row_rules(self._schema)):
            rows.enforce(self._engine, self.staged_rows(), rules)
        inserted = sum(file.rows or 0 for file in self._new)
        size = sum(file.size for file in self._staging.files)
        self.metrics = metrics.of_rows(inserted, deleted) | {"bytes_written": size}

    def staged_rows(self) -> Frame:
        return scan_files(self._context, self._new, self._schema, self._partition_columns)

    def rows_after(self) -> Frame:
        frames = [
            scan_files(self._context, self._new + self._rewritten, self._schema, self._partition_columns)
        ]
        if kept := self._kept():
            frames.append(conform(self._engine, self._stored.scan(self._context, kept), self._schema))
        return union_by_name(self._engine, frames)

    @property
    def added(self) -> Sequence[StoredFile]:
        return [self._store.placed(file.stored) for file in self._new]

    def _commit(self) -> TableCommit | None:
        added = self._new + self._rewritten
        if not (added or self._removed or self._schema != (self.stored_schema or Schema(()))):
            return None
        moved = self._rewritten if self._dropped else ()
        return TableCommit(self._schema, added, self._removed, self._changes_rows, moved, self._dropped)

    def prepare(self, decision: str) -> None:
        self._staging.decision = decision
        prepared.save(self._context, self._store, self._staging, self.base, self._commit(), self._tombstones)

    def publish(self) -> None:
        self._tombstones.publish(self._staging)
        if commit := self._commit():
            with clearing_strays(self._store, self.base, self.id, [*commit.added, *commit.dropped]):
                self._store.commit(self._context, self._staging, self.base, commit)
            self._staging.published = True
        if self._staging.decision:
            prepared.forget(self._store)
            self._staging.decision = None
        if commit:
            self._in_run.note(self._request, self.added)
            self._apply_retention()
        self.arrange_folders(self._request)
        self._table.note_written(self._context, self._request.partitions)

    def arrange_folders(self, request: WriteRequest) -> None:
        self._store.arrange_folders(self._staging, request, [file.stored for file in self._removed])

    def _apply_retention(self) -> None:
        if self._table.retention_hours is not None and self._changes_rows:
            try:
                self._store.vacuum(self._context, self._table.retention_hours, thorough=False)
            except (SdlError, OSError) as error:  # Failing now would make a rerun write the rows again.
                log.warning("%s: old files were not removed: %s", self._table.label, error)

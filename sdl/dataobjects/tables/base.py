"""What all tables share that are made of Parquet files."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, cast

from msgspec import field

from sdl.config.files import DATA_MARKER
from sdl.config.model import ConfigObject, Ref, Text
from sdl.connections.tables import TableConnection
from sdl.context import Context
from sdl.dataobjects import save_modes
from sdl.dataobjects.base import Reading, SaveMode, Selection, Write, WriteRequest
from sdl.dataobjects.changes import TransactionalTable
from sdl.dataobjects.compaction import Compacted
from sdl.dataobjects.expected_partitions import (
    PartitionCondition,
    note_written_in_run,
    require_partitions,
    written_in_run,
)
from sdl.dataobjects.housekeeping import HousekeepingMode, Housekept, Move, Planner
from sdl.dataobjects.increments import PartitionListing
from sdl.dataobjects.key_columns import repeated_columns, with_required_columns
from sdl.dataobjects.partition_values import canonical, is_spelled
from sdl.dataobjects.schemas import DeclaredSchema, differences
from sdl.dataobjects.tables.evolution import evolve_if_allowed
from sdl.dataobjects.tables.store import LOCATOR, Snapshot, Store, TableFile
from sdl.engines.base import Frame
from sdl.engines.formats import ParquetFormat
from sdl.errors import MissingColumn, SdlError
from sdl.sql import types
from sdl.sql.schemas import without
from sdl.sql.types import Field, Schema
from sdl.storage.folder import Folder
from sdl.storage.location import Location, join_uri
from sdl.storage.partitions import PartitionFilter, Partitions, folder_path
from sdl.storage.staging import Staging, staging

if TYPE_CHECKING:
    from sdl.dataobjects.tables.writing import ParquetTableWrite

WAREHOUSE = "spark-warehouse"
"""Where Spark keeps tables that have no path."""


class ForeignKey(ConfigObject, frozen=True, kw_only=True):
    """Describes a reference to another table; nothing checks it."""

    table: str
    """The other table."""
    db: str | None = None
    """Its database."""
    columns: Mapping[str, str]
    """From this table's columns to those of the other."""
    name: str | None = None
    """A name for the reference."""


class Table(ConfigObject, frozen=True, kw_only=True):
    """A table's name and keys."""

    name: Text
    """The table's name."""
    db: Text | None = None
    """Its database; otherwise that of the connection, or else `default`."""
    catalog_name: str | None = field(default=None, name="catalog")
    """Its catalog; otherwise that of the connection."""
    primary_key: tuple[Text, ...] = ()
    """The columns that identify a row, for merge, deduplication and history."""
    foreign_keys: tuple[ForeignKey, ...] = ()
    """References to other tables."""


class ParquetTable(TransactionalTable, Housekept, frozen=True, kw_only=True):
    is_columnar: ClassVar[bool] = True
    overwrite_replaces_schema: ClassVar[bool] = False
    """Whether overwriting an unpartitioned table may change its columns without `allowSchemaEvolution`."""

    table: Table
    """The table's name and keys."""
    path: Text | None = None
    """The table's folder. A relative path goes under the connection's `pathPrefix`, or else the working
    directory. Without one, it is `<db>.db/<name>` under the prefix, or else under `spark-warehouse`."""
    connection_id: Ref[TableConnection] | None = None
    """Gives the database and the prefix of `path`."""
    partitions: tuple[Text, ...] = ()
    """The columns that the table is partitioned by."""
    schema_min: DeclaredSchema | None = None
    """Columns that must be present, with these types, on read and write."""
    save_mode: SaveMode = "Overwrite"
    """What a write does to the stored rows."""
    allow_schema_evolution: bool = False
    """Lets a write add columns, leave some out and widen types. Otherwise it must have the table's."""
    expected_partitions_condition: PartitionCondition | None = None
    """Over the map `elements`: whether that partition must exist when it is asked for."""
    housekeeping_mode: HousekeepingMode | None = None
    """Removes, archives or compacts partitions after each write."""

    @cached_property
    def store(self) -> Store:
        """Imports the format's library, so validation leaves it alone."""
        raise NotImplementedError

    @property
    def retention_hours(self) -> int | None:
        """If set, each write is followed by a vacuum."""
        return None

    @property
    def partition_columns(self) -> Sequence[str]:
        return self.partitions

    @property
    def primary_key(self) -> Sequence[Text]:
        return self.table.primary_key

    @property
    def default_save_mode(self) -> SaveMode:
        return self.save_mode

    @property
    def db(self) -> str:
        return self.table.db or (self.connection_id.target.db if self.connection_id else "default")

    @cached_property
    def uri(self) -> str:
        prefix = self.connection_id.target.path_prefix if self.connection_id else None
        if self.path is not None:
            return join_uri(prefix, self.path)
        database = "" if self.db.lower() == "default" else f"{self.db}.db/"
        return join_uri(prefix or WAREHOUSE, f"{database}{self.table.name}".lower())

    def problems(self) -> Iterator[SdlError]:
        yield from self.housekeeping_problems()
        if self.path is not None and not self.path.strip():
            yield SdlError('"path" is empty', self.path.span)
        for name in (self.table.name, self.table.db):
            if name is not None and (not name.strip(". ") or {"/", "\\", ":"} & set(name)):
                yield SdlError(
                    f'"{name}" cannot name a table or database', name.span, "a folder goes in path"
                )
        yield from repeated_columns(self.partitions, self.primary_key)

    def snapshot(self, context: Context) -> Snapshot | None:
        self._catch_up(context)
        snapshot = self.store.snapshot(context)
        if snapshot and not _lower(self.partitions) <= _lower(snapshot.partition_columns):
            raise self._other_partitions(snapshot)
        return snapshot

    def _catch_up(self, context: Context) -> None:
        """Another target of a transaction may show its new rows already."""
        from sdl.dataobjects.tables import prepared

        if prepared.is_due(self.store):
            with self._staging(context):
                pass

    @contextmanager
    def _staging(self, context: Context) -> Iterator[Staging]:
        from sdl.dataobjects.tables import prepared

        while True:
            with staging(self.store.folder, context.cancelled) as stage:
                if not prepared.settle(context, self.store, stage):
                    yield stage
                    return

    def _other_partitions(self, snapshot: Snapshot) -> SdlError:
        stored = ", ".join(snapshot.partition_columns)
        return SdlError(
            f"the table at {self.uri} is partitioned by [{stored}], not by [{', '.join(self.partitions)}]",
            self.span_of("partitions"),
            f"write partitions = [{stored}], or copy the rows to a new table",
        )

    def stored_schema(self, context: Context) -> Schema | None:
        snapshot = self.snapshot(context)
        return snapshot.schema if snapshot else None

    def prepare_read(self, context: Context) -> None:
        self.store.folder.location.check(self.span_of("path"))
        if not self.schema_min and self.snapshot(context) is None:
            hint = "correct the path, or also select the action that writes it"
            raise SdlError(f"there is no table at {self.location}", self.span_of("path"), hint)

    def prepare_write(self, context: Context) -> None:
        self.store.folder.location.check(self.span_of("path"))
        if problem := self.store.folder.location.write_problem():
            raise SdlError(problem, self.span_of("path"))

    def last_change(self, context: Context) -> datetime | None:
        self._catch_up(context)
        return self.store.last_commit(context)

    def assumed_schema(self) -> Schema | None:
        return self.schema_min.columns if self.schema_min else None

    def read(self, context: Context, selection: Selection) -> Reading | None:
        snapshot = self.snapshot(context)
        if snapshot is None:
            return None
        if self.schema_min:
            self.schema_min.require_in(snapshot.schema, "schemaMin", exactly=False)
        wanted = tuple(canonical(partition, snapshot.schema) for partition in selection.partitions)
        if selection.files is not None:
            live = {file.stored.path: file for file in snapshot.files}
            return Reading(snapshot.scan(context, [live.get(f.path, TableFile(f)) for f in selection.files]))
        existing = [*snapshot.partitions, *written_in_run(context, self.id)]
        require_partitions(context, self.store.folder, wanted, existing, self.expected_partitions_condition)
        admits = PartitionFilter(wanted).admits
        return Reading(
            snapshot.scan(context, [file for file in snapshot.files if admits(file.stored.partition)])
        )

    def list_partitions(self, context: Context) -> PartitionListing:
        snapshot = self.snapshot(context)
        if snapshot is None:
            return PartitionListing((), (), Schema(()))
        return PartitionListing(
            snapshot.partitions, [file.stored for file in snapshot.files], snapshot.schema
        )

    @property
    def commit_domain(self) -> Hashable:
        return self.label

    @property
    def bookkeeping_folder(self) -> Location:
        return self.store.folder.location / DATA_MARKER

    def finish_write(self, write: Write, request: WriteRequest) -> None:
        cast("ParquetTableWrite", write).arrange_folders(request)

    def note_written(self, context: Context, partitions: Partitions) -> None:
        note_written_in_run(context, self.id, self.partition_columns, partitions)

    def accept(self, context: Context, frame: Frame) -> Frame:
        if reserved := _lower(frame.schema.names) & set(LOCATOR.names):
            raise MissingColumn(f'the column name "{min(reserved)}" is reserved', hint="rename the column")
        return with_required_columns(context, frame, self.schema_min, self.primary_key, self.partitions)

    def evolved(self, stored: Schema | None, wanted: Schema) -> Schema:
        if stored is None:
            return wanted
        # Whether a partition column that is stored as text can take the type is for `check_writable`.
        typed = {
            f.name.lower(): f.type
            for f in wanted
            if f.name.lower() in _lower(self.partitions) and f.type != types.VOID
        }
        stored = Schema(
            tuple(
                Field(f.name, typed.get(f.name.lower(), f.type)) if f.type == types.STRING else f
                for f in stored
            )
        )
        return evolve_if_allowed(
            stored, wanted, self.allow_schema_evolution, self.span_of("allow_schema_evolution")
        )

    def schema_after(self, context: Context, schema: Schema, request: WriteRequest) -> Schema:
        snapshot = self.snapshot(context)
        planned = self.planned_schema(context, snapshot, schema, request)
        return planned or (snapshot.schema if snapshot else schema)

    def planned_schema(
        self, context: Context, base: Snapshot | None, schema: Schema, request: WriteRequest
    ) -> Schema | None:
        """The table's columns after a write of such rows; None if the write is to be ignored."""
        save_modes.check_overwrite_all(context, self, request)
        if base and request.save_mode == "Ignore":
            return None
        if base and request.save_mode == "Error":
            raise SdlError(f"the table at {self.uri} exists already, and saveMode is Error")
        overwrites = request.save_mode.startswith("Overwrite")
        may_replace = overwrites and not self.partitions
        may_replace &= self.allow_schema_evolution or self.overwrite_replaces_schema
        if base and not (may_replace and differences(base.schema, schema, exactly=True)):
            schema = self.evolved(base.schema, schema)
        schema = self.store.arranged(schema)
        self.check_writable(context, base, schema, removes_rows=overwrites)
        return schema

    def check_change(self, context: Context, schema: Schema) -> Schema:
        schema = self.store.arranged(schema)
        self.check_writable(context, self.snapshot(context), schema, removes_rows=True)
        return schema

    def check_writable(
        self, context: Context, base: Snapshot | None, schema: Schema, removes_rows: bool
    ) -> None:
        ParquetFormat().check_writable(without(schema, self.partitions))
        if base is None:
            return
        if _lower(self.partitions) != _lower(base.partition_columns):
            raise self._other_partitions(base)
        for column in base.partition_columns:
            _check_partition_type(base, column, schema)
        base.check_write(schema, removes_rows)
        if rules := base.row_rules(schema):
            from sdl.dataobjects.tables.rows import broken_rules

            broken_rules(context.engine, context.engine.empty(schema), rules)  # Raises for what cannot run.

    @contextmanager
    def open_write(self, context: Context) -> Iterator[ParquetTableWrite]:
        from sdl.dataobjects.tables.writing import ParquetTableWrite

        with self._staging(context) as stage:
            yield ParquetTableWrite(context, self, stage)

    def compact(self, context: Context, partitions: Partitions = ()) -> Compacted:
        with self.open_write(context) as write:
            compacted = write.stage_compaction(partitions) if write.base else Compacted()
            write.publish()
        return compacted

    @property
    def locked_folder(self) -> Folder:
        return self.store.folder

    def checked_moves(self, context: Context, moves: Sequence[Move]) -> Sequence[Move]:
        from sdl.dataobjects.housekeeping.targets import typed_moves

        if base := self.snapshot(context):
            self.check_writable(context, base, base.schema, removes_rows=True)
            moves = typed_moves(moves, base.schema, self.span_of("housekeeping_mode"))
        for target in (move.target for move in moves if move.target):
            self.store.check_partition(target)
            folder_path(target)  # Raises for a value that is too long.
        return moves

    def relocate(self, context: Context, plan: Planner) -> Sequence[Move]:
        from sdl.dataobjects.tables.writing import ParquetTableWrite

        with self._staging(context) as stage:
            write = ParquetTableWrite(context, self, stage)
            if not (write.base and (moves := plan(write.base.partitions))):
                return ()
            made = write.stage_moves(moves)
            write.publish()
            stage.remove_partitions(move.source for move in moves)
        return made

    def vacuum(self, context: Context, hours: int | None) -> int:
        with self._staging(context):
            return self.store.vacuum(context, self.retention_hours if hours is None else hours, thorough=True)


def _check_partition_type(base: Snapshot, column: str, schema: Schema) -> None:
    stored, wanted = base.schema.find(column), schema.find(column)
    if stored and wanted and stored.type == types.STRING != wanted.type:
        texts = {partition[column] for partition in base.partitions}
        if column not in base.untyped_columns or not all(is_spelled(text, wanted.type) for text in texts):
            raise SdlError(
                f'the partition column "{column}" is stored as string, not as {wanted.type}',
                hint="cast the new rows' column to string",
            )


def _lower(names: Sequence[str]) -> set[str]:
    return {name.lower() for name in names}

"""What a table format has to offer: its live files, and a commit that replaces some of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sdl.context import Context
from sdl.dataobjects.base import WriteRequest
from sdl.dataobjects.compaction import FILE_BYTES
from sdl.dataobjects.tables.evolution import only_adds
from sdl.engines.base import FileSet, Frame, Written
from sdl.engines.formats import ParquetFormat
from sdl.engines.frames import conform
from sdl.sql import types
from sdl.sql.schemas import without
from sdl.sql.types import Field, Schema
from sdl.storage.folder import Folder, StoredFile, last_modified
from sdl.storage.partitions import Partition
from sdl.storage.staging import Staging

if TYPE_CHECKING:
    from sqlglot import exp

FILE_NUMBER = "_sdl_file"
ROW_NUMBER = "_sdl_row"
LOCATOR = Schema((Field(FILE_NUMBER, types.INT), Field(ROW_NUMBER, types.BIGINT)))


class TableFile(NamedTuple):
    stored: StoredFile
    """Its partition values are spelled by `partition_values.canonical`."""
    rows: int | None = None
    latest: Mapping[str, datetime] = {}
    """By lower-case name of a timestamp column: an instant that no value exceeds, where known."""
    statistics: Mapping[str, Mapping[str, str]] = {}
    """Of a staged file, as the engine reported them."""
    hidden: tuple[str | None, ...] = ()
    """The format's own partition values. Rows that differ in them never share a file."""

    def may_reach(self, column: str, instant: datetime) -> bool:
        return self.latest.get(column.lower(), instant) >= instant


class RowRule(NamedTuple):
    """A demand that the table's own metadata makes of each row."""

    name: str
    holds: exp.Expr
    """A null breaks the rule."""


class Snapshot:
    """One version of a table."""

    untyped_columns: Sequence[str] = ()
    """Partition columns that are known only from the names of folders, so that a write may type them."""
    reports_changes = False
    """Whether readers take a removed file for deleted rows, and an added one for inserted rows."""

    def __init__(self, schema: Schema, partition_columns: Sequence[str], files: Sequence[TableFile]) -> None:
        self.schema = schema
        self.partition_columns = partition_columns
        """Those with one value for each file, spelled as in the schema."""
        self.files = files

    @property
    def partitions(self) -> Sequence[Partition]:
        return list(
            {tuple(file.stored.partition.values()): file.stored.partition for file in self.files}.values()
        )

    @cached_property
    def file_numbers(self) -> dict[str, int]:
        """By path."""
        return {file.stored.path: number for number, file in enumerate(self.files)}

    def scan(self, context: Context, files: Sequence[TableFile], located: bool = False) -> Frame:
        """The live rows of some of its files. `located` adds the `LOCATOR`, which counts `self.files`."""
        numbers = self.file_numbers if located else None
        return scan_files(context, files, self.schema, self.partition_columns, numbers)

    def still_has(self, file: TableFile) -> bool:
        """An earlier version's file may have been vacuumed."""
        return bool(file.stored.location.filesystem.exists(file.stored.path))

    def check_write(self, schema: Schema, removes_rows: bool) -> None:
        """Raises if a write of plain Parquet files would break a feature of the table."""

    def row_rules(self, schema: Schema) -> Sequence[RowRule]:
        """What added rows must meet, once the table has this schema."""
        return ()

    def fits_files(self, schema: Schema) -> bool:
        """Whether its files can stay as they are when the table gets this schema."""
        return only_adds(without(self.schema, self.untyped_columns), schema)


class TableCommit(NamedTuple):
    schema: Schema
    added: Sequence[TableFile]
    """They lie in the staging folder; `stored.name` is a free name below the table's folder."""
    removed: Sequence[TableFile]
    changes_rows: bool = True
    """False for a compaction."""
    moved: Sequence[TableFile] = ()
    """Where the snapshot `reports_changes`: those of `added` that hold nothing but rows of `removed`."""
    dropped: Sequence[TableFile] = ()
    """Then also staged files, not in `added`, with the other rows of `removed`."""


class Store:
    """Raises only `SdlError` and `OSError`, and changes nothing outside `commit` and `vacuum`."""

    folder: Folder
    """Holds the table's lock and staged files."""
    places_before_commit = True
    """Whether a write that dies can leave files in the table that no commit names."""

    def snapshot(self, context: Context) -> Snapshot | None:
        """The latest version; None if there is no table yet."""
        raise NotImplementedError

    def last_commit(self, context: Context) -> datetime | None:
        """Of those that changed rows; None if there is no table yet."""
        snapshot = self.snapshot(context)
        return last_modified(file.stored for file in snapshot.files) if snapshot else None

    def arranged(self, schema: Schema) -> Schema:
        """The columns in the order that a read gives. Raises for one that the format cannot hold."""
        return schema

    def write(
        self, context: Context, base: Snapshot | None, frame: Frame, folder: str, columns: Sequence[str]
    ) -> Written:
        """Data files, in a staging folder. A file's `hidden` values follow those of the partition columns."""
        filesystem = self.folder.location.remote_filesystem
        return context.engine.write(frame, ParquetFormat(file_bytes=FILE_BYTES), folder, columns, filesystem)

    def carried_over(self, base: Snapshot, schema: Schema, kept: Sequence[TableFile]) -> Sequence[TableFile]:
        """Those of the files that a commit keeps whose rows have to be written again."""
        return () if base.fits_files(schema) else kept

    def file_name(self, write_id: str, number: int) -> str:
        return f"data-{write_id}-{number:05}.parquet"

    def check_partition(self, partition: Partition) -> None:
        """Raises for values that would not come back as written."""

    def commit(self, context: Context, staging: Staging, base: Snapshot | None, commit: TableCommit) -> None:
        """Makes the next version. Fails if `base` is no longer the latest.

        If the staging has a `decision`, a failure leaves the files, so that it can be repeated.
        """
        raise NotImplementedError

    def has_commit(self, write_id: str) -> bool:
        """Whether that staging's commit is among the last ones."""
        raise NotImplementedError

    def stamped_at(self, base: Snapshot, key: str) -> int | None:
        """Commits that were rolled back do not count."""
        raise NotImplementedError

    def placed(self, staged: StoredFile) -> StoredFile:
        """Where a commit puts it."""
        return staged._replace(path=f"{self.folder.location.path}/{staged.name}")

    def arrange_folders(self, staging: Staging, request: WriteRequest, removed: Sequence[StoredFile]) -> None:
        """After a write, also one that had nothing to commit."""

    def vacuum(self, context: Context, hours: int | None, thorough: bool) -> int:
        """Under the lock: deletes the files that no version of the last hours needs, and counts them.

        None stands for the table's own setting. A `thorough` one also finds what a crashed write left.
        """
        return 0


def scan_files(
    context: Context,
    files: Sequence[TableFile],
    schema: Schema,
    partition_columns: Sequence[str],
    numbers: Mapping[str, int] | None = None,
) -> Frame:
    """The rows of plain files. With a number for each file's path, the `LOCATOR` follows the columns."""
    constants = tuple(field for field in schema if field.name in partition_columns)
    data_files = []
    for stored in (file.stored for file in files):
        values = [stored.partition.get(field.name) for field in constants]
        values += [] if numbers is None else [str(numbers[stored.path])]
        data_files.append(stored.for_engine(values))
    file_number, row_number = ((), ()) if numbers is None else (LOCATOR.fields[:1], LOCATOR.fields[1:])
    file_set = FileSet(
        ParquetFormat(),
        tuple(data_files),
        Schema(constants + file_number),
        files[0].stored.location.remote_filesystem if files else None,
        row_number=ROW_NUMBER if row_number else None,
    )
    frame = context.engine.scan(file_set, Schema(without(schema, partition_columns).fields + row_number))
    return conform(context.engine, frame, Schema(schema.fields + file_number + row_number))

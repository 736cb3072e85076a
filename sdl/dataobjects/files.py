"""What all objects share that are a folder of files."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import BinaryIO, ClassVar, cast

from sdl.config.files import DATA_MARKER
from sdl.config.model import Ref, Text
from sdl.connections.files import HadoopFileConnection
from sdl.context import Context
from sdl.dataobjects import file_copies, file_writes, remembered, save_modes
from sdl.dataobjects.base import (
    FileTarget,
    FileWrite,
    FrameTarget,
    FrameWrite,
    Reading,
    Samples,
    SaveMode,
    Selection,
    SourceFile,
    Write,
    WriteRequest,
)
from sdl.dataobjects.compaction import Compacted
from sdl.dataobjects.expected_partitions import PartitionCondition, require_partitions
from sdl.dataobjects.file_increments import new_files
from sdl.dataobjects.file_reads import FileLayout
from sdl.dataobjects.housekeeping import HousekeepingMode, Housekept, Move, Planner
from sdl.dataobjects.increments import (
    FolderSource,
    Increment,
    IncrementalSource,
    PartitionListing,
)
from sdl.dataobjects.partition_values import canonical
from sdl.dataobjects.repartition import SparkRepartition
from sdl.dataobjects.schemas import DeclaredSchema
from sdl.engines import codecs
from sdl.engines.base import Frame
from sdl.engines.formats import Format
from sdl.engines.frames import conform
from sdl.errors import SdlError, did_you_mean
from sdl.sql import types
from sdl.sql.schemas import require_column, require_distinct_names, unite, without
from sdl.sql.types import Field, Schema
from sdl.storage.commits import Commit
from sdl.storage.folder import Folder, Listing, StoredFile
from sdl.storage.location import Location, join_uri
from sdl.storage.partitions import Partitions, restrict
from sdl.storage.staging import staging


class FileDataObject(
    IncrementalSource,
    FrameTarget,
    FolderSource,
    FileTarget,
    Housekept,
    frozen=True,
    kw_only=True,
):
    default_pattern: ClassVar[str]

    path: Text
    """The folder; for reading, also one file or a glob pattern. A relative path goes under the
    connection's `pathPrefix`, or else the working directory."""
    connection_id: Ref[HadoopFileConnection] | None = None
    """Gives the prefix of `path`."""
    partitions: tuple[Text, ...] = ()
    """Columns that are stored as `column=value` folders."""
    schema: DeclaredSchema | None = None
    """The columns, as Spark DDL or from a file: `ddlFile#<path>`, `avroSchemaFile#`, `xsdFile#` or
    `jsonSchemaFile#`. Files are read with it, and written rows must have exactly these columns."""
    schema_min: DeclaredSchema | None = None
    """Columns that must be present, with these types, on read and write."""
    save_mode: SaveMode = "Overwrite"
    """What a write does to the stored files."""
    filename_column: str | None = None
    """A column that is added on read, with the URI of each row's file."""
    expected_partitions_condition: PartitionCondition | None = None
    """Over the map `elements`: whether that partition must exist when it is asked for."""
    housekeeping_mode: HousekeepingMode | None = None
    """Removes, archives or compacts partitions after each write."""
    spark_repartition: SparkRepartition | None = None
    """The order of rows in the written files, and their name."""

    @property
    def file_format(self) -> Format:
        raise NotImplementedError

    @property
    def file_pattern(self) -> str:
        """The names that file actions copy."""
        return self.default_pattern

    def holds(self, file_name: str) -> bool:
        """Whether a file in the folder is this object's, to be read and to be overwritten."""
        return self.file_format.reads(file_name)

    def problems(self) -> Iterator[SdlError]:
        _ = self.file_format  # Raises for a bad option.
        yield from self.housekeeping_problems()
        if not self.path.strip():
            yield SdlError('"path" is empty', self.path.span)
        for number, column in enumerate(self.partitions):
            if column.lower() in (earlier.lower() for earlier in self.partitions[:number]):
                yield SdlError(f'the partition column "{column}" is listed twice', column.span)
        if self.schema and self.schema_min:
            self.schema_min.require_in(
                self._declared_with_partitions(self.schema), "schemaMin", exactly=False
            )
        name = self.spark_repartition and self.spark_repartition.filename
        if name and ("/" in name or name.startswith((".", "_")) or not self.holds(name)):
            yield SdlError(f'a file named "{name}" would not be read back', name.span)

    @property
    def partition_columns(self) -> Sequence[str]:
        return self.partitions

    @property
    def default_save_mode(self) -> SaveMode:
        return self.save_mode

    @cached_property
    def uri(self) -> str:
        return join_uri(self.connection_id.target.path_prefix if self.connection_id else None, self.path)

    @cached_property
    def folder(self) -> Folder:
        return Folder(self.location, self.partitions, self.holds)

    @cached_property
    def _layout(self) -> FileLayout:
        declared = self.schema.columns if self.schema else None
        return FileLayout(self.file_format, declared, self.partitions, self.filename_column)

    def _declared_with_partitions(self, declared: DeclaredSchema) -> Schema:
        added = [Field(name, types.STRING) for name in self.partitions if not declared.columns.find(name)]
        return Schema((*declared.columns, *added))

    def _partitions_last(self, schema: Schema) -> Schema:
        partitions = [Field(c, require_column(schema, c, "partition column").type) for c in self.partitions]
        return Schema((*without(schema, self.partitions), *partitions))

    def _as_read(self, schema: Schema) -> Schema:
        return self._layout.with_filename(self._partitions_last(schema))

    def prepare_read(self, context: Context) -> None:
        location = self.folder.location
        location.check(self.path.span)
        # With a declared schema, an absent folder is a delivery that has not come yet.
        if not (self.schema or self.schema_min or location.filesystem.exists(location.path)):
            if not self.folder.is_pattern:
                raise SdlError(f"{location} does not exist", self.path.span, _closest_path(location))

    def prepare_write(self, context: Context) -> None:
        location = self.folder.location
        location.check(self.path.span)
        if "*" in location.path and self.folder.is_pattern:
            raise SdlError(f"{location} is a pattern, which cannot be written", self.path.span)
        if location.filesystem.isfile(location.path):
            hint = "path names a folder; name the file with sparkRepartition.filename"
            raise SdlError(f"{location} is a file", self.path.span, hint)
        if problem := location.write_problem():
            raise SdlError(problem, self.path.span)

    def _list(self, context: Context, selection: Selection) -> Listing:
        if selection.files is not None:
            return Listing(list(selection.files), [], self.folder.log.last())
        if not selection.partitions:
            return self.folder.list()
        spell = partial(canonical, schema=self._known_types(self.folder.log.last()))
        listing = self.folder.list(selection.partitions, spell)
        wanted, found = (
            restrict(map(spell, p), self.partitions) for p in (selection.partitions, listing.partitions)
        )
        existing = listing._replace(partitions=list(found))
        require_partitions(context, self.folder, wanted, existing, self.expected_partitions_condition)
        return listing

    def _known_types(self, commit: Commit | None) -> Schema:
        return self.schema.columns if self.schema else remembered.own_schema(commit) or Schema(())

    def data_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        """Those whose rows a read gives, which may be more than file actions copy."""
        return self._list(context, selection).files

    def list_partitions(self, context: Context) -> PartitionListing:
        files, partitions, commit = self.folder.list()
        return PartitionListing(partitions, files, self._known_types(commit))

    def read_since(self, context: Context, state: str | None, partitions: Partitions) -> Increment:
        stored, _, commit = self._list(context, Selection(partitions))
        files, state = new_files(stored, state, not partitions)
        # The new files alone may lack a column, or suggest another type.
        return Increment(self._reading(context, files, stored, commit) if files else None, state)

    def folder_in(self, context: Context) -> Folder:
        return self.folder

    @property
    def columns_added_on_read(self) -> Sequence[str]:
        return [self.filename_column] if self.filename_column else []

    def last_change(self, context: Context) -> datetime | None:
        return self.folder.last_change()

    def assumed_schema(self) -> Schema | None:
        declared = self.schema or self.schema_min
        return self._as_read(self._declared_with_partitions(declared)) if declared else None

    def read(self, context: Context, selection: Selection) -> Reading | None:
        files, partitions, commit = self._list(context, selection)
        described = files
        if not files:
            # An empty result, partition or increment has no rows, yet is not absent.
            if not (
                selection.files is not None
                or (commit and commit.empty)
                or (selection.partitions and partitions)
            ):
                return None
            described = self.folder.list().files
            if not (described or self.schema or remembered.own_schema(commit)):
                return None
        return self._reading(context, files, described, commit)

    def _reading(
        self,
        context: Context,
        files: Sequence[StoredFile],
        described: Sequence[StoredFile],
        commit: Commit | None,
    ) -> Reading:
        """The rows of `files`, with the columns of the `described` ones."""
        frame = self._layout.scan(context, files, self._layout.schema_of(context, described, commit))
        frame = self.converted(context, frame)
        if self.schema_min:
            self.schema_min.require_in(frame.schema, "schemaMin", exactly=False)
        return Reading(frame, files)

    def converted(self, context: Context, frame: Frame) -> Frame:
        """A type's own change to the rows, on read and on write."""
        return frame

    def accept(self, context: Context, frame: Frame) -> Frame:
        if self.schema or self.schema_min or self.partitions:
            require_distinct_names(frame.schema)
        frame = self.converted(context, frame)
        schema = self._partitions_last(frame.schema)
        if self.schema_min:
            self.schema_min.require_in(schema, "schemaMin", exactly=False)
            schema = unite(schema, self.schema_min.columns)
        if self.schema:
            undeclared = without(
                Schema(schema.fields[len(schema.fields) - len(self.partitions) :]), self.schema.columns.names
            )
            self.schema.require_in(without(schema, undeclared.names), "schema", exactly=True)
            schema = self._partitions_last(self._declared_with_partitions(self.schema))
        if self.partitions and len(schema.fields) == len(self.partitions):
            raise SdlError(
                "every column is a partition column, so the files would have none", self.span_of("partitions")
            )
        for column in self.partitions:
            found = require_column(schema, column, "partition column").type
            if not isinstance(found, types.Atomic | types.DecimalType) or found == types.BINARY:
                raise SdlError(f'cannot partition by "{column}", which is a {found}', column.span)
        return self._sorted(context, conform(context.engine, frame, schema))

    def _sorted(self, context: Context, frame: Frame) -> Frame:
        return self.spark_repartition.in_order(context.engine, frame) if self.spark_repartition else frame

    def _kept_by(self, context: Context, request: WriteRequest) -> Listing:
        """The stored files that are sure to outlast a write; raises if the save mode forbids it."""
        save_modes.check_overwrite_all(context, self, request)
        if request.save_mode.startswith("Overwrite"):
            return Listing([], [], None)
        stored = self.folder.list()
        file_writes.check_save_mode(self.folder, request, stored)
        return stored

    def reads_back(self, schema: Schema) -> bool:
        return not (self.filename_column and schema.find(self.filename_column))

    def _check_writable(self, schema: Schema) -> None:
        require_distinct_names(schema)
        self.file_format.check_writable(without(schema, self.partitions))

    def first_schema(self, schema: Schema) -> Schema:
        self._check_writable(schema)
        return self._as_read(schema)

    def schema_after(self, context: Context, schema: Schema, request: WriteRequest) -> Schema:
        self._check_writable(schema)
        if self.file_format.name in codecs.NAMES:
            codecs.load(self.file_format)  # So that a dry run shows a missing extra.
        kept = self._kept_by(context, request)
        if request.save_mode == "Ignore" and kept.files:
            return self._as_read(self._layout.schema_of(context, kept.files, kept.commit))
        return self._as_read(
            file_writes.united_with_stored(context, self._layout, schema, kept.files, kept.commit)
        )

    @property
    def commit_domain(self) -> Hashable:
        return self.label

    @property
    def bookkeeping_folder(self) -> Location:
        return self.folder.location / DATA_MARKER

    def finish_write(self, write: Write, request: WriteRequest) -> None:
        cast(file_writes.FolderWrite, write).arrange_folders(request, ())

    @contextmanager
    def open_write(self, context: Context) -> Iterator[FrameWrite]:
        with staging(self.folder, context.cancelled) as stage:
            yield file_writes.FolderFrameWrite(
                context, self._layout, self.folder, stage, self.spark_repartition
            )

    def compact(self, context: Context, partitions: Partitions = ()) -> Compacted:
        from sdl.dataobjects.file_compaction import compact_folder

        if self.filename_column or self.frame_problem():  # Then the files themselves are the data.
            return Compacted()
        sort = partial(self._sorted, context)
        return compact_folder(context, self.folder, self.file_format, partitions, sort)

    @property
    def locked_folder(self) -> Folder:
        return self.folder

    def checked_moves(self, context: Context, moves: Sequence[Move]) -> Sequence[Move]:
        from sdl.dataobjects.housekeeping.targets import typed_moves

        moves = typed_moves(
            moves, self._known_types(self.folder.log.last()), self.span_of("housekeeping_mode")
        )
        for target in (move.target for move in moves if move.target):
            self.folder.folder_for(target)  # Raises for a value that is too long.
        return moves

    def relocate(self, context: Context, plan: Planner) -> Sequence[Move]:
        from sdl.dataobjects.housekeeping.folders import relocate_files

        return relocate_files(context, self.folder, plan, self.holds)

    def _matches(self, name: str) -> bool:
        return fnmatchcase(name.lower(), self.file_pattern.lower())

    def list_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        files = self._list(context, selection).files
        return [file for file in files if self._matches(file.base_name) or file.path == file.location.path]

    def sample_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        return self.list_files(context, selection)

    def expect_copies(self, context: Context, files: Sequence[StoredFile]) -> None:
        file_copies.expect(context, files)

    def copy_file(self, context: Context, file: SourceFile, destination: BinaryIO) -> None:
        file_copies.copy(context, cast(StoredFile, file), destination)

    def file_name_for(self, name: str) -> str:
        if not (self._matches(name) and self.holds(name)):
            name += self.file_pattern.replace("*", "")
        if name.startswith((".", "_")) or not (self._matches(name) and self.holds(name)):
            raise SdlError(f'a file named "{name}" would not be read back')
        return name

    def expected_format(self, name: str) -> str:
        return (
            super().expected_format(name) if self.file_format.name == "binaryFile" else self.file_format.name
        )

    def schema_after_transfer(
        self, context: Context, samples: Samples, request: WriteRequest
    ) -> Schema | None:
        if self.schema:
            return self.assumed_schema()
        kept = self._kept_by(context, request)
        arriving = [file._replace(partition={}) for file in samples()]
        if not arriving:
            return None
        schema = self._layout.schema_of(context, arriving, None)
        if kept.files:
            schema = unite(
                self._layout.schema_of(context, kept.files, kept.commit), schema, keep_old_types=True
            )
        schema = self.converted(context, context.engine.empty(self._as_read(schema))).schema
        if self.schema_min:
            self.schema_min.require_in(schema, "schemaMin", exactly=False)
        return schema

    def check_transfer(self, context: Context, request: WriteRequest) -> None:
        self._kept_by(context, request)

    @contextmanager
    def open_transfer(self, context: Context) -> Iterator[FileWrite]:
        with staging(self.folder, context.cancelled) as stage:
            yield file_writes.FolderTransfer(context, self.folder, stage)


def _closest_path(location: Location) -> str:
    parent, _, name = location.path.rpartition("/")
    siblings = location._replace(path=parent).names() if parent else []
    return did_you_mean(name, siblings) or "correct the path, or also select the action that writes it"

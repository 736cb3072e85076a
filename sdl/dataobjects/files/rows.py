"""A folder of files, read and written as rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from sdl.context import Context
from sdl.dataobjects.base import (
    FrameTarget,
    FrameWrite,
    Reading,
    Selection,
    WriteRequest,
)
from sdl.dataobjects.compaction import Compacted
from sdl.dataobjects.files import remembered, writing
from sdl.dataobjects.files.settings import FolderObject
from sdl.dataobjects.housekeeping import Housekept, Move, Planner
from sdl.dataobjects.increments import (
    Increment,
    IncrementalSource,
    new_files,
)
from sdl.dataobjects.key_columns import check_partition_types
from sdl.engines import codecs
from sdl.engines.base import Frame
from sdl.engines.frames import conform
from sdl.errors import SdlError
from sdl.sql.schemas import require_distinct_names, unite, without
from sdl.sql.types import Schema
from sdl.storage.commits import Commit
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.partitions import Partitions
from sdl.storage.staging import staging


class FolderOfRows(FolderObject, IncrementalSource, FrameTarget, Housekept, frozen=True, kw_only=True):
    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        yield from self.housekeeping_problems()

    def prepare_engine(self, context: Context) -> None:
        """Only rows need the format's extra; whole files are copied without it."""
        if self.file_format.name in codecs.NAMES:
            codecs.load(self.file_format)

    def data_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        """Those whose rows a read gives, which may be more than file actions copy."""
        return self._list(context, selection).files

    def read_since(self, context: Context, state: str | None, partitions: Partitions) -> Increment:
        stored, _, commit = self._list(context, Selection(partitions))
        files, state = new_files(stored, state, not partitions)
        # The new files alone may lack a column, or suggest another type.
        return Increment(self._reading(context, files, stored, commit) if files else None, state)

    @property
    def columns_added_on_read(self) -> Sequence[str]:
        return [self.filename_column] if self.filename_column else []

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
        check_partition_types(schema, self.partitions)
        return self._sorted(context, conform(context.engine, frame, schema))

    def _sorted(self, context: Context, frame: Frame) -> Frame:
        return self.spark_repartition.in_order(context.engine, frame) if self.spark_repartition else frame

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
        kept = self._kept_by(context, request)
        if request.save_mode == "Ignore" and kept.files:
            return self._as_read(self._layout.schema_of(context, kept.files, kept.commit))
        return self._as_read(
            writing.united_with_stored(context, self._layout, schema, kept.files, kept.commit)
        )

    @contextmanager
    def open_write(self, context: Context) -> Iterator[FrameWrite]:
        with staging(self.folder, context.cancelled) as stage:
            yield writing.FolderFrameWrite(context, self._layout, self.folder, stage, self.spark_repartition)

    def compact(self, context: Context, partitions: Partitions = ()) -> Compacted:
        from sdl.dataobjects.files.compaction import compact_folder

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

"""Writes rows or whole files to a folder, by save mode."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple

from sdl.context import Context
from sdl.dataobjects import metrics, save_modes
from sdl.dataobjects.base import Metrics, WriteRequest
from sdl.dataobjects.files import remembered
from sdl.dataobjects.files.reading import FileLayout
from sdl.dataobjects.files.repartition import SparkRepartition
from sdl.dataobjects.housekeeping.archived import ArchiveLog
from sdl.dataobjects.partition_values import canonical
from sdl.engines.base import Frame
from sdl.engines.frames import conform
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.ddl import to_ddl
from sdl.sql.schemas import unite
from sdl.sql.types import Field, Schema
from sdl.storage.commits import Commit
from sdl.storage.folder import Folder, Listing, StoredFile
from sdl.storage.partitions import Partition
from sdl.storage.staging import Staging
from sdl.storage.stamps import Stamp


def check_save_mode(folder: Folder, request: WriteRequest, stored: Listing) -> None:
    if request.save_mode == "Error" and stored.files:
        raise SdlError(f"{folder.location} holds data already, and saveMode is Error")


def united_with_stored(
    context: Context, layout: FileLayout, schema: Schema, kept: Sequence[StoredFile], commit: Commit | None
) -> Schema:
    """The schema of a folder that holds both the kept files and new rows; raises if none fits both."""
    if not kept or layout.declared:
        return schema
    stored = layout.schema_of(context, kept, commit)
    # What is text in a CSV file or a folder's name can take any new value as text.
    textual = {
        field.name.lower()
        for field in stored
        if field.type == types.STRING
        and (not layout.format.keeps_types or field.name in layout.partition_columns)
    }
    new = Schema(tuple(Field(f.name, types.STRING) if f.name.lower() in textual else f for f in schema))
    return unite(stored, new)


class _Plan(NamedTuple):
    """The arguments of `Staging.publish`."""

    replaced: list[StoredFile]
    schema: str | None
    own_names: frozenset[str]
    empty: bool = False


class FolderWrite:
    _request: WriteRequest
    _ignored: bool

    def __init__(self, context: Context, folder: Folder, staging: Staging) -> None:
        self.metrics: Metrics = {}
        self._in_run = save_modes.WrittenInRun(context)
        self._folder = folder
        self._staging = staging
        self._stored = folder.list()
        self._schema = Schema(())
        self.id = staging.id
        self.is_first = not (self._stored.commit or self._stored.files)

    def follows(self, write_id: str) -> bool:
        files, _, commit = self._stored
        return bool(commit and commit.follows(write_id)) or any(write_id in file.name for file in files)

    def stamped_at(self, key: str) -> int | None:
        return self._stored.commit.stamps.get(key) if self._stored.commit else None

    def stamp(self, stamp: Stamp) -> bool:
        self._staging.stamp = stamp
        return self._plan() is not None

    @property
    def request(self) -> WriteRequest:
        return self._request

    @property
    def staged_partitions(self) -> Sequence[Partition]:
        return [file.partition for file in self._staging.files]

    def begin(self, request: WriteRequest) -> None:
        check_save_mode(self._folder, request, self._stored)
        self._request = request
        self._ignored = request.save_mode == "Ignore" and bool(self._stored.files)

    def _replaced_and_kept(self) -> tuple[list[StoredFile], list[StoredFile]]:
        spell = partial(canonical, schema=self._schema)
        replaces = save_modes.replaces(self._request, self._folder.columns, self.staged_partitions, spell)
        replaced: list[StoredFile] = []
        kept: list[StoredFile] = []
        for file in self._stored.files:
            (replaced if replaces(file.partition) else kept).append(file)
        return replaced, kept

    def staged_files(self) -> Sequence[StoredFile]:
        self._staging.await_files()
        return () if self._ignored else self._staging.files

    def files_after(self) -> Sequence[StoredFile]:
        if self._plan() is None:
            return self._stored.files
        return [*self._replaced_and_kept()[1], *self.staged_files()]

    def _plan(self) -> _Plan | None:
        """None if there is nothing to publish."""
        raise NotImplementedError

    @property
    def added(self) -> Sequence[StoredFile]:
        return () if self._ignored else self._staging.as_published()

    def prepare(self, decision: str) -> None:
        if plan := self._plan():
            self._staging.prepare(decision, *plan)

    def publish(self) -> None:
        if plan := self._plan():
            self._in_run.note(self._request, self._staging.publish(*plan))
            self.arrange_folders(self._request, plan.replaced)

    def arrange_folders(self, request: WriteRequest, replaced: Sequence[StoredFile]) -> None:
        save_modes.arrange_folders(self._staging, request, self._folder.columns, replaced)


class FolderFrameWrite(FolderWrite):
    def __init__(
        self,
        context: Context,
        layout: FileLayout,
        folder: Folder,
        staging: Staging,
        repartition: SparkRepartition | None,
    ) -> None:
        super().__init__(context, folder, staging)
        self._context = context
        self._layout = layout
        self._file_name = repartition.filename if repartition else None
        self._most_files = repartition.number_of_tasks_per_partition if repartition else None

    def stage(self, frame: Frame, request: WriteRequest) -> None:
        self.begin(request)
        self._schema = frame.schema
        if self._ignored:
            self.metrics = {"count": 0, "records_written": 0, "no_data": True}
            return
        engine, layout, location = self._context.engine, self._layout, self._folder.location
        if self._request.save_mode == "Append":
            frame = conform(engine, frame, self._united(frame.schema, self._stored.files))
        columns = self._folder.columns
        folder = location.full_name(self._staging.path)
        written = engine.write(
            frame, layout.format, folder, columns, location.remote_filesystem, self._most_files
        )
        # Appending nothing needs no file, unless it is the first and has to show the columns.
        needed = written.rows or not (self._request.save_mode == "Append" and self._stored.files)
        files = written.files if needed else ()
        per_partition = Counter(file.partition for file in files)
        numbers: Counter[tuple[str | None, ...]] = Counter()
        for file in files:
            numbers[file.partition] += 1
            name = self._name(numbers[file.partition], per_partition[file.partition])
            self._staging.add(file.path, dict(zip(columns, file.partition, strict=True)), name, file.size)
        replaced, kept = self._replaced_and_kept()
        self._in_run.spare(self._request, replaced)
        spell = partial(canonical, schema=self._schema)
        save_modes.check_within_given(
            request, self.staged_partitions, (file.partition for file in kept), spell
        )
        self._schema = self._united(frame.schema, kept)
        if taken := {file.name for file in kept} & {file.name for file in self._staging.files}:
            hint = "remove sparkRepartition.filename, so that each write has names of its own"
            raise SdlError(f"appending would replace {location}/{min(taken)}", hint=hint)
        self.metrics = metrics.of_rows(written.rows) | {"bytes_written": sum(file.size for file in files)}

    def staged_rows(self) -> Frame:
        return self._layout.scan(self._context, self._staging.files, self._schema)

    def rows_after(self) -> Frame:
        files, schema = self.files_after(), self._schema
        if self._ignored:
            schema = self._layout.schema_of(self._context, files, self._stored.commit)
        return self._layout.scan(self._context, files, schema)

    def _united(self, schema: Schema, kept: Sequence[StoredFile]) -> Schema:
        return united_with_stored(self._context, self._layout, schema, kept, self._stored.commit)

    def _name(self, number: int, total: int) -> str:
        if self._file_name is None:
            return remembered.own_file_name(self._staging.id, number - 1, self._layout.format.suffix)
        name = PurePosixPath(self._file_name)
        return name.name if total == 1 else f"{name.stem}.{number}{name.suffix}"

    def _plan(self) -> _Plan | None:
        if self._ignored:
            return None
        replaced, kept = self._replaced_and_kept()
        names = frozenset(file.base_name for file in self._staging.files if self._file_name)
        if kept and self._stored.commit:
            names |= self._stored.commit.own_names
        return _Plan(replaced, to_ddl(self._schema), names, empty=not (kept or self._staging.files))


class FolderTransfer(FolderWrite):
    def __init__(self, context: Context, folder: Folder, staging: Staging) -> None:
        super().__init__(context, folder, staging)
        origins = ArchiveLog(folder).origins(self._stored.files)
        self._arrived_as = {file.name: origins.get(file.name, file.name) for file in self._stored.files}
        """A file that comes again takes the place of the earlier one, even if that was archived since."""
        self._existing = {*self._arrived_as, *self._arrived_as.values()}
        self.metrics = metrics.of_no_files()

    @contextmanager
    def create(self, partition: Partition, name: str, overwrite: bool) -> Iterator[BinaryIO]:
        location, staging = self._folder.location, self._staging
        final = self._folder.name_for(partition, name)
        if not overwrite and self._request.save_mode == "Append" and final in self._existing:
            raise SdlError(f"{location}/{final} exists already, and overwrite is false")
        path = f"{staging.path}/{len(staging.files)}{''.join(PurePosixPath(name).suffixes[-2:])}"
        with staging.create(path, partition, name) as stream:
            yield stream
        if not self._ignored:
            self.metrics = metrics.with_file(self.metrics, staging.files[-1].size)

    def _replaced_and_kept(self) -> tuple[list[StoredFile], list[StoredFile]]:
        replaced, others = super()._replaced_and_kept()
        kept: list[StoredFile] = []
        arrived = {file.name for file in self._staging.files}
        for file in others:
            (replaced if arrived & {file.name, self._arrived_as[file.name]} else kept).append(file)
        return replaced, kept

    def _plan(self) -> _Plan | None:
        # With no files there is nothing to put in the old ones' place.
        if self._ignored or not self._staging.files:
            return None
        replaced, kept = self._replaced_and_kept()
        last = self._stored.commit if kept else None
        self._in_run.spare(self._request, replaced)
        own_names = last.own_names - {file.base_name for file in self._staging.files} if last else frozenset()
        return _Plan(replaced, last.schema if last else None, own_names)

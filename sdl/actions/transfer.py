from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import BinaryIO, ClassVar, cast

from sdl.actions import unpublished
from sdl.actions.base import RUN_ID_COLUMN, Action, Feeds, partitions_in
from sdl.actions.checks import Checks
from sdl.actions.scope import Scope
from sdl.actions.subfeed import Forecast, SubFeed
from sdl.config.model import Ref
from sdl.config.regex import Regex
from sdl.context import Context
from sdl.dataobjects.base import FileSource, FileTarget, FileWrite, Selection, SourceFile, Writable
from sdl.errors import SdlError
from sdl.storage.folder import StoredFile
from sdl.storage.partitions import Partition, folder_path, restrict


class NamePattern(Regex):
    def extract(self, name: str) -> str:
        match = self.pattern.search(name)
        return (match and match[min(1, self.pattern.groups)]) or name


class FileTransferAction(Action, frozen=True, kw_only=True):
    """Copies files byte for byte."""

    copies_files: ClassVar[bool] = True

    input_id: Ref[FileSource]
    """The object whose files are copied."""
    output_id: Ref[FileTarget]
    """The object that receives them."""
    overwrite: bool = True
    """If false, appending a file whose name exists is an error."""
    filename_extractor_regex: NamePattern | None = None
    """The target's name is group 1, or else the whole, of the first match in the source's name."""
    break_file_ref_lineage: bool = False
    """Copies all files of the input, not just those that this run wrote."""
    delete_data_after_read: bool = False
    """Deletes the files that were copied, once the output is published."""

    @property
    def deletes_after_read(self) -> bool:
        return self.delete_data_after_read

    @property
    def inputs(self) -> Sequence[Ref[FileSource]]:
        return [self.input_id]

    @property
    def outputs(self) -> Sequence[Ref[FileTarget]]:
        return [self.output_id]

    @property
    def breaks_lineage(self) -> bool:
        return self.break_file_ref_lineage

    def linked_problems(self) -> Iterator[SdlError]:
        yield from super().linked_problems()
        source, target = self.input_id.target, self.output_id.target
        known = {RUN_ID_COLUMN, *(column.lower() for column in source.partition_columns)}
        for column in target.partition_columns:
            if column.lower() not in known:
                message = f'{target.label} is partitioned by "{column}", but {source.label} is not'
                yield SdlError(message, self.output_id.id.span, "a CopyAction can partition rows")

    def _selection(self, scope: Scope, feeds: Feeds) -> Selection:
        feed = feeds[self.input_id.id]
        # Replacing the target by just the appended files would lose the earlier ones.
        whole = scope.has_chosen or self.breaks_lineage or self.save_mode(self.output_id.target) != "Append"
        partitions = (
            restrict(scope.partitions, scope.main.partition_columns) if scope.has_chosen else feed.partitions
        )
        if feed.write:
            return Selection(partitions, unpublished.files(feed.write, partitions, only_new=not whole))
        if scope.has_chosen:
            return Selection(partitions, cast(Sequence[StoredFile] | None, scope.choice.files))
        return Selection(partitions, None if whole else feed.added)

    def _targets(self, context: Context, selection: Selection) -> list[tuple[SourceFile, Partition, str]]:
        """Each file with its partition and name in the output."""
        source, target = self.input_id.target, self.output_id.target
        with source.blamed():
            files = source.list_files(context, selection)
        found: dict[str, tuple[SourceFile, Partition, str]] = {}
        for file in files:
            name = self._arrival_name(context, file)
            (partition,) = partitions_in(context, target, (file.partition,)) or ({},)
            place = folder_path(partition) + name if target.keeps_files else str(len(found))
            other = found.setdefault(place, (file, partition, name))[0]
            if other is not file:
                first, second = (folder_path(f.partition) + f.base_name for f in (other, file))
                hint = "partition the output as the input is, or adjust filenameExtractorRegex"
                raise SdlError(
                    f'{first} and {second} would both be copied to "{name}"', self.origin.span, hint
                )
        return list(found.values())

    def _target_name(self, file: SourceFile) -> str:
        target, extractor = self.output_id.target, self.filename_extractor_regex
        return target.file_name_for(extractor.extract(file.base_name) if extractor else file.base_name)

    def _arrival_name(self, context: Context, file: SourceFile) -> str:
        """Raises if the file does not fit the output."""
        source, name = self.input_id.target, self._target_name(file)
        with source.blamed():
            return source.arrival_name(context, file, name, self.output_id.target)

    def _copy(self, context: Context, file: SourceFile, destination: BinaryIO) -> None:
        with self.input_id.target.blamed():
            self.input_id.target.copy_file(context, file, destination)

    def _as_copied(self, context: Context, samples: Sequence[StoredFile]) -> Sequence[StoredFile]:
        return samples

    def init(self, context: Context, feeds: Feeds) -> Feeds:
        source, target = self.input_id.target, self.output_id.target
        feed, scope = feeds[source.id], Scope(self, context, feeds)
        context, request, selection = scope.context, scope.request(target), self._selection(scope, feeds)
        with target.blamed():
            target.check_transfer(context, request)
        if feed.is_start and not self.execution_mode:
            self._targets(context, selection)

        @cache
        def samples() -> Sequence[StoredFile]:
            if feed.forecast:
                return self._as_copied(context, feed.forecast.samples())
            with source.blamed():
                files = source.sample_files(context, selection)
            for file in files[:1]:  # An error page would otherwise show as missing columns.
                self._arrival_name(context, file)
            return self._as_copied(context, files)

        forecast = Forecast(
            cache(lambda: target.schema_after_transfer(context, samples, request)), samples=samples
        )
        checks = Checks(self, context)
        if feed.is_start:
            checks.on_files_read(source, selection)
        if target.has_checks and (schema := forecast.schema()):
            no_rows = context.engine.empty(schema)
            checks.on_write(target, request, no_rows, None, lambda: no_rows)
        appended = request.save_mode == "Append"
        return scope.passed_on(
            {target.id: SubFeed(partitions=request.partitions, appended=appended, forecast=forecast)}
        )

    def open_output(self, context: Context, output: Writable) -> AbstractContextManager[FileWrite]:
        return self.output_id.target.open_transfer(context)

    def run(self, context: Context, feeds: Feeds) -> Feeds:
        source, target = self.input_id.target, self.output_id.target
        write = cast(FileWrite, self.open_writes(context)[target.id])
        with target.blamed():
            scope = Scope(self, context, feeds, {target.id: write})
            request, selection = scope.request(target), self._selection(scope, feeds)
            copies = self._targets(context, selection)
            checks = Checks(self, context)
            files = cast(Sequence[StoredFile], [file for file, _, _ in copies])
            checks.on_files_read(source, selection._replace(files=files))
            write.begin(request)
            source.expect_copies(context, files)
            for file, partition, name in copies:
                with write.create(partition, name, self.overwrite) as stream:
                    self._copy(context, file, stream)
            write.metrics |= checks.on_files_written(target, request, write)
            checks.enforce({target.id: SubFeed(metrics=write.metrics)})
        copied = () if scope.rebuild or write.metrics.get("no_data") else (p for _, p, _ in copies)
        partitions = request.partitions or restrict(copied, target.partition_columns)
        feed = SubFeed(partitions=partitions, appended=request.save_mode == "Append", metrics=write.metrics)
        return scope.hand_over({target.id: feed}, files if self.deletes_after_read else ())

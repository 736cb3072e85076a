"""A web service: as a source of files or of JSON records, and as a target for files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, ClassVar, NamedTuple, cast

from sdl.context import Context
from sdl.dataobjects.base import (
    FileSource,
    FileTarget,
    FileWrite,
    Reading,
    Samples,
    SaveMode,
    Selection,
    SourceFile,
    WriteRequest,
)
from sdl.dataobjects.increments import Increment, IncrementalSource, Partitioned, PartitionListing
from sdl.dataobjects.web import content
from sdl.dataobjects.web.pages import open_pages, require_format
from sdl.dataobjects.web.partitions import Request, with_parameter
from sdl.dataobjects.web.records import Records
from sdl.dataobjects.web.settings import WebService
from sdl.dataobjects.web.uploads import Uploads
from sdl.engines.base import NO_COLUMNS
from sdl.engines.formats.file_names import compression_of
from sdl.errors import SdlError
from sdl.logs import log
from sdl.sql import types
from sdl.sql.schemas import without
from sdl.sql.types import Field, Schema
from sdl.storage.folder import StoredFile, local_file
from sdl.storage.partitions import Partition, Partitions

if TYPE_CHECKING:
    from sdl.dataobjects.web.cursor import Cursor


class _NotFetched(NamedTuple):
    base_name: str
    partition: Partition


class WebserviceFileDataObject(
    WebService, FileSource, FileTarget, IncrementalSource, Partitioned, frozen=True, kw_only=True
):
    """A URL. A file action takes its responses as files, or sends files to it. With `recordsPath`, any action
    can read its JSON as rows."""

    keeps_files: ClassVar[bool] = False
    misuse_hint: ClassVar[str | None] = (
        "write the rows to a file object, whose files a FileTransferAction sends"
    )

    @property
    def uri(self) -> str | None:
        try:
            return str(self.url.local_file()) if self.url.is_file else None
        except SdlError:  # Prepare reports a missing file.
            return None

    def _requests(self, partitions: Partitions = ()) -> list[Request]:
        """For everything, as opposed to an increment."""
        requests, cursor = self.requests.select(partitions), self.incremental_cursor
        if cursor is None or cursor.initial_value is None:
            return requests
        return [
            r._replace(url=with_parameter(r.url, cursor.parameter, cursor.initial_value)) for r in requests
        ]

    def prepare_read(self, context: Context) -> None:
        if self.url.is_file:
            note = f" ({self.metadata.description})" if self.metadata.description else ""
            place = self.url.text if self.partition_defs else self.url.local_file()
            log.info("%s: offline, reads the local file %s%s", self.label, place, note)
            return
        from sdl.dataobjects.web import probe

        url = self._requests()[0].url if self.requests.are_known else self.url.text
        (probe.probe_login if self.partition_defs else probe.probe_source)(context, self, url)

    @property
    def knows_partitions(self) -> bool:
        return self.requests.are_known

    def list_partitions(self, context: Context) -> PartitionListing:
        return PartitionListing([request.partition for request in self.requests.select()], (), NO_COLUMNS)

    def _download(self, context: Context, selection: Selection) -> Iterator[StoredFile]:
        with open_pages(context, self) as pages:
            for url, partition in self._requests(selection.partitions):
                name = self.requests.file_name(partition)
                for number, page in enumerate(pages.walk(url)):
                    numbered = _before_ending(name, f"-{number}") if self.is_paged else name
                    yield local_file(page.path, numbered, partition)

    def list_files(self, context: Context, selection: Selection) -> Sequence[SourceFile]:
        """Exec downloads them, since only that tells how many pages there are, and what they hold."""
        if context.phase == "Exec":
            return list(self._download(context, selection))
        partitions = (request.partition for request in self.requests.select(selection.partitions))
        return [_NotFetched(self.requests.file_name(partition), partition) for partition in partitions]

    def sample_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        """The first response, which exec then takes: the server is asked once."""
        with open_pages(context, self) as pages:
            url, partition = self._requests(selection.partitions)[0]
            name = self.requests.file_name(partition)
            return [local_file(page.path, name, partition) for page in islice(pages.walk(url), 1)]

    def copy_file(self, context: Context, file: SourceFile, destination: BinaryIO) -> None:
        cast(StoredFile, file).copy_to(destination, context.stop_if_cancelled)

    def arrival_name(self, context: Context, file: SourceFile, name: str, target: FileTarget) -> str:
        if without(_strings(self.partition_columns), target.partition_columns).fields:
            name = _before_ending(name, self.requests.distinguishing_mark(file.partition))
        if not isinstance(file, StoredFile):
            return name
        plain = name.rpartition(".")[0] if compression_of(name) else name
        expected = target.expected_format(plain)
        require_format(context, self, Path(file.path), expected)
        try:
            target.check_header(context, file)
        except SdlError as error:  # To the bytes alone, an error in plain text looks like CSV.
            error.span = self.url.text.span
            advice = error.hint or f"correct the schema of {target.label}"
            error.hint = f"the service may have sent an error; otherwise, {advice}"
            raise
        fitting = plain + Path(file.path).suffix if compression_of(file.path) else plain
        is_read_back = expected in content.TEXT_FORMATS and target.file_name_for(fitting) == fitting
        return fitting if is_read_back else name

    def frame_problem(self) -> str | None:
        return None if self.records_path else "it has no recordsPath"

    def assumed_schema(self) -> Schema | None:
        if self.schema is None:
            return None
        columns, added = self.schema.columns, _strings(self.partition_columns)
        return Schema((*without(columns, added.names), *(columns.find(f.name) or f for f in added)))

    def _cursor(self, context: Context, state: str | None) -> Cursor:
        from sdl.dataobjects.web.cursor import Cursor

        assert self.incremental_cursor
        return Cursor(context, self, self.incremental_cursor, state)

    def read(self, context: Context, selection: Selection) -> Reading | None:
        records = Records(context, self)
        if context.phase != "Exec":
            schema = self._sampled_schema(context, records, selection)
            return Reading(context.engine.empty(schema)) if schema else None
        if selection.files is None:
            files = records.fetch(self._requests(selection.partitions))
        else:
            files = records.within(selection.files)
        schema = records.schema_of(files)
        return Reading(records.scan(files, schema)) if schema else None

    def _sampled_schema(self, context: Context, records: Records, selection: Selection) -> Schema | None:
        requests = [] if self.schema else self.requests.select(selection.partitions)
        if self.incremental_cursor is None:
            return records.schema_of(records.fetch(requests, most_pages=1))
        cursor = self._cursor(context, context.memo.get((IncrementalSource, self.id)))
        return cursor.schema_of(records.fetch(map(cursor.asking, requests), most_pages=1))

    def incremental_problem(self) -> str | None:
        return None if self.incremental_cursor else "it has no incrementalCursor"

    def expect_state(self, context: Context, state: str) -> None:
        context.memo[IncrementalSource, self.id] = state

    def read_since(self, context: Context, state: str | None, partitions: Partitions) -> Increment:
        return self._cursor(context, state).increment(self.requests.select(partitions))

    @property
    def default_save_mode(self) -> SaveMode:
        return "Append"

    def prepare_write(self, context: Context) -> None:
        if self.url.is_file:
            raise SdlError("a file: URL cannot be written", self.url.text.span, "use a RawFileDataObject")
        from sdl.dataobjects.web import probe

        probe.probe_target(context, self)

    def schema_after_transfer(
        self, context: Context, samples: Samples, request: WriteRequest
    ) -> Schema | None:
        return self.assumed_schema()

    @contextmanager
    def open_transfer(self, context: Context) -> Iterator[FileWrite]:
        yield Uploads(context, self)


def _strings(columns: Sequence[str]) -> Schema:
    return Schema(tuple(Field(column, types.STRING) for column in columns))


def _before_ending(name: str, addition: str) -> str:
    return re.sub(r"\.|$", lambda dot: addition + dot[0], name, count=1)

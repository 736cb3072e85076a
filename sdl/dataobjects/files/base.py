"""The base of the file objects: beside their rows, their files can be copied as they are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import BinaryIO, ClassVar, cast

from sdl.context import Context
from sdl.dataobjects.base import (
    FileTarget,
    FileWrite,
    Samples,
    Selection,
    SourceFile,
    WriteRequest,
)
from sdl.dataobjects.files import copies, writing
from sdl.dataobjects.files.rows import FolderOfRows
from sdl.dataobjects.increments import (
    FolderSource,
)
from sdl.errors import SdlError
from sdl.sql.schemas import unite
from sdl.sql.types import Schema
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.staging import staging


class FileDataObject(FolderOfRows, FolderSource, FileTarget, frozen=True, kw_only=True):
    default_pattern: ClassVar[str]

    @property
    def file_pattern(self) -> str:
        """The names that file actions copy."""
        return self.default_pattern

    def folder_in(self, context: Context) -> Folder:
        return self.folder

    def _matches(self, name: str) -> bool:
        return fnmatchcase(name.lower(), self.file_pattern.lower())

    def list_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        files = self._list(context, selection).files
        return [file for file in files if self._matches(file.base_name) or file.path == file.location.path]

    def sample_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        return self.list_files(context, selection)

    def expect_copies(self, context: Context, files: Sequence[StoredFile]) -> None:
        copies.expect(context, files)

    def copy_file(self, context: Context, file: SourceFile, destination: BinaryIO) -> None:
        copies.copy(context, cast(StoredFile, file), destination)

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
            yield writing.FolderTransfer(context, self.folder, stage)

"""Files on an SFTP server."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import BinaryIO, ClassVar, Literal, cast

from sdl.config.model import Ref, Text
from sdl.connections.sftp import SFtpFileRefConnection
from sdl.context import Context
from sdl.dataobjects.base import FileTarget, FileWrite, Samples, SaveMode, Selection, SourceFile, WriteRequest
from sdl.dataobjects.expected_partitions import PartitionCondition, require_partitions
from sdl.dataobjects.files.writing import check_save_mode
from sdl.dataobjects.increments import FolderSource, Partitioned, PartitionListing
from sdl.dataobjects.locks import writer_lock
from sdl.dataobjects.samples import Fetched, few
from sdl.dataobjects.sftp.folder import RemoteFolder, server_path
from sdl.dataobjects.sftp.uploads import Uploads
from sdl.errors import SdlError, TransientError, did_you_mean
from sdl.sql.types import Schema
from sdl.storage.folder import StoredFile, is_unchanged, last_modified
from sdl.storage.layouts import Layout
from sdl.storage.location import Location
from sdl.storage.partitions import restrict


class SFtpFileRefDataObject(FolderSource, FileTarget, Partitioned, frozen=True, kw_only=True):
    """A folder on an SFTP server, as the input or output of a file action."""

    misuse_hint: ClassVar[str | None] = "a FileTransferAction copies its files to or from a file object"

    path: Text
    """The folder; for reading, also one file or a glob pattern. A relative path starts in the login's
    folder."""
    connection_id: Ref[SFtpFileRefConnection]
    """The server."""
    partitions: tuple[Text, ...] = ()
    """The columns whose values `partitionLayout` holds."""
    partition_layout: Layout | None = None
    """Text with `%column%` or `%column:regex%` for each partition column; the file's name follows."""
    save_mode: Literal[
        "Overwrite", "Append", "Error", "Ignore", "OverwriteOptimized", "OverwritePreserveDirectories"
    ] = "Overwrite"
    """What a write does to the files on the server. No mode removes a folder."""
    expected_partitions_condition: PartitionCondition | None = None
    """Over the map `elements`: whether that partition must exist when it is asked for."""

    def problems(self) -> Iterator[SdlError]:
        if not self.path.strip():
            yield SdlError('"path" is empty', self.path.span, "the login's folder is .")
        elif "://" in self.path:
            yield SdlError("the connection names the server, so path is just a folder", self.path.span)
        if layout := self.partition_layout:
            layout.require_columns(self.partitions)
            layout.require_closed_end()
        elif self.partitions:
            standard = "".join(f"{column}=%{column}%/" for column in self.partitions)
            hint = f'add one such as partitionLayout = "{standard}"'
            yield SdlError("partitions need a partitionLayout", self.span_of("partitions"), hint)

    @property
    def partition_columns(self) -> Sequence[str]:
        return self.partitions

    @property
    def default_save_mode(self) -> SaveMode:
        return self.save_mode

    @property
    def _path(self) -> str:
        return server_path(self.path)

    @property
    def uri(self) -> str:
        server = self.connection_id.target
        return server.uri_of(self._path, server.login.user)

    @property
    def location(self) -> Location:
        raise NotImplementedError("it is reached through a run's connection; use folder_in")

    def folder_in(self, context: Context) -> RemoteFolder:
        filesystem = self.connection_id.target.filesystem(context)
        return RemoteFolder(filesystem, self._path, self.partitions, self.partition_layout)

    def prepare_read(self, context: Context) -> None:
        folder = self.folder_in(context)
        filesystem = folder.filesystem
        if folder.is_pattern and self.partitions:
            raise SdlError("a pattern cannot have partitions", self.path.span, "put * into partitionLayout")
        if missing := filesystem.missing_folders(folder.base):
            parent, name = posixpath.split(missing[0])
            siblings = map(posixpath.basename, filesystem.ls(parent, detail=False))
            hint = (
                did_you_mean(name, siblings)
                or "correct the path; a relative one starts in the login's folder"
            )
            raise SdlError(f"{filesystem.unstrip_protocol(missing[0])} does not exist", self.path.span, hint)

    def prepare_write(self, context: Context) -> None:
        folder = self.folder_in(context)
        if self.partition_layout and self.partition_layout.has_wildcard:
            raise SdlError("a layout with * cannot be written", self.partition_layout.text.span)
        if folder.is_pattern:
            raise SdlError(f"{folder.location} is a pattern, which cannot be written", self.path.span)
        missing = folder.filesystem.missing_folders(self._path)
        existing = posixpath.dirname(missing[0]) if missing else self._path
        if folder.filesystem.isfile(existing):
            message = f"{folder.filesystem.unstrip_protocol(existing)} is a file"
            raise SdlError(message, self.path.span, "path names a folder")

    def last_change(self, context: Context) -> datetime | None:
        return last_modified(self.folder_in(context).list().files)

    def list_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        if selection.files is not None:
            return selection.files
        folder = self.folder_in(context)
        listing = folder.list(selection.partitions)
        wanted = restrict(selection.partitions, self.partitions)
        require_partitions(context, folder, wanted, listing.partitions, self.expected_partitions_condition)
        return listing.files

    def list_partitions(self, context: Context) -> PartitionListing:
        files, partitions, _ = self.folder_in(context).list()
        return PartitionListing(partitions, files, Schema(()))

    def sample_files(self, context: Context, selection: Selection) -> Sequence[StoredFile]:
        return [
            Fetched(context, self.label).sample(file.mark, file, partial(self.copy_file, context, file))
            for file in few(self.list_files(context, selection))
        ]

    def copy_file(self, context: Context, file: SourceFile, destination: BinaryIO) -> None:
        stored, folder = cast(StoredFile, file), self.folder_in(context)
        if Fetched(context, self.label).copy(stored.mark, destination):
            return
        size = 0
        for piece in folder.filesystem.pieces(stored.path, stored.size):
            destination.write(piece)
            size += len(piece)
        if size != stored.size or not is_unchanged(stored._replace(location=folder.location)):
            message = f"{folder.location.full_name(stored.path)} changed while it was read"
            raise TransientError(message, self.path.span, "its sender may still be uploading it")

    def file_name_for(self, name: str) -> str:
        if name.startswith((".", "_")) or "/" in name:
            raise SdlError(f'a file named "{name}" would not be read back')
        return name

    def check_transfer(self, context: Context, request: WriteRequest) -> None:
        if request.save_mode == "Error":
            folder = self.folder_in(context)
            check_save_mode(folder, request, folder.list())

    def schema_after_transfer(self, context: Context, samples: Samples, request: WriteRequest) -> None:
        return None

    @contextmanager
    def open_transfer(self, context: Context) -> Iterator[FileWrite]:
        with writer_lock(context, self.uri, self.label) as holders:
            uploads = Uploads(context, self.folder_in(context), holders)
            try:
                yield uploads
            finally:
                uploads.clear_up()

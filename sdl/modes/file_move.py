"""Increments by taking the files away that have been loaded."""

from __future__ import annotations

import posixpath
import threading
import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import ClassVar, cast

from sdl.config.model import Text
from sdl.context import Context
from sdl.dataobjects.base import Selection
from sdl.dataobjects.files.base import FileDataObject
from sdl.dataobjects.increments import FolderSource
from sdl.errors import SdlError
from sdl.modes.base import Choice, ExecutionMode, NoData, Task, Wiring
from sdl.modes.state import StateStore
from sdl.storage.folder import Folder, StoredFile, is_unchanged, remove_if_unchanged, take_away
from sdl.storage.location import Location, canonical, join_uri
from sdl.storage.partitions import folder_path


class FileIncrementalMoveMode(ExecutionMode, frozen=True, kw_only=True):
    """Takes all files of the main input, and deletes or archives them once the outputs are published."""

    incremental: ClassVar[bool] = True
    consumes: ClassVar[bool] = True

    archive_path: Text | None = None
    """The folder that receives the files, in their partition folders. A relative one lies in the input's."""
    archive_inside_partition: bool = False
    """Puts `archivePath`, which must be relative, inside each partition folder."""

    @property
    def _is_relative(self) -> bool:
        return self.archive_path is not None and join_uri("x", self.archive_path).startswith("x/")

    def problems(self) -> Iterator[SdlError]:
        if self.archive_inside_partition and not self._is_relative:
            span = self.span_of("archive_inside_partition")
            yield SdlError("archiveInsidePartition needs a relative archivePath", span)

    def wiring_problems(self, wiring: Wiring) -> Iterator[SdlError]:
        if not isinstance(wiring.input, FolderSource):
            hint = "use a DataObjectStateIncrementalMode, or name another mainInputId"
            yield SdlError(f"{wiring.input.label} is no folder of files", self.origin.span, hint)
        if wiring.deletes_after_read:
            message = "the mode removes the files that were read, and so would deleteDataAfterRead"
            yield SdlError(message, self.origin.span, "remove deleteDataAfterRead")

    def prepare(self, context: Context, wiring: Wiring, store: StateStore) -> None:
        if self.archive_path is None:
            return
        folder, span = cast(FolderSource, wiring.input).folder_in(context), self.archive_path.span
        archive = self._archive(folder, folder.base)
        if archive.filesystem != folder.location.filesystem:
            raise SdlError("the archive must be on the file system of the input", span)
        if problem := archive.write_problem():
            raise SdlError(problem, span)
        if _would_be_read(folder, archive):
            hint = "choose a folder outside the input, or one whose name starts with _"
            raise SdlError(f"the files in the archive {archive} would be read again", span, hint)

    def _archive(self, folder: Folder, root: str) -> Location:
        assert self.archive_path is not None
        return folder.location.at(join_uri(folder.location.full_name(root), self.archive_path))

    def clean_up(self, context: Context, wiring: Wiring, store: StateStore) -> None:
        source = cast(FolderSource, wiring.input)
        if loaded := set(store.load(list[str]) or ()):
            with source.blamed():
                files = [file for file in source.folder_in(context).list().files if file.mark in loaded]
            self._clear(context, source, store, files)

    def choose(self, task: Task) -> Choice:
        self.clean_up(task.context, task.wiring, task.store)
        source = cast(FolderSource, task.wiring.input)
        with source.blamed():
            list_files = (
                source.list_files if task.wiring.copies_files else cast(FileDataObject, source).data_files
            )
            files = cast(Sequence[StoredFile], list_files(task.context, Selection(task.given)))
        if not files:
            raise NoData(f"{source.label} has no files")
        return Choice(
            partitions=task.given,
            files=files,
            partial=True,
            state=[file.mark for file in files],
            finish=lambda: self._clear(task.context, source, task.store, files),
        )

    def _clear(
        self, context: Context, source: FolderSource, store: StateStore, files: Sequence[StoredFile]
    ) -> None:
        with source.blamed():
            folder = source.folder_in(context)
            root = folder.base

            def archive(file: StoredFile) -> None:
                if is_unchanged(file):
                    target = self._folder_for(folder, root, file)
                    with names_in_use.setdefault((target, file.base_name), threading.Lock()):
                        _move(file, target)

            names_in_use: dict[tuple[str, str], threading.Lock] = {}
            take_away(files, remove_if_unchanged if self.archive_path is None else archive)
        store.save([])

    def _folder_for(self, folder: Folder, root: str, file: StoredFile) -> str:
        if self.archive_inside_partition:
            return self._archive(folder, posixpath.dirname(file.path)).path
        return posixpath.join(self._archive(folder, root).path, folder_path(file.partition))


def _would_be_read(folder: Folder, archive: Location) -> bool:
    root, inner = (canonical(folder.location.full_name(path)) for path in (folder.base, archive.path))
    if not inner.startswith(root):
        return False
    names = inner.removeprefix(root).split("/")[:-1]
    if folder.is_pattern and names:
        return fnmatchcase(names[0], folder.location.path.removeprefix(f"{folder.base}/").split("/")[0])
    return not names or folder.enters(names[0])


def _move(file: StoredFile, folder: str) -> None:
    filesystem = file.location.filesystem
    filesystem.makedirs(folder, exist_ok=True)
    path = plain = posixpath.join(folder, file.base_name)
    while filesystem.exists(path):
        path = f"{plain}.{time.time_ns() // 1_000_000}"
    filesystem.mv(file.path, path)

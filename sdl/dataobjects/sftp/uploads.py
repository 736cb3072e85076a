"""A write to an SFTP server: files go up under hidden names, and are renamed once all are whole."""

from __future__ import annotations

import os
import posixpath
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

from sdl.context import Context
from sdl.dataobjects import metrics, save_modes
from sdl.dataobjects.base import WriteRequest
from sdl.dataobjects.files.writing import check_save_mode
from sdl.dataobjects.sftp.folder import DRAFT_PREFIX, RemoteFolder
from sdl.errors import SdlError
from sdl.logs import log
from sdl.storage.folder import Listing, StoredFile, remove_if_unchanged
from sdl.storage.partitions import Partition

_ABANDONED_AFTER_SECONDS = 7 * 86_400


class Uploads:
    request: WriteRequest
    is_first = False
    """An empty folder proves nothing, since the other side takes files away."""

    def __init__(self, context: Context, folder: RemoteFolder, lock_id: str) -> None:
        """Drafts are named after the lock that is held, so that those of a dead holder are known."""
        self.id = os.urandom(6).hex()
        self.metrics = metrics.of_no_files()
        self._context = context
        self._folder = folder
        self._root = folder.location.path
        # Once the first name has changed, or a draft is to go, stopping would do more harm than finishing.
        self._filesystem = folder.filesystem.past_cancelling()
        self._prefix = f"{DRAFT_PREFIX}{lock_id}-"
        self._in_run = save_modes.WrittenInRun(context)
        self._drafts: set[str] = set()
        self._draft_folders: dict[str, str] = {}
        self._new_folders: list[str] = []
        self._staged: list[StoredFile] = []

    def follows(self, write_id: str) -> bool:
        return False

    def begin(self, request: WriteRequest) -> None:
        self.request = request
        try:
            stored = self._folder.list()
        except PermissionError:
            if request.save_mode != "Append":
                raise
            stored = Listing([], [], None)  # A drop box takes files, but does not show them.
        check_save_mode(self._folder, request, stored)
        self._stored = {file.name: file for file in stored.files}
        self._is_ignored = request.save_mode == "Ignore" and bool(stored.files)

    @contextmanager
    def create(self, partition: Partition, name: str, overwrite: bool) -> Iterator[BinaryIO]:
        if self._is_ignored:
            with open(os.devnull, "wb") as nowhere:
                yield nowhere
            return
        final = self._folder.name_for(partition, name)
        path, location = posixpath.join(self._root, final), self._folder.location
        if not overwrite and self.request.save_mode == "Append" and self._folder.filesystem.exists(path):
            raise SdlError(f"{location.full_name(path)} exists already, and overwrite is false")
        draft_name = f"{self._prefix}{self.id}-{len(self._drafts)}.part"
        draft = posixpath.join(self._draft_folder(posixpath.dirname(path)), draft_name)
        self._drafts.add(draft)
        with self._folder.filesystem.upload(draft) as stream:
            yield stream
        file = self._folder.stored_file(self._folder.filesystem.info(draft), final, partition)
        self._staged.append(file)
        self.metrics = metrics.with_file(self.metrics, file.size)

    def _draft_folder(self, folder: str) -> str:
        """The nearest that exists, since a partition's folder would pass for a delivery."""
        if not self._draft_folders:
            self._new_folders = self._folder.filesystem.missing_folders(self._root)
            self._folder.filesystem.makedirs(self._root)
        if folder not in self._draft_folders:
            missing = self._folder.filesystem.missing_folders(folder)
            self._draft_folders[folder] = posixpath.dirname(missing[0]) if missing else folder
        return self._draft_folders[folder]

    @property
    def staged_partitions(self) -> Sequence[Partition]:
        return [file.partition for file in self._staged]

    @property
    def added(self) -> Sequence[StoredFile]:
        return [file._replace(path=posixpath.join(self._root, file.name)) for file in self._staged]

    def staged_files(self) -> Sequence[StoredFile]:
        return self._staged

    def files_after(self) -> Sequence[StoredFile]:
        gone = {file.name for file in self._replaced()}
        return [*(file for name, file in self._stored.items() if name not in gone), *self._staged]

    def _replaced(self) -> list[StoredFile]:
        """With no files there is nothing to put in the old ones' place."""
        names = {file.name for file in self._staged}
        replaces = save_modes.replaces(self.request, self._folder.columns, self.staged_partitions)
        return [f for f in self._stored.values() if names and (f.name in names or replaces(f.partition))]

    def publish(self) -> None:
        replaced, added = self._replaced(), self.added
        self._in_run.spare(self.request, self._with_full_paths(replaced))
        for folder in {posixpath.dirname(file.path) for file in added}:
            self._filesystem.makedirs(folder)
        for draft, file in zip(self._staged, added, strict=True):
            self._filesystem.replace(draft.path, file.path, f"{draft.path}.old")
            self._drafts.remove(draft.path)
        self._in_run.note(self.request, self._with_full_paths(added))
        names = {file.name for file in added}
        location = self._folder.location._replace(filesystem=self._filesystem)
        for file in (file for file in replaced if file.name not in names):
            remove_if_unchanged(file._replace(location=location))
        for partition in self.request.partitions if added else ():
            if len(partition) == len(self._folder.columns):
                self._filesystem.makedirs(posixpath.join(self._root, self._folder.folder_for(partition)))
        self._new_folders = []
        self._remove_dead_drafts()

    def _with_full_paths(self, files: Sequence[StoredFile]) -> list[StoredFile]:
        """Another server, or this machine, may have the same paths."""
        return [file._replace(path=self._filesystem.full_uri(file.path)) for file in files]

    def _remove_dead_drafts(self) -> None:
        for path, changed in self._folder.drafts.items():
            is_old = time.time() - changed > _ABANDONED_AFTER_SECONDS
            if is_old or posixpath.basename(path).startswith(self._prefix):
                with suppress(OSError):
                    self._filesystem.rm_file(path)

    def clear_up(self) -> None:
        """Without a `publish`, the server is left as it was."""
        try:
            for draft in self._drafts:
                with suppress(FileNotFoundError):
                    self._filesystem.rm_file(draft)
            for folder in reversed(self._new_folders):
                with suppress(OSError):
                    self._filesystem.rmdir(folder)
        except (OSError, SdlError) as error:
            message = "An unfinished upload stays in %s until the next write: %s"
            log.warning(message, self._folder.location, getattr(error, "message", error))

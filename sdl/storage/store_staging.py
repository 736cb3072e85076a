"""A write to a folder on a store, where folders are only the beginnings of names."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from sdl.engines.scratch import Scratch
from sdl.engines.transfers import REQUESTS_AT_ONCE, Pool, in_parallel, upload
from sdl.errors import SdlError
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.lease import Lease
from sdl.storage.partitions import Partition
from sdl.storage.staging import SPARK_LITTER, Staging, parents_of
from sdl.storage.store_commits import StoreCommitLog


class StoreStaging(Staging):
    log: StoreCommitLog

    def __init__(self, folder: Folder, lease: Lease, cancelled: threading.Event) -> None:
        super().__init__(folder, lease)
        self.log = StoreCommitLog(folder.location, lease)
        self._cancelled = cancelled
        self._is_closing = False
        self._scratch = Scratch()
        self._pool = Pool()
        self._uploads: deque[Future[None]] = deque()

    @cached_property
    def _spool(self) -> Path:
        return self._scratch.new_folder()

    def _described(self, path: str, size: int | None) -> dict[str, object]:
        self.log.sizes[path] = self._filesystem.size(path) if size is None else size
        return {"name": path, "size": self.log.sizes[path], "mtime": self._filesystem.clock()}

    @contextmanager
    def create(self, path: str, partition: Partition, base_name: str) -> Iterator[BinaryIO]:
        local = self._spool / str(len(self.files))
        with local.open("wb") as stream:
            yield stream
        self.add(path, partition, base_name, local.stat().st_size)
        self._uploads.append(self._pool.submit(upload, self._filesystem, str(local), path, self._stop))
        if len(self._uploads) > REQUESTS_AT_ONCE:
            self._uploads.popleft().result()

    def _stop(self) -> None:
        if self._is_closing or self._cancelled.is_set():
            raise SdlError("interrupted")

    def await_files(self) -> None:
        while self._uploads:
            self._uploads.popleft().result()

    def place(self, moves: Mapping[str, str]) -> None:
        self.lock.confirm()
        self.log.copy(moves)

    def create_partitions(self, partitions: Iterable[Partition]) -> None:
        folders = {self._folder.folder_for(partition) for partition in partitions} - {""}
        empty = folders - parents_of(file.name for file in self.files)
        in_parallel(self._filesystem.keep_folder, (f"{self._root}/{name}" for name in empty))

    def keep_folders_of(self, files: Iterable[StoredFile]) -> None:
        self.create_partitions(file.partition for file in files)

    def _remove_litter(self, folders: Iterable[str]) -> None:
        listings = in_parallel(self._filesystem.entries, (f"{self._root}/{folder}" for folder in folders))
        names = (entry["name"] for entries in listings for entry in entries)
        self._filesystem.delete_all(filter(SPARK_LITTER.search, names))

    def _prune(self, names: Iterable[str]) -> None:
        self._filesystem.release_folders([f"{self._root}/{parent}" for parent in parents_of(names)])

    def clear_leftovers(self, is_leftover: Callable[[str], bool]) -> None:
        store, folder = self._filesystem, self.log.folder
        names = (entry["name"] for entry in store.files_below(folder))
        if dead := [name for name in names if is_leftover(name.removeprefix(f"{folder}/").partition("/")[0])]:
            self.lock.confirm()  # Or they might be those of the next writer.
            store.delete_all(dead)
        store.abort_uploads(f"{folder}/stage-")

    def begin(self) -> None:
        """There is no folder to make."""

    def discard(self) -> None:
        with suppress(SdlError):  # The next writer clears what stays.
            if not self.log.may_be_pending:
                staged = [entry["name"] for entry in self._filesystem.files_below(self.path)]
                self._filesystem.delete_all(staged)
                if not self.published:
                    self.log.remove_if_unused()

    def close(self) -> None:
        self._is_closing = True
        self._pool.shutdown(cancel_futures=True)
        self._scratch.clear()

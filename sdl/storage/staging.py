"""A write to a folder: files are staged out of readers' sight, then published together."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import BinaryIO, cast

from msgspec.structs import replace

from sdl.config.files import DATA_MARKER
from sdl.storage import decisions
from sdl.storage.commits import Commit
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.lock import Lock, exclusive
from sdl.storage.partitions import Partition
from sdl.storage.stamps import Stamp

SPARK_LITTER = re.compile(r"/(?:_SUCCESS|\.[^/]*\.crc)$")
PREPARED = "prepared"
"""In the log's folder: a table's commit that waits for a decision, and needs its staged files."""
_REMEMBERED_WRITES = 50
_REMEMBERED_STAMPS = 200


def parents_of(names: Iterable[str]) -> set[str]:
    return {name[: slash.start()] for name in names for slash in re.finditer("/", name)}


class Staging:
    """In a local folder; `StoreStaging` has what differs on a store."""

    def __init__(self, folder: Folder, lock: Lock) -> None:
        self.lock = lock
        self.log = folder.log
        """The one to commit through."""
        self._folder = folder
        self._filesystem = folder.location.filesystem
        self._root = folder.location.path
        # Time first, so that files sort in the order of their writes.
        self.id = f"{time.time_ns() // 1000:014x}{os.urandom(4).hex()}"
        self.path = f"{folder.log.folder}/stage-{self.id}"
        self.files: list[StoredFile] = []
        self.published = False
        self.decision: str | None = None
        """Set before a prepared write is stored."""
        self.stamp: Stamp | None = None
        self._prepared: Commit | None = None

    def adopt(self, id: str, decision: str, stamp: Stamp | None, files: list[StoredFile]) -> None:
        """Takes the place of a dead writer, to publish what that has prepared."""
        self.id, self.decision, self.stamp, self.files = id, decision, stamp, files

    def add(self, path: str, partition: Partition, base_name: str, size: int | None = None) -> None:
        """Notes a file under `self.path`, and the name that it will have."""
        name = self._folder.name_for(partition, base_name)
        path = self.path + path.replace(os.sep, "/").partition(f"stage-{self.id}")[2]
        self.files.append(self._folder.stored_file(self._described(path, size), name, partition))

    def _described(self, path: str, size: int | None) -> dict[str, object]:
        return dict(self._filesystem.info(path))

    @contextmanager
    def create(self, path: str, partition: Partition, base_name: str) -> Iterator[BinaryIO]:
        """Writes a file under `self.path` and notes it. It can be read after `await_files`."""
        with open(path, "wb") as stream:
            yield stream
        self.add(path, partition, base_name)

    def await_files(self) -> None:
        pass

    def place(self, moves: Mapping[str, str]) -> None:
        """Puts staged files durably at other paths, for a format with a log of its own. Can be repeated."""
        waiting = [staged for staged in moves if os.path.exists(staged) or not os.path.exists(moves[staged])]
        self._folder.location.flush(waiting)
        for staged in waiting:
            os.makedirs(os.path.dirname(moves[staged]), exist_ok=True)
            os.replace(staged, moves[staged])

    def backdate(self, merged: Iterable[StoredFile]) -> float:
        """Gives the staged files the age of those that they merge, so that old data does not look fresh."""
        modified = max(file.modified for file in merged)
        for file in self.files if self._folder.location.is_local else ():
            os.utime(file.path, (modified, modified))
        return modified

    def publish(
        self, replaced: Sequence[StoredFile], schema: str | None, own_names: frozenset[str], empty: bool
    ) -> list[StoredFile]:
        """Makes the staged files visible in place of the replaced ones, and returns them."""
        if self._prepared:
            self.log.complete(self._prepared)
        else:
            self.log.commit(self._record(replaced, schema, own_names, empty))
        self.published = True
        return self.as_published()

    def as_published(self) -> list[StoredFile]:
        return [file._replace(path=f"{self._root}/{file.name}") for file in self.files]

    def prepare(
        self,
        decision: str,
        replaced: Sequence[StoredFile],
        schema: str | None,
        own_names: frozenset[str],
        empty: bool,
    ) -> None:
        """Comes before a `publish` with the same arguments."""
        self.decision = decision
        self._prepared = replace(self._record(replaced, schema, own_names, empty), decision=decision)
        self.log.store_pending(self._prepared)

    def withdraw(self) -> None:
        """What was prepared."""
        self.lock.confirm()
        if self._prepared is None:
            (self._folder.location / DATA_MARKER / PREPARED).remove()
        elif self.log.take_over():
            self.log.drop_pending()

    def _record(
        self, replaced: Sequence[StoredFile], schema: str | None, own_names: frozenset[str], empty: bool
    ) -> Commit:
        self.await_files()
        moves = {file.path.removeprefix(f"{self._root}/"): file.name for file in self.files}
        finals = set(moves.values())
        removes = tuple(file.name for file in replaced if file.name not in finals)
        last = self.log.last()
        stamps = [*(last.stamps.items() if last else ()), *filter(None, [self.stamp])]
        return Commit(
            id=self.id,
            time=time.time(),
            schema=schema,
            own_names=own_names,
            empty=empty,
            moves=moves,
            removes=removes,
            earlier=(last.id, *last.earlier)[:_REMEMBERED_WRITES] if last else (),
            stamps=dict(sorted(stamps, key=lambda stamp: stamp[1])[-_REMEMBERED_STAMPS:]),
        )

    def create_partitions(self, partitions: Iterable[Partition]) -> None:
        for partition in partitions:
            self._filesystem.makedirs(f"{self._root}/{self._folder.folder_for(partition)}", exist_ok=True)

    def keep_folders_of(self, files: Iterable[StoredFile]) -> None:
        """The partition folders of these removed files stay, though they may be empty."""

    def remove_partitions(self, partitions: Iterable[Partition]) -> None:
        """Their folders, where these hold nothing but the markers and checksums that Spark leaves."""
        folders = [folder for partition in partitions if (folder := self._folder.folder_for(partition))]
        self._remove_litter(folders)
        self._prune(f"{folder}/" for folder in folders)

    def _remove_litter(self, folders: Iterable[str]) -> None:
        for folder in folders:
            for path in self._filesystem.find(f"{self._root}/{folder}", maxdepth=1):
                if SPARK_LITTER.search(path):
                    self._filesystem.rm_file(path)

    def prune_folders_of(self, files: Iterable[StoredFile]) -> None:
        """Removes the partition folders that these files have left empty."""
        self._prune(file.name for file in files)

    def _prune(self, names: Iterable[str]) -> None:
        for parent in sorted(parents_of(names), reverse=True):
            with suppress(OSError):
                self._filesystem.rmdir(f"{self._root}/{parent}")

    def clear_leftovers(self, is_leftover: Callable[[str], bool]) -> None:
        """Judges by the names directly in the log's folder."""
        for name in filter(is_leftover, os.listdir(self.log.folder)):
            self._filesystem.rm(f"{self.log.folder}/{name}", recursive=True)

    def begin(self) -> None:
        os.makedirs(self.path)

    def discard(self) -> None:
        # A commit that failed halfway has taken effect, and still needs its staged files.
        if self.published or not self.log.pending():
            with suppress(FileNotFoundError):
                self._filesystem.rm(self.path, recursive=True)

    def close(self) -> None:
        """Ends the work in the background."""


@contextmanager
def staging(folder: Folder, cancelled: threading.Event) -> Iterator[Staging]:
    """Holds the folder's lock. Without a `publish`, the folder stays as it was."""
    location = folder.location
    is_first = location.is_local and not os.path.exists(folder.log.folder)
    existed = is_first and os.path.exists(location.path)
    with ExitStack() as cleanup:
        lock = cleanup.enter_context(exclusive(location / DATA_MARKER / "lock", str(location), cancelled))
        if location.is_local:
            stage = Staging(folder, lock)
        else:
            from sdl.storage.lease import Lease
            from sdl.storage.store_staging import StoreStaging

            stage = StoreStaging(folder, cast(Lease, lock), cancelled)
        if is_first:
            cleanup.callback(_remove_unused, folder, existed, stage)
        if pending := stage.log.take_over():
            if pending.decision is None or decisions.settle(pending.decision, location):
                stage.log.complete(pending)
            else:
                stage.log.drop_pending()
        # Under the lock, whatever is still staged is a dead writer's.
        is_needed = cache(lambda: (location / DATA_MARKER / PREPARED).read() is not None)
        stage.clear_leftovers(
            lambda name: name.startswith(("stage-", "draft-", ".draft-")) and not is_needed()
        )
        stage.begin()
        cleanup.callback(_discard, folder, stage)
        cleanup.callback(stage.close)
        yield stage


def _discard(folder: Folder, stage: Staging) -> None:
    if stage.decision and not stage.published:
        if decisions.is_committed(stage.decision, folder.location):
            return
        stage.withdraw()
    stage.discard()


def _remove_unused(folder: Folder, existed: bool, stage: Staging) -> None:
    """After a failed first write, no folder suggests that there is data. Needs the lock."""
    if not stage.published:
        with suppress(OSError):
            if set(os.listdir(folder.log.folder)) <= {"lock"}:
                os.remove(f"{folder.log.folder}/lock")
                os.rmdir(folder.log.folder)  # Fails if the next writer is there already.
                if not existed:
                    os.rmdir(folder.location.path)

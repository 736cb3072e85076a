"""A write to a folder: files are staged out of readers' sight, then published together."""

import os
import re
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from sdl.storage.commits import Commit
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.lock import exclusive
from sdl.storage.partitions import Partition

_SPARK_LITTER = re.compile(r"/(?:_SUCCESS|\.[^/]*\.crc)$")


class Staging:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._filesystem = folder.location.filesystem
        self._root = folder.location.path
        # Time first, so that files sort in the order of their writes.
        self.id = f"{time.time_ns() // 1000:014x}{os.urandom(4).hex()}"
        self.path = f"{folder.log.folder}/stage-{self.id}"
        self.files: list[StoredFile] = []
        self.published = False

    def add(self, path: str, partition: Partition, base_name: str) -> None:
        """Notes a file under `self.path`, and the name that it will have."""
        name = self._folder.name_for(partition, base_name)
        path = self.path + path.replace(os.sep, "/").partition(f"stage-{self.id}")[2]
        self.files.append(self._folder.stored_file(self._filesystem.info(path), name, partition))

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
        moves = {file.path.removeprefix(f"{self._root}/"): file.name for file in self.files}
        finals = set(moves.values())
        removes = tuple(file.name for file in replaced if file.name not in finals)
        commit = Commit(
            id=self.id,
            time=time.time(),
            schema=schema,
            own_names=own_names,
            empty=empty,
            moves=moves,
            removes=removes,
        )
        self._folder.log.commit(commit, replaces_data=bool(replaced))
        self.published = True
        return [file._replace(path=f"{self._root}/{file.name}") for file in self.files]

    def create_partitions(self, partitions: Iterable[Partition]) -> None:
        for partition in partitions:
            self._filesystem.makedirs(f"{self._root}/{self._folder.folder_for(partition)}", exist_ok=True)

    def remove_partitions(self, partitions: Iterable[Partition]) -> None:
        """Their folders, where these hold nothing but the markers and checksums that Spark leaves."""
        folders = [folder for partition in partitions if (folder := self._folder.folder_for(partition))]
        for folder in folders:
            for path in self._filesystem.find(f"{self._root}/{folder}", maxdepth=1):
                if _SPARK_LITTER.search(path):
                    self._filesystem.rm_file(path)
        self._prune(f"{folder}/" for folder in folders)

    def prune_folders_of(self, files: Iterable[StoredFile]) -> None:
        """Removes the partition folders that these files have left empty."""
        self._prune(file.name for file in files)

    def _prune(self, names: Iterable[str]) -> None:
        parents = {name[:end] for name in names for end, char in enumerate(name) if char == "/"}
        for parent in sorted(parents, reverse=True):
            with suppress(OSError):
                self._filesystem.rmdir(f"{self._root}/{parent}")


@contextmanager
def staging(folder: Folder, cancelled: threading.Event) -> Iterator[Staging]:
    """Holds the folder's lock. Without a `publish`, the folder stays as it was."""
    location, log = folder.location, folder.log
    filesystem = location.filesystem
    existed = filesystem.exists(location.path)
    stage = Staging(folder)
    with ExitStack() as cleanup:
        if location.is_local:
            is_first = not filesystem.exists(log.folder)
            cleanup.enter_context(exclusive(f"{log.folder}/lock", str(location), cancelled))
            if is_first:
                cleanup.callback(_remove_unused, folder, existed, stage)
        if pending := log.pending():
            log.complete(pending)
        if location.is_local:  # Under the lock, whatever is still staged is a dead writer's.
            for name in os.listdir(log.folder):
                if name.startswith(("stage-", "draft-")):
                    filesystem.rm(f"{log.folder}/{name}", recursive=True)
        filesystem.makedirs(stage.path, exist_ok=True)
        cleanup.callback(_discard, folder, stage)
        yield stage


def _discard(folder: Folder, stage: Staging) -> None:
    # A commit that failed halfway has taken effect, and still needs its staged files.
    if stage.published or not folder.log.pending():
        with suppress(FileNotFoundError):
            folder.location.filesystem.rm(stage.path, recursive=True)


def _remove_unused(folder: Folder, existed: bool, stage: Staging) -> None:
    """After a failed first write, no folder suggests that there is data. Needs the lock."""
    if not stage.published:
        with suppress(OSError):
            if set(os.listdir(folder.log.folder)) <= {"lock"}:
                os.remove(f"{folder.log.folder}/lock")
                os.rmdir(folder.log.folder)  # Fails if the next writer is there already.
                if not existed:
                    os.rmdir(folder.location.path)

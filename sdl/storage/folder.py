"""Reads which data files a folder holds."""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sdl.config.files import DATA_MARKER
from sdl.engines.base import DataFile
from sdl.engines.formats.file_names import utf8_name
from sdl.storage.commits import Commit, CommitLog
from sdl.storage.location import Location, StorageError
from sdl.storage.partitions import (
    Partition,
    PartitionFilter,
    Partitions,
    Speller,
    folder_path,
    parse_folder_name,
)

_PATTERN = re.compile(r"[*?\[]")
_COPY_CHUNK = 1 << 20
Lister = Callable[[str], Iterator[tuple[str, dict[str, Any]]]]
"""Gives the names in a folder, each with its entry."""


class StoredFile(NamedTuple):
    location: Location
    path: str
    name: str
    """Relative to the folder, as published."""
    size: int
    modified: float
    """Seconds since 1970, or 0 where the file system does not tell."""
    partition: Partition
    tag: str = ""
    """From a store's listing; it changes with the content."""

    @property
    def is_settled(self) -> bool:
        """Not while a commit on a store is copying it into place, which will change its mark."""
        return self.location.is_local or f"/{DATA_MARKER}/" not in self.path

    @property
    def base_name(self) -> str:
        return posixpath.basename(self.name)

    def for_engine(self, constants: Iterable[str | None] = ()) -> DataFile:
        name = self.location.full_name(self.path)
        return DataFile(name, self.size, tuple(constants), self.modified, self.tag)

    def copy_to(self, destination: BinaryIO, stop_if_cancelled: Callable[[], None]) -> None:
        with self.location.filesystem.open(self.path, "rb") as source:
            while chunk := source.read(_COPY_CHUNK):
                stop_if_cancelled()
                destination.write(chunk)

    @property
    def mark(self) -> str:
        """Differs for another file, and for another content of this one."""
        identity = f"{self.name} {self.size} {self.modified}{self.tag}"
        return hashlib.blake2b(os.fsencode(identity), digest_size=10).hexdigest()


def local_file(path: Path, name: str, partition: Partition) -> StoredFile:
    """One that the run has fetched or made."""
    location = Location.of(str(path))
    return StoredFile(location, location.path, name, path.stat().st_size, 0.0, partition)


def _local_entries(folder: str) -> Iterator[dict[str, Any]]:
    """fsspec's listing would look up each subfolder, and give a link its own time instead of its file's."""
    with os.scandir(folder) as entries:
        for entry in entries:
            name = posixpath.join(folder, entry.name)
            if entry.is_dir():
                yield {"name": name, "type": "directory"}
                continue
            with suppress(FileNotFoundError):  # A link to nothing stays, so that reading it fails.
                status = entry.stat(follow_symlinks=entry.is_file())
                yield {"name": name, "type": "file", "size": status.st_size, "mtime": status.st_mtime}


def is_folder(entry: dict[str, Any]) -> bool:
    return entry["type"] == "directory" or (bool(entry.get("islink")) and os.path.isdir(entry["name"]))


def _modified(entry: dict[str, Any]) -> float:
    modified = entry.get("mtime")
    return modified if isinstance(modified, float) else 0.0


def is_unchanged(file: StoredFile) -> bool:
    """Since it was listed."""
    try:
        entry = file.location.filesystem.info(file.path)
    except FileNotFoundError:
        return False
    return (entry["size"], _modified(entry), entry.get("tag", "")) == (file.size, file.modified, file.tag)


def last_modified(files: Iterable[StoredFile]) -> datetime | None:
    times = (
        datetime.fromtimestamp(file.modified, UTC)
        if file.modified
        else file.location.filesystem.modified(file.path)
        for file in files
    )
    return max(times, default=None)


def remove_if_unchanged(file: StoredFile) -> None:
    """A file that was replaced since it was listed holds rows that nobody has read."""
    with suppress(FileNotFoundError):
        if is_unchanged(file):
            file.location.filesystem.rm_file(file.path)


def take_away(files: Sequence[StoredFile], take: Callable[[StoredFile], None] = remove_if_unchanged) -> None:
    """Files of one folder that have been read. The folder stays, and shows when that was."""
    if files and (location := files[0].location).is_store:
        from sdl.engines.transfers import in_parallel

        if not _PATTERN.search(location.path) and files[0].path != location.path:
            # Some who may delete a delivery may not write beside it.
            with suppress(StorageError):
                location.filesystem.keep_folder(location.path)
        in_parallel(take, files)
    else:
        for file in files:
            take(file)


class Listing(NamedTuple):
    files: list[StoredFile]
    partitions: list[Partition]
    """The folders that have all partition columns, empty ones too."""
    commit: Commit | None


class Folder:
    """Data files lie directly in it, or in `column=value` folders. Other folders are not its own."""

    def __init__(self, location: Location, columns: Sequence[str], is_data: Callable[[str], bool]) -> None:
        self.location = location
        self.columns = columns
        self.log = CommitLog(location)
        self._is_data = is_data
        self._spellings = {column.lower(): column for column in columns}

    @property
    def is_pattern(self) -> bool:
        path = self.location.path
        return bool(_PATTERN.search(path)) and not self.location.filesystem.exists(path)

    @property
    def base(self) -> str:
        """Its path; of a single file or a pattern, that of the folder above."""
        path = self.location.path
        if self.is_pattern:
            return posixpath.dirname(_PATTERN.split(path)[0])
        return posixpath.dirname(path) if self.location.filesystem.isfile(path) else path

    def list(self, partitions: Partitions = (), spell: Speller | None = None) -> Listing:
        """The files of one moment, even while another process publishes."""
        wanted = PartitionFilter(partitions, spell)
        while True:
            last = self.log.last()
            listing = Listing([], [], last)
            self._collect(listing, wanted)
            pending = self.log.pending()
            if self.log.last() == last:
                break
        if pending:
            listing = self._after(pending, listing, wanted)
        listing.files.sort(key=lambda file: file.name)
        return listing

    def last_change(self) -> datetime | None:
        """That of the newest file, or of the write that left none."""
        files, _, commit = self.list()
        if not files and commit and commit.empty:
            return datetime.fromtimestamp(commit.time, UTC)
        return last_modified(files)

    def _collect(self, listing: Listing, wanted: PartitionFilter) -> None:
        filesystem, path = self.location.filesystem, self.location.path
        if filesystem.isfile(path):
            listing.files.append(self.stored_file(filesystem.info(path), posixpath.basename(path), {}))
        elif self.is_pattern:
            for match, entry in sorted(filesystem.glob(path, detail=True).items()):
                if is_folder(entry):
                    self._walk(self._lister(match, wanted), match, f"{match}/", {}, listing, wanted)
                elif self._is_visible_data(posixpath.basename(match)):
                    followed = filesystem.info(match) if entry.get("islink") else entry
                    listing.files.append(self.stored_file(followed, match, {}))
        else:
            self._walk(self._lister(path, wanted), path, "", {}, listing, wanted)

    def _is_visible_data(self, name: str) -> bool:
        return not name.startswith((".", "_")) and self._is_data(name)

    def _lister(self, root: str, wanted: PartitionFilter) -> Lister:
        """For one walk, from the root down."""
        filesystem = self.location.filesystem
        ls: Callable[[str], Iterable[dict[str, Any]]]
        if self.location.is_local:
            ls = _local_entries
        elif self.location.is_store:
            from sdl.storage.stores.tree import Tree

            ls = Tree(filesystem, root, wanted.admits_all).entries
        else:
            ls = partial(filesystem.ls, detail=True)

        def entries(path: str) -> Iterator[tuple[str, dict[str, Any]]]:
            with suppress(FileNotFoundError):
                yield from ((posixpath.basename(entry["name"].rstrip("/")), entry) for entry in ls(path))

        return entries

    def _walk(
        self,
        entries: Lister,
        path: str,
        prefix: str,
        partition: Partition,
        listing: Listing,
        wanted: PartitionFilter,
    ) -> None:
        is_leaf = all(column in partition for column in self.columns)
        if is_leaf and self.columns and len(partition) == len(self.columns):
            listing.partitions.append(partition)
        for name, entry in entries(path):
            if is_folder(entry):
                inner = self._inner_partition(partition, name)
                if inner is not None and wanted.admits(inner):
                    self._walk(entries, f"{path}/{name}", f"{prefix}{name}/", inner, listing, wanted)
            elif self._is_visible_data(name):
                if not is_leaf:
                    layout = "/".join(f"{column}=..." for column in self.columns)
                    raise StorageError(
                        f"{self.location.full_name(path)}/{name} lies outside the partition folders {layout}",
                        hint="move it, or correct the object's partitions",
                    )
                listing.files.append(self.stored_file(entry, prefix + name, partition))

    def _inner_partition(self, partition: Partition, folder_name: str) -> Partition | None:
        parsed = parse_folder_name(folder_name)
        if parsed is None or (folder_name[0] == "." and parsed[0].lower() not in self._spellings):
            return None
        return {**partition, self._spellings.get(parsed[0].lower(), parsed[0]): parsed[1]}

    def stored_file(self, entry: dict[str, Any], name: str, partition: Partition) -> StoredFile:
        size, tag = entry["size"], entry.get("tag", "")
        return StoredFile(self.location, entry["name"], name, size, _modified(entry), partition, tag)

    def name_for(self, partition: Partition, base_name: str) -> str:
        return folder_path(partition) + utf8_name(base_name)

    def folder_for(self, partition: Partition) -> str:
        """The folder that holds this partition and nothing else; empty if there is none."""
        return folder_path(partition).rstrip("/")

    def enters(self, folder_name: str) -> bool:
        """Whether a subfolder of this name would hold its files."""
        return self._inner_partition({}, folder_name) is not None

    def partition_of(self, name: str) -> Partition:
        partition: Partition = {}
        for folder_name in name.split("/")[:-1]:
            partition = self._inner_partition(partition, folder_name) or partition
        return partition

    def _after(self, pending: Commit, listing: Listing, wanted: PartitionFilter) -> Listing:
        """The listing as it will be once the pending commit is complete."""
        filesystem, root = self.location.filesystem, self.location.path
        gone = {*pending.removes, *pending.moves, *pending.moves.values()}
        files = [file for file in listing.files if file.name not in gone]
        partitions = {tuple(partition.items()): partition for partition in listing.partitions}
        waiting = filesystem.files_below(self.log.folder) if self.location.is_store else ()
        known = {entry["name"]: entry for entry in waiting}
        for staged, final in pending.moves.items():
            partition = self.partition_of(final)
            if wanted.admits(partition):
                try:
                    entry = known.get(f"{root}/{staged}") or filesystem.info(f"{root}/{staged}")
                except FileNotFoundError:
                    entry = filesystem.info(f"{root}/{final}")
                files.append(self.stored_file(entry, final, partition))
                partitions |= {tuple(partition.items()): partition} if partition else {}
        return Listing(files, list(partitions.values()), pending)

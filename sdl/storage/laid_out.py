"""A folder whose partitions follow a layout of the user's own."""

from __future__ import annotations

import fnmatch
from collections.abc import Sequence

from sdl.storage.folder import Folder, Listing, is_folder
from sdl.storage.layouts import Layout
from sdl.storage.location import Location, StorageError
from sdl.storage.partitions import Partition, PartitionFilter, describe


class LaidOutFolder(Folder):
    """Whatever does not fit the layout and the pattern of names is not its own."""

    def __init__(self, location: Location, columns: Sequence[str], layout: Layout, names: str) -> None:
        super().__init__(location, columns, lambda _: True)
        self._layout = layout
        self._levels = layout.levels(columns, f"(?i:{fnmatch.translate(names)})")

    def _read(self, depth: int, name: str, outer: Partition) -> Partition | None:
        if not name or name.startswith((".", "_")):
            return None
        found = self._levels[depth].read(name, outer)
        return found and {column: found[column] for column in self.columns if column in found}

    def _collect(self, listing: Listing, wanted: PartitionFilter) -> None:
        partitions: dict[tuple[str | None, ...], Partition] = {}
        pending: list[tuple[int, str, Partition]] = [(0, "", {})]
        entries = self._lister(self.location.path, wanted)
        while pending:
            depth, prefix, outer = pending.pop()
            holds_files = depth == len(self._levels) - 1
            for name, entry in entries(f"{self.location.path}/{prefix}"):
                partition = None if is_folder(entry) == holds_files else self._read(depth, name, outer)
                if partition is None or not wanted.admits(partition):
                    continue
                if len(partition) == len(self.columns):
                    partitions[tuple(partition.values())] = partition
                if holds_files:
                    listing.files.append(self.stored_file(entry, prefix + name, partition))
                else:
                    pending.append((depth + 1, f"{prefix}{name}/", partition))
        listing.partitions.extend(partitions.values())

    def enters(self, folder_name: str) -> bool:
        return len(self._levels) > 1 and self._read(0, folder_name, {}) is not None

    def _values_in(self, names: Sequence[str]) -> Partition | None:
        partition: Partition | None = {} if len(names) <= len(self._levels) else None
        for depth, name in enumerate(names):
            partition = None if partition is None else self._read(depth, name, partition)
        return partition

    def partition_of(self, name: str) -> Partition:
        return self._values_in(name.split("/")) or {}

    def name_for(self, partition: Partition, base_name: str) -> str:
        name = self._layout.fill(partition) + base_name
        if name.count("/") != len(self._levels) - 1 or self.partition_of(name) != partition:
            raise StorageError(
                f'the partition {describe(partition)} would not be read back from "{name}"',
                self._layout.text.span,
                "adjust the layout, or remove it to get column=value folders, which hold any value",
            )
        return name

    def folder_for(self, partition: Partition) -> str:
        names = self._layout.fill(partition).split("/")
        fits = len(names) == len(self._levels) and self._values_in(names[:-1]) == partition
        return "/".join(names[:-1]) if fits else ""

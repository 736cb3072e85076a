"""Which files of an object are worth merging, and what `sdl maintain` asks of it."""

from collections.abc import Hashable, Iterable, Sequence
from typing import ClassVar, NamedTuple, TypeVar

from sdl.context import Context
from sdl.dataobjects.base import DataObject
from sdl.storage.partitions import Partitions

FILE_BYTES = 32 << 20
"""A change rewrites whole files, so they are kept moderate."""

File = TypeVar("File")


class Compacted(NamedTuple):
    files_before: int = 0
    files_after: int = 0


class Maintainable(DataObject, frozen=True, kw_only=True):
    capability: ClassVar[str] = "a table or a folder of files"

    def compact(self, context: Context, partitions: Partitions = ()) -> Compacted:
        """Merges small files in one commit, which changes no row. Takes the object's lock."""
        raise NotImplementedError

    def vacuum(self, context: Context, hours: int | None) -> int:
        """Deletes the files that no version of the last hours needs, and counts them."""
        return 0


def worth_merging(files: Iterable[tuple[File, int, Hashable]]) -> Sequence[File]:
    """Of files with their size and group: the small ones that are not alone in their group."""
    groups: dict[Hashable, list[File]] = {}
    for file, size, group in files:
        if size < FILE_BYTES // 2:
            groups.setdefault(group, []).append(file)
    return [file for group in groups.values() if len(group) > 1 for file in group]

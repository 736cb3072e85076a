"""Which partitions were archived, and where to: loading one of them anew would put its rows there twice."""

from collections.abc import Sequence

import msgspec

from sdl.storage.folder import Folder
from sdl.storage.location import StorageError
from sdl.storage.partitions import Partition

FORMAT_VERSION = 1
Archived = tuple[Partition, Partition]
"""A former partition, and the one that holds its rows."""


class _Record(msgspec.Struct):
    version: int
    moves: list[tuple[dict[str, str | None], dict[str, str | None]]] = []


def key_of(partition: Partition) -> frozenset[tuple[str, str | None]]:
    return frozenset((column.lower(), value) for column, value in partition.items())


class ArchiveLog:
    def __init__(self, folder: Folder, stored: Sequence[Partition]) -> None:
        self._location = folder.location
        self._path = f"{folder.log.folder}/archived"
        self._stored = set(map(key_of, stored))

    def read(self) -> list[Archived]:
        """Those whose archive is still there."""
        try:
            record = msgspec.json.decode(self._location.filesystem.cat_file(self._path), type=_Record)
        except FileNotFoundError:
            return []
        except msgspec.DecodeError as error:
            hint = "restore it from a backup, or delete it to forget which partitions were archived"
            raise StorageError(f"{self._path} is damaged: {error}", hint=hint) from error
        if record.version > FORMAT_VERSION:
            message = f"{self._path} was written by a newer sdl (format {record.version})"
            raise StorageError(message, hint="upgrade sdl")
        return [(source, target) for source, target in record.moves if key_of(target) in self._stored]

    def add(self, moves: Sequence[Archived]) -> None:
        """Under the lock, and before the moves: should they not happen, their sources are still stored."""
        targets = {key_of(source): target for source, target in moves}
        known = self.read()
        # An archive may move on in turn. Of its two places, `read` then gives the one that is there.
        onward = [(source, targets[key_of(target)]) for source, target in known if key_of(target) in targets]
        unique = {(key_of(s), key_of(t)): (dict(s), dict(t)) for s, t in (*known, *onward, *moves)}
        draft = self._path.removesuffix("archived") + "draft-archived"
        self._location.filesystem.pipe_file(
            draft, msgspec.json.encode(_Record(FORMAT_VERSION, [*unique.values()]))
        )
        self._location.flush([draft])
        self._location.filesystem.mv(draft, self._path)

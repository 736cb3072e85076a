"""Which partitions were archived, and where to: loading one of them anew would put its rows there twice."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from sdl.config.files import DATA_MARKER
from sdl.storage.folder import Folder, StoredFile
from sdl.storage.partitions import Partition
from sdl.stored import decode_stored

FORMAT_VERSION = 1
Archived = tuple[Partition, Partition]
"""A former partition, and the one that holds its rows."""


class _Record(msgspec.Struct):
    version: int
    moves: list[tuple[dict[str, str | None], dict[str, str | None]]] = []
    files: dict[str, tuple[str, int]] = {}
    """By the name of a transferred file in its archive: the name that it arrived under, and its size."""


def key_of(partition: Partition) -> frozenset[tuple[str, str | None]]:
    return frozenset((column.lower(), value) for column, value in partition.items())


class ArchiveLog:
    def __init__(self, folder: Folder, stored: Sequence[Partition] = ()) -> None:
        self._file = folder.location / DATA_MARKER / "archived"
        self._stored = set(map(key_of, stored))

    def _load(self) -> _Record:
        if (content := self._file.read()) is None:
            return _Record(FORMAT_VERSION)
        repair = "restore it from a backup, or delete it to forget which partitions were archived"
        return decode_stored(content, _Record, FORMAT_VERSION, self._file, repair)

    def read(self) -> list[Archived]:
        """Those whose archive is still there."""
        return [(source, target) for source, target in self._load().moves if key_of(target) in self._stored]

    def add(self, moves: Sequence[Archived]) -> None:
        """Under the lock, and before the moves: should they not happen, their sources are still stored."""
        targets = {key_of(source): target for source, target in moves}
        known = self.read()
        # An archive may move on in turn. Of its two places, `read` then gives the one that is there.
        onward = [(source, targets[key_of(target)]) for source, target in known if key_of(target) in targets]
        unique = {(key_of(s), key_of(t)): (dict(s), dict(t)) for s, t in (*known, *onward, *moves)}
        self._save(replace(self._load(), moves=[*unique.values()]))

    def origins(self, files: Sequence[StoredFile]) -> dict[str, str]:
        """For those that were transferred and then archived, the name that each arrived under."""
        known = self._load().files
        return {f.name: noted[0] for f in files if (noted := known.get(f.name)) and noted[1] == f.size}

    def add_files(self, stored: Sequence[StoredFile], renames: Mapping[str, str]) -> None:
        """Under the lock, and before the stored files get these names."""
        origins = self.origins(stored)
        files = {f.name: (origins[f.name], f.size) for f in stored if f.name in origins}
        files |= {renames[f.name]: (origins.get(f.name, f.name), f.size) for f in stored if f.name in renames}
        self._save(replace(self._load(), files=files))

    def _save(self, record: _Record) -> None:
        self._file.replace(msgspec.json.encode(record))

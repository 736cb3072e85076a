"""What the metadata files in a table's folder tell, where no catalog does or another one has written."""

from __future__ import annotations

from contextlib import suppress
from posixpath import basename

import msgspec
from pyiceberg.serializers import Compressor
from pyiceberg.table import Table

from sdl.storage.location import Location, StorageError


class _Earlier(msgspec.Struct, rename="kebab"):
    metadata_file: str


class _Snapshot(msgspec.Struct, rename="kebab"):
    snapshot_id: int
    manifest_list: str = ""


class _Header(msgspec.Struct, rename="kebab"):
    last_updated_ms: int
    current_snapshot_id: int | None = None
    metadata_log: list[_Earlier] = []
    snapshots: list[_Snapshot] = []

    def was_withdrawn(self, near: Location) -> bool:
        """A writer whose commit is refused deletes its manifest list, but leaves this file."""
        lists = (s.manifest_list for s in self.snapshots if s.snapshot_id == self.current_snapshot_id)
        return any(not (place := near.at(name)).filesystem.exists(place.path) for name in lists)


class MetadataFiles:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._filesystem = location.filesystem
        self._dates: dict[str, int] = {}

    def paths(self) -> list[str]:
        folder = self._location / "metadata"
        return [(folder / name).path for name in sorted(folder.names()) if name.endswith(".metadata.json")]

    def _header(self, path: str) -> _Header:
        with (
            self._filesystem.open(path) as stream,
            Compressor.get_compressor(path).stream_decompressor(stream) as plain,
        ):
            content = plain.read()
        # If it is empty, its writer has only just begun, or died then.
        return msgspec.json.decode(content, type=_Header) if content else _Header(-1)

    def newest(self) -> str | None:
        """By its date, as the numbers in the names start anew when a table is dropped and made again."""
        paths = self.paths()
        self._dates |= {p: self._header(p).last_updated_ms for p in paths if self._dates.get(p, -1) < 0}
        return max(paths, key=lambda path: (self._dates[path], path), default=None)

    def _beside(self, table: Table) -> dict[str, _Header]:
        """The whole files that were written since the table's own."""
        own = self._location.at(table.metadata_location).path
        known = {basename(own), *(basename(earlier.metadata_file) for earlier in table.metadata.metadata_log)}
        found = {}
        for path in (path for path in self.paths() if basename(path) not in known):
            with suppress(FileNotFoundError, msgspec.DecodeError):
                if self._filesystem.modified(path) >= self._filesystem.modified(own):
                    found[path] = self._header(path)
        return found

    def successor(self, table: Table) -> str | None:
        """A version that another catalog has built on this one. Raises if one built on an earlier version."""
        date, own = table.metadata.last_updated_ms, basename(table.metadata_location)
        later = [
            (header.last_updated_ms, path, header)
            for path, header in self._beside(table).items()
            if header.last_updated_ms >= date and not header.was_withdrawn(self._location)
        ]
        for _, path, header in sorted(later, reverse=True):
            if any(basename(earlier.metadata_file) == own for earlier in header.metadata_log):
                return path
            if header.snapshots and not table.snapshot_by_id(header.current_snapshot_id or 0):
                raise StorageError(
                    f"another catalog has committed {path}, which lacks the table's last commit",
                    hint="keep one: name that catalog in catalogProperties, or delete its newer files",
                )
        return None

    def delete_with_snapshot(self, id: int) -> None:
        for path in self.paths():
            with suppress(FileNotFoundError, msgspec.DecodeError):
                if self._header(path).current_snapshot_id == id:
                    self._filesystem.rm_file(path)

"""Reads which files a folder on an SFTP server holds."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from sdl.config.model import Text
from sdl.storage.folder import Lister, Listing
from sdl.storage.laid_out import LaidOutFolder
from sdl.storage.layouts import Layout
from sdl.storage.location import Location, StorageError
from sdl.storage.partitions import Partition, PartitionFilter, Partitions, Speller

if TYPE_CHECKING:
    from sdl.connections.sftp.filesystem import SftpFileSystem

DRAFT_PREFIX = ".sdl-upload-"


def server_path(path: str) -> str:
    """A server knows no `~`, but takes a relative path from the login's folder."""
    return posixpath.normpath(re.sub(r"^/?~(?=/|$)", ".", path))


class _Place(Location):
    def at(self, uri: str) -> Location:
        server = self.full_name("/")
        if not uri.startswith(server):
            raise StorageError(f"{uri} is not on {server}")
        path = server_path(f"/{uri.removeprefix(server)}")
        # Spelt as this one is, so that it shows whether one lies in the other.
        is_unlike = path.startswith("/") and not self.path.startswith("/")
        return self._replace(path=self.filesystem.from_home(path) if is_unlike else path)


class RemoteFolder(LaidOutFolder):
    """It belongs to someone else, so it has no commit log. Without a layout, no subfolder is its own."""

    def __init__(
        self, filesystem: SftpFileSystem, path: str, columns: Sequence[str], layout: Layout | None
    ) -> None:
        super().__init__(_Place(filesystem, path, False), columns, layout or Layout(Text("")), "*")
        self.filesystem = filesystem
        self.drafts: dict[str, float] = {}
        """The unfinished uploads that listing has come across, with their last change."""

    def list(self, partitions: Partitions = (), spell: Speller | None = None) -> Listing:
        listing = Listing([], [], None)
        collect = super()._collect if self._layout.text else super(LaidOutFolder, self)._collect
        collect(listing, PartitionFilter(partitions, spell))
        listing.files.sort(key=lambda file: file.name)
        return listing

    @property
    def base(self) -> str:
        return super().base or "."

    def _inner_partition(self, partition: Partition, folder_name: str) -> None:
        return None

    def _lister(self, root: str, wanted: PartitionFilter) -> Lister:
        entries = super()._lister(root, wanted)

        def noting_drafts(path: str) -> Iterator[tuple[str, dict[str, Any]]]:
            for name, entry in entries(path):
                if name.startswith(DRAFT_PREFIX):
                    self.drafts[entry["name"]] = entry["mtime"]
                yield name, entry

        return noting_drafts

"""Lets the library reach the metadata in the way that the engine reaches the data."""

from __future__ import annotations

import errno
import io
import os
from functools import cached_property

import msgspec
from pyiceberg.io import PY_IO_IMPL, FileIO, InputFile, InputStream, OutputFile, OutputStream
from pyiceberg.io.fsspec import FsspecInputFile, FsspecOutputFile
from pyiceberg.table import Table

from sdl.storage.access import Access
from sdl.storage.location import Location

_ACCESS = "sdl.access"


class _DurableFile(io.FileIO):
    def close(self) -> None:
        if not self.closed:
            os.fsync(self.fileno())
        super().close()


class _LocalOutput(FsspecOutputFile):
    def create(self, overwrite: bool = False) -> OutputStream:
        """After a power cut, the catalog must not name a file that is still empty."""
        path = Location.of(self.location).path
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return io.BufferedWriter(_DurableFile(path, "w" if overwrite else "x"))


class _Input(FsspecInputFile):
    def __init__(self, name: str, place: Location) -> None:
        super().__init__(name, place.filesystem)
        self._place = place

    def open(self, seekable: bool = True) -> InputStream:
        """Metadata is read whole anyway, and so in one request."""
        content = self._place.read()
        if content is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self.location)
        return io.BytesIO(content)


class Files(FileIO):
    @staticmethod
    def properties_for(access: Access) -> dict[str, str]:
        """Makes a catalog's tables use this class."""
        return {PY_IO_IMPL: f"{__name__}.Files", _ACCESS: msgspec.json.encode(access).decode()}

    @classmethod
    def of(cls, table: Table) -> Files:
        return cls(table.io.properties)

    @cached_property
    def _access(self) -> Access:
        return msgspec.json.decode(self.properties[_ACCESS], type=Access)

    def place(self, name: str) -> Location:
        return Location.of(name, self._access)

    def new_input(self, location: str) -> InputFile:
        return _Input(location, self.place(location))

    def new_output(self, location: str) -> OutputFile:
        place = self.place(location)
        return (_LocalOutput if place.is_local else FsspecOutputFile)(location, place.filesystem)

    def delete(self, location: str | InputFile | OutputFile) -> None:
        self.place(location if isinstance(location, str) else location.location).remove()

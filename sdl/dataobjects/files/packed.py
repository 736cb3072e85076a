"""File objects whose files may be compressed, which their names must tell."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from sdl.context import Context
from sdl.dataobjects.base import Reading, Selection
from sdl.dataobjects.files.base import FileDataObject
from sdl.engines.formats.common import LineFormat
from sdl.engines.formats.file_names import compression_of
from sdl.errors import SdlError
from sdl.storage.folder import Folder


class PackedFileDataObject(FileDataObject, frozen=True, kw_only=True):
    """Its `file_format` is a `LineFormat`."""

    def holds(self, file_name: str) -> bool:
        return super().holds(file_name) or (compression_of(self.path) == "zip" and self._may_hold(file_name))

    def _may_hold(self, file_name: str) -> bool:
        """Overwrite would delete a backup.zip, so such a name only counts where the config asks for it."""
        return compression_of(file_name) == "zip" and super().holds(file_name.rpartition(".")[0])

    def _matches(self, name: str) -> bool:
        return super()._matches(name) or (compression_of(name) == "zip" and self.holds(name))

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        written = cast(LineFormat, self.file_format)
        name = self.spark_repartition and self.spark_repartition.filename
        if name and compression_of(name) != written.compression:
            problem = (
                f'the option `compression` is {written.compression or "none"}, which "{name}" does not say'
            )
            yield SdlError(problem, name.span, f"end the name in {written.suffix}, or change the option")

    def read(self, context: Context, selection: Selection) -> Reading | None:
        reading = super().read(context, selection)
        if reading is None and not selection.partitions:
            if archives := Folder(self.folder.location, (), self._may_hold).list().files:
                hint = 'to read such archives, end `path` in /*.zip or set the option `compression` to "zip"'
                problem = (
                    f"{self.folder.location} has no {self.file_format.name} file, but {archives[0].name}"
                )
                raise SdlError(problem, self.path.span, hint)
        return reading

    def file_name_for(self, name: str) -> str:
        if not compression_of(name):
            return super().file_name_for(name)
        stem, _, ending = name.rpartition(".")
        return f"{super().file_name_for(stem)}.{ending}"

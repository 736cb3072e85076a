"""A file that a codec reads."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO, TYPE_CHECKING, NamedTuple

from sdl.engines.formats.file_names import compression_of
from sdl.engines.streams import DataError, reading

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem


class Input(NamedTuple):
    path: str
    filesystem: AbstractFileSystem | None
    check: Callable[[], None]
    """Called now and then; raises if the work is to stop."""

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return reading(self.path, compression_of(self.path), self.filesystem)

    def error(self, problem: str, hint: str | None = None, at: str = "") -> DataError:
        return DataError(f"{self.path}, {at}" if at else self.path, None, problem, hint)

"""Data files as streams of bytes, and errors at a place in them."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

from sdl.engines.base import EngineError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem


class DataError(EngineError):
    """Something is wrong at a place in a data file."""

    def __init__(self, path: str, line: int | None, problem: str, hint: str | None = None) -> None:
        super().__init__(f"{path}, line {line}: {problem}" if line else f"{path}: {problem}", hint=hint)


def shown(value: str, limit: int = 80) -> str:
    """A value for a message: quoted, short and on one line."""
    visible = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in value[:limit])
    return f'"{visible}..."' if len(value) > limit else f'"{visible}"'


def open_file(path: str, filesystem: AbstractFileSystem | None, mode: str) -> IO[bytes]:
    stream: IO[bytes] = filesystem.open(path, mode) if filesystem else open(path, mode)  # noqa: SIM115
    return stream


def packed(stream: IO[bytes], compression: str | None, mode: str) -> Any:
    """The stream seen through a compression."""
    match compression:
        case None:
            return stream
        case "gzip":
            import gzip

            return gzip.open(stream, mode)
        case "bzip2":
            import bz2

            return bz2.open(stream, mode)
        case "xz":
            import lzma

            return lzma.open(stream, mode)
        case "zstd":
            import pyarrow as pa

            return (pa.CompressedInputStream if mode == "rb" else pa.CompressedOutputStream)(stream, "zstd")
        case "zip":
            import zipfile

            archive = zipfile.ZipFile(stream)
            members = [
                m for m in archive.infolist() if not (m.is_dir() or m.filename.startswith("__MACOSX/"))
            ]
            if len(members) != 1:
                raise OSError(f"the archive holds {len(members)} files, not one")
            return archive.open(members[0])
    raise OSError(f"{compression} compression is not supported; gzip, zstd, bzip2, xz and zip are")


def _read_failures() -> tuple[type[Exception], ...]:
    from lzma import LZMAError
    from zipfile import BadZipFile

    return OSError, EOFError, zlib.error, LZMAError, BadZipFile


@contextmanager
def reading(path: str, compression: str | None, filesystem: AbstractFileSystem | None) -> Iterator[IO[bytes]]:
    try:
        with open_file(path, filesystem, "rb") as stream, packed(stream, compression, "rb") as unpacked:
            yield unpacked
    except _read_failures() as error:
        raise DataError(path, None, f"cannot be read: {error}") from error

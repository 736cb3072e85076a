"""Data files as streams of bytes, and errors at a place in them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from msgspec.structs import replace

from sdl.engines.base import DataFile, EngineError, FileSet
from sdl.engines.compression import failures, packed, visible_members
from sdl.engines.formats.common import LineFormat
from sdl.engines.formats.file_names import compression_of, ending_of

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_MEMBER = re.compile(r"(.*?\.zip)!/(.+)", re.IGNORECASE | re.DOTALL)
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ",
    "zip": rb"PK(\x03\x04|\x05\x06|\x07\x08|00PK)",
}
_NO_TEXT = {
    rb"PK\x03\x04.{26}(\[Content_Types|_rels/|docProps/|xl/)": ("a workbook", "an ExcelFileDataObject"),
    rb"\xd0\xcf\x11\xe0": ("a workbook", "an ExcelFileDataObject"),
    rb"PAR1\x15": ("Parquet", "a ParquetFileDataObject"),
    rb"Obj\x01": ("Avro", "an AvroFileDataObject"),
    rb".{257}ustar(\x00|  \x00)": ("a tar archive", "a folder, once unpacked"),
}
_ANY_SIGNATURE = re.compile(b"|".join([*_NO_TEXT, *_SIGNATURES.values()]), re.DOTALL)
# The libraries report some damage as a plain OSError, like a disk that fails.
_DAMAGE = re.compile(r"^(EOFError|Bad|LZMAError|error)|Invalid data stream|Truncated compressed|ZSTD")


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


@contextmanager
def reading(path: str, compression: str | None, filesystem: AbstractFileSystem | None) -> Iterator[IO[bytes]]:
    """The content of a file, or of a member that `with_members` gave. Damage may only show at its end."""
    inside = _MEMBER.fullmatch(path)
    if not (inside or compression):
        with _opened(path, None, filesystem) as stream:
            yield stream
        return
    outer, member = inside.groups() if inside else (path, None)
    outer_compression = "zip" if inside else compression
    with (
        _opened(outer, outer_compression, filesystem) as stream,
        packed(stream, outer_compression, "rb", member) as content,
        packed(content, compression if inside else None, "rb") as unpacked,
    ):
        yield unpacked


@contextmanager
def _opened(path: str, compression: str | None, filesystem: AbstractFileSystem | None) -> Iterator[IO[bytes]]:
    try:
        with open_file(path, filesystem, "rb") as stream:
            if compression in _SIGNATURES:
                _check_signature(path, compression, stream.read(16))
                stream.seek(0)
            yield stream
    except failures() as error:
        if compression in _SIGNATURES and _DAMAGE.search(f"{type(error).__name__} {error}"):
            problem = f"cannot be read: the {compression} archive is cut off or damaged"
            raise DataError(path, None, problem, "get a whole copy of it") from error
        raise DataError(path, None, f"cannot be read: {error}") from error


def packed_as(start: bytes) -> str | None:
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None)


def _check_signature(path: str, compression: str, start: bytes) -> None:
    if not start:
        raise EOFError
    if (found := packed_as(start)) != compression:
        problem = f"cannot be read: its name says {compression}, but it holds {found or 'other'} data"
        hint = f"end its name in .{ending_of(found)}" if found else "if it is not compressed, rename it"
        raise DataError(path, None, problem, hint)


def require_text(path: str, start: bytes) -> None:
    """Raises if the first bytes are those of an archive, a workbook or the like."""
    if not _ANY_SIGNATURE.match(start):
        return
    for signature, (content, reader) in _NO_TEXT.items():
        if re.match(signature, start, re.DOTALL):
            raise DataError(path, None, f"it holds {content}, not text", f"read it as {reader}")
    if found := packed_as(start):
        raise DataError(
            path, None, f"it holds {found} data, not text", f"add .{ending_of(found)} to its name"
        )


def is_member(path: str) -> bool:
    return _MEMBER.fullmatch(path) is not None


def with_members(file_set: FileSet) -> FileSet:
    """The set with each zip archive's files in its place, as `orders.zip!/may.csv`, for `reading`.

    Of several files, those count that would in a folder.
    """
    if not isinstance(file_set.format, LineFormat):
        return file_set
    reads = file_set.format.reads

    def members(file: DataFile) -> list[DataFile]:
        if compression_of(file.path) != "zip":
            return [file]
        from zipfile import ZipFile

        with _opened(file.path, "zip", file_set.filesystem) as stream, ZipFile(stream) as archive:
            names = visible_members(archive)
        chosen = names if len(names) == 1 else [name for name in names if reads(name.rpartition("/")[2])]
        if not chosen:
            problem = f"the archive holds no {file_set.format.name} file"
            raise DataError(file.path, None, problem + (f", only: {', '.join(names[:10])}" if names else ""))
        return [DataFile(f"{file.path}!/{n}", archive.getinfo(n).file_size, file.constants) for n in chosen]

    return replace(file_set, files=tuple(member for file in file_set.files for member in members(file)))

"""Streams seen through a compression. Damage raises one of `failures`, and never ends a stream early."""

from __future__ import annotations

import io
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zipfile import ZipFile

_BLOCK = 1 << 16
_GZIP_LEVEL = 6
"""That of the gzip command."""


def failures() -> tuple[type[Exception], ...]:
    from lzma import LZMAError
    from zipfile import BadZipFile

    return OSError, EOFError, zlib.error, LZMAError, BadZipFile


def packed(
    stream: IO[bytes], compression: str | None, mode: str, member: str | None = None
) -> AbstractContextManager[IO[bytes]]:
    """`member` names the file in a zip archive. Without it, one that is read must hold just one."""
    opened: Any
    match compression:
        case None:
            opened = nullcontext(stream)
        case "gzip" if mode == "rb":
            import gzip

            opened = gzip.open(stream, mode)  # noqa: SIM115
        case "gzip":
            from zlib_ng import gzip_ng

            opened = gzip_ng.open(stream, mode, compresslevel=_GZIP_LEVEL)  # type: ignore[no-untyped-call]
        case "bzip2":
            import bz2

            opened = _joined(stream, bz2.BZ2Decompressor) if mode == "rb" else bz2.open(stream, mode)  # noqa: SIM115
        case "xz":
            import lzma

            opened = _joined(stream, lzma.LZMADecompressor) if mode == "rb" else lzma.open(stream, mode)  # noqa: SIM115
        case "zstd":
            import pyarrow as pa

            opened = (
                io.BufferedReader(pa.CompressedInputStream(stream, "zstd"))
                if mode == "rb"
                else pa.CompressedOutputStream(stream, "zstd")
            )
        case "zip":
            opened = _zip_member(stream, member) if mode == "rb" else _new_zip(stream, member or "data")
        case _:
            raise OSError(f"{compression} compression is not supported; gzip, zstd, bzip2, xz and zip are")
    manager: AbstractContextManager[IO[bytes]] = opened
    return manager


def _joined(stream: IO[bytes], decompressor: Callable[[], Any]) -> IO[bytes]:
    return io.BufferedReader(_Parts(stream, decompressor), _BLOCK)


class _Parts(io.RawIOBase):
    """Compressed parts in a row. `bz2.open` and `lzma.open` take a damaged later part for the end."""

    def __init__(self, stream: IO[bytes], decompressor: Callable[[], Any]) -> None:
        self._stream = stream
        self._new = decompressor
        self._part = decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            block = b""
            if self._part.eof:
                block = self._part.unused_data
                while not (block := block.lstrip(b"\0")):  # Padding.
                    if not (block := self._stream.read(_BLOCK)):
                        return 0
                self._part = self._new()
            elif self._part.needs_input and not (block := self._stream.read(_BLOCK)):
                raise EOFError
            if data := self._part.decompress(block, len(buffer)):
                buffer[: len(data)] = data
                return len(data)


def visible_members(archive: ZipFile) -> list[str]:
    """Without folders, and without what a folder's listing would hide, such as `__MACOSX`."""
    names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    if len(set(names)) < len(names):
        raise OSError("the archive holds two files of one name")
    return sorted(
        name
        for name in names
        if not any(part.startswith((".", "_")) for part in name.split("/") if part.strip("."))
    )


@contextmanager
def _zip_member(stream: IO[bytes], member: str | None) -> Iterator[IO[bytes]]:
    from zipfile import ZipFile

    with ZipFile(stream) as archive:
        if member is None:
            if len(names := visible_members(archive)) != 1:
                raise OSError(f"the archive holds {len(names)} files, not one")
            member = names[0]
        if archive.getinfo(member).flag_bits & 1:
            raise OSError("the archive needs a password; unpack it first")
        try:
            content = archive.open(member)
        except NotImplementedError as error:
            raise OSError("the archive uses a rare method, such as Deflate64; unpack it first") from error
        with content:
            yield content


@contextmanager
def _new_zip(stream: IO[bytes], member: str) -> Iterator[IO[bytes]]:
    from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

    entry = ZipInfo(member, time.localtime()[:6])
    entry.compress_type = ZIP_DEFLATED
    entry.external_attr = 0o644 << 16
    with ZipFile(stream, "w") as archive, archive.open(entry, "w", force_zip64=True) as content:
        yield content

"""Files as Python sees them: for first lines, for diagnosis and for what DuckDB cannot decode."""

from __future__ import annotations

import codecs
import io
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import IO, TYPE_CHECKING, NamedTuple, cast

from msgspec.structs import replace

from sdl.engines.base import FileSet
from sdl.engines.duckdb.session import Session
from sdl.engines.formats.common import LineFormat
from sdl.engines.formats.file_names import compression_of
from sdl.engines.streams import DataError, is_member, reading, require_text

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_DUCKDB_COMPRESSIONS = (None, "gzip", "zstd")
CHUNK = 1 << 18
_BOM = "\ufeff"
_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_UNDECODED = re.compile("[\udc80-\udcff]")


class TextFile(NamedTuple):
    number: int
    """Its place in the file set."""
    path: str
    size: int
    filesystem: AbstractFileSystem | None
    format: LineFormat

    @property
    def compression(self) -> str | None:
        return compression_of(self.path)

    @property
    def is_packed(self) -> bool:
        return bool(self.compression) or is_member(self.path)

    @property
    def duckdb_decodes(self) -> bool:
        return (
            self.format.encoding == "utf-8"
            and self.format.has_usual_lines
            and self.compression in _DUCKDB_COMPRESSIONS
            and not (is_member(self.path) or _UNDECODED.search(self.path))
        )

    def binary(self) -> AbstractContextManager[IO[bytes]]:
        return reading(self.path, self.compression, self.filesystem)

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        with self.binary() as content:
            stream = io.BufferedReader(cast(io.RawIOBase, content))
            self._check_start(stream.peek())
            try:
                # Bad bytes are let through, to be reported with their line.
                yield io.TextIOWrapper(stream, self.format.encoding, "surrogateescape", newline="")
            except UnicodeError as error:
                raise self._undecodable(None) from error

    def _check_start(self, start: bytes) -> None:
        require_text(self.path, start)
        encoding = self.format.encoding
        marked = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
        if marked and not encoding.startswith(marked.lower()):
            raise DataError(self.path, 1, f"the text is {marked}", f'set the option `encoding` to "{marked}"')
        if encoding.startswith("utf-16") and b"\n" in start and b"\0" not in start and not marked:
            raise DataError(self.path, 1, "the text is not UTF-16", "correct or remove the option `encoding`")

    def check_whole(self) -> None:
        """DuckDB ignores an archive's checksum, and can take one that is cut off for a shorter one."""
        if self.is_packed:
            self.tail()

    def _undecodable(self, line: int | None) -> DataError:
        hint = 'set the option `encoding` to the file\'s, such as "windows-1252" or "UTF-16"'
        return DataError(self.path, line, f"the text is not valid {self.format.encoding.upper()}", hint)

    def chunks(self, skipped_lines: int = 0) -> Iterator[str]:
        line, mark = 1 + skipped_lines, "" if skipped_lines else _BOM
        with self._text() as stream:
            deque(islice(stream, skipped_lines), maxlen=0)
            while chunk := stream.read(CHUNK):
                if not chunk.isascii() and (bad := _UNDECODED.search(chunk)):
                    raise self._undecodable(line + chunk.count("\n", 0, bad.start()))
                line += chunk.count("\n")
                yield chunk.removeprefix(mark)
                mark = ""

    def lines(self) -> Iterator[str]:
        """Each with its line end."""
        if not self.format.has_usual_lines:
            yield from self._split(self.format.line_separator)
            return
        with self._text() as stream:
            for number, line in enumerate(stream, 1):
                if not line.isascii() and _UNDECODED.search(line):
                    raise self._undecodable(number)
                yield line if number > 1 else line.removeprefix(_BOM)

    def _split(self, separator: str) -> Iterator[str]:
        rest = ""
        for chunk in self.chunks():
            *lines, rest = (rest + chunk).split(separator)
            yield from (line + separator for line in lines)
        if rest:
            yield rest

    def without_end(self, line: str) -> str:
        if self.format.has_usual_lines:
            return line.rstrip("\r\n")
        return line.removesuffix(self.format.line_separator)

    def tail(self) -> str:
        """Roughly the last kilobyte."""
        with self.binary() as stream:
            if not self.is_packed:
                stream.seek(max(self.size - 1024, 0))
            last = deque(iter(lambda: stream.read(CHUNK), b""), maxlen=2)
        return b"".join(last)[-1024:].decode(errors="replace")

    def holds_any(self, needles: list[bytes], translation: bytes | None = None) -> bool:
        overlap = max(map(len, needles), default=0)
        with self.binary() as stream:
            tail = b""
            while chunk := stream.read(CHUNK):
                chunk = chunk.translate(translation) if translation else chunk
                seam = tail + chunk[:overlap]
                # Looking for a single byte is many times faster, and mostly settles it.
                if any(needle in seam or (needle[0] in chunk and needle in chunk) for needle in needles):
                    return True
                tail = chunk[-overlap:]
        return False


def text_files(file_set: FileSet, line_format: LineFormat) -> list[TextFile]:
    return [
        TextFile(number, file.path, file.size, file_set.filesystem, line_format)
        for number, file in enumerate(file_set.files)
    ]


def decoded_copy(session: Session, file: TextFile, skipped_lines: int = 0) -> TextFile:
    """The file unpacked and in UTF-8, which is many times faster to make than a copy row by row."""
    path = scratch_copy(session, file.chunks(skipped_lines), file)
    return TextFile(file.number, path, os.path.getsize(path), None, replace(file.format, encoding="utf-8"))


def scratch_copy(session: Session, content: Iterable[str], origin: TextFile | None = None) -> str:
    """Writes text for DuckDB to read in the place of a file, and gives its path."""
    path = session.scratch.new_folder() / "copy"
    try:
        with path.open("w", encoding="utf-8", newline="") as stream:
            for piece in content:
                session.stop_if_interrupted()
                stream.write(piece)
    except DataError:
        if origin:  # Damage to an archive first shows as a bad row.
            origin.check_whole()
        raise
    except OSError as error:
        raise session.scratch.unwritable(error.strerror) from error
    return str(path)

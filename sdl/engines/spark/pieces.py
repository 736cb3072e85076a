"""Cuts a large text file into pieces that tasks can read apart. It runs on an executor.

A cut is made only where a row is sure to end. Where that is in doubt, the rest stays in one piece.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from msgspec.structs import asdict

from sdl.engines.base import FileFormat, FileSet
from sdl.engines.duckdb.files.csv.layout import LaidOutCsv, find_layout
from sdl.engines.duckdb.files.json.layout import has_lines_of_values
from sdl.engines.duckdb.files.streams import CHUNK, TextFile, text_files
from sdl.engines.formats import CsvFormat, JsonFormat, TextFormat
from sdl.engines.formats.common import LineFormat
from sdl.sql.types import Schema

_LONGEST_ROW = 16 << 20


class Piece(NamedTuple):
    start: int
    end: int
    header: bytes
    format: FileFormat
    """It states what was found out from the start of the file."""


def may_be_cut(file_format: FileFormat) -> bool:
    if isinstance(file_format, CsvFormat):
        is_plain = not file_format.comment and file_format.escape in ("", file_format.quote)
        return is_plain and not (file_format.relaxed or file_format.skip_footer)
    if isinstance(file_format, JsonFormat):
        return file_format.mode == "FAILFAST"
    return isinstance(file_format, TextFormat) and not file_format.whole


def cut(schema: Schema, declared: bool, piece_bytes: int, file_set: FileSet) -> list[Piece]:
    """Of a set of one file; none if it must be read whole."""
    file_format = file_set.format
    assert isinstance(file_format, LineFormat)
    [file] = text_files(file_set, file_format)
    if file.is_packed or not file.duckdb_decodes:
        return []
    if isinstance(file_format, CsvFormat):
        return _cut_csv(file, file_format, schema, declared, piece_bytes)
    if isinstance(file_format, JsonFormat):
        start = next(file.chunks(), "").lstrip()
        if not (start.startswith("{") and has_lines_of_values(start)):
            return []
    with file.binary() as stream:
        return _pieces(file, list(_line_ends(stream, file.size, piece_bytes)), b"", file_format)


def _pieces(file: TextFile, cuts: list[int], header: bytes, file_format: FileFormat) -> list[Piece]:
    bounds = zip([len(header), *cuts], [*cuts, file.size], strict=True)
    return [Piece(start, end, header, file_format) for start, end in bounds if start < end] if cuts else []


def _line_ends(stream: IO[bytes], size: int, piece_bytes: int) -> Iterator[int]:
    while stream.seek(stream.tell() + piece_bytes) < size and stream.readline(_LONGEST_ROW).endswith(b"\n"):
        yield stream.tell()


def _cut_csv(file: TextFile, csv: CsvFormat, schema: Schema, declared: bool, piece_bytes: int) -> list[Piece]:
    layout = find_layout(file, csv, schema, declared)
    if not (layout and layout.first_line == 1 and len(layout.names) > 1):
        return []
    if len((layout.delimiter + csv.quote).encode()) > 1 + len(csv.quote):
        return []
    with file.binary() as stream:
        header = stream.readline(CHUNK) if csv.header else b""
        is_one_line = header.endswith(b"\n") and not re.search("[\r\n]", "".join(layout.names))
        if csv.header and not (is_one_line and b"\r" not in header[:-2]):
            return []
        cuts = list(_row_ends(stream, layout.delimiter.encode(), csv.quote.encode(), piece_bytes))
    inner, last = (LaidOutCsv(**asdict(csv), layout=own) for own in (layout._replace(footer=0), layout))
    return [p._replace(format=last) if p.end == file.size else p for p in _pieces(file, cuts, header, inner)]


def _row_ends(stream: IO[bytes], delimiter: bytes, quote: bytes, piece_bytes: int) -> Iterator[int]:
    """For as long as each quote stands where RFC 4180 has it."""
    d, q = re.escape(delimiter), re.escape(quote or b'"')
    regular = re.compile(
        rb"(?:[^%b]++|(?<![^%b\n])%b(?:[^%b]++|%b%b)*+%b(?=[%b\r\n]))*+" % (q, d, q, q, q, q, q, d)
    )
    start, pending = stream.tell(), b""
    while block := stream.read(min(CHUNK, piece_bytes)) + stream.readline(_LONGEST_ROW):
        pending += block
        if quote and quote in pending and (found := regular.match(pending)) and found.end() < len(pending):
            # Either the block ends within quotes, or the quote is irregular and no match ever gets past it.
            pending = pending[max(found.end() - 1, 0) :]
            if len(pending) > _LONGEST_ROW:
                return
            continue
        if not pending.endswith(b"\n"):
            return
        pending = b""
        if stream.tell() - start >= piece_bytes:
            yield (start := stream.tell())

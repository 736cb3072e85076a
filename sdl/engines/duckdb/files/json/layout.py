"""How DuckDB is to read a JSON file, judged by its start."""

import json
import re
from collections.abc import Iterable
from itertools import islice

from sdl.engines.duckdb.files.sources import Source
from sdl.engines.duckdb.files.streams import CHUNK, TextFile, decoded_copy, scratch_copy
from sdl.engines.duckdb.session import Session
from sdl.engines.streams import DataError

_USUAL_ROW = 16 << 20
_WHOLE_FILE = 128 << 20
_MAX_ROW = 1 << 30
_NEXT_ARRAY = re.compile(r"\]\s*\[")
_KEY = re.compile(r'"([^"]*)"\s*:')
_DIGITS = bytes.maketrans(b"123456789.", b"0000000000")
_decode = json.JSONDecoder(parse_int=len).raw_decode


def direct_source(session: Session, file: TextFile) -> Source[str] | None:
    """The file or its decoded text with DuckDB's options, or None if it must be copied row by row."""
    original = file.path
    if not file.duckdb_decodes:
        file = decoded_copy(session, file)
    # In a file too large to hold, it is worth looking further for the end of the first row.
    head = "".join(islice(file.chunks(), 1 if file.size <= _WHOLE_FILE else _USUAL_ROW // CHUNK))
    if "\0" in head[:2]:
        hint = 'if it is text, set the option `encoding`, probably to "UTF-16LE"'
        raise DataError(original, 1, "the line holds NUL characters", hint)
    start = head.lstrip()
    is_whole = len(head) < CHUNK - 1  # A byte order mark may have been taken off.
    if start.startswith("["):
        is_one_of_many = _NEXT_ARRAY.search(start) and _end_of_value(start) not in (None, len(start.rstrip()))
        # DuckDB does not notice if a file is cut off after a comma.
        if is_one_of_many or not (start if is_whole else file.tail()).rstrip().endswith("]"):
            return None
        layout, is_large = "array", not is_whole and _end_of_value(start[1:].lstrip()) is None
    elif is_whole:
        layout, is_large = "unstructured", False
    else:
        # Only JSON Lines can be read in parallel.
        layout = "newline_delimited" if has_lines_of_values(start) else "unstructured"
        is_large = _end_of_value(start) is None
    # Outside JSON Lines, a small first row says little about the others.
    is_large |= layout != "newline_delimited" and not file.compression and file.size <= _WHOLE_FILE
    size = file.size
    if is_large and file.compression:
        size = sum(len(chunk.encode()) for chunk in file.chunks())
    return Source(file.number, file.path, _options(layout, file.compression, size if is_large else 0))


def has_long_numbers(file: TextFile, digits: int) -> bool:
    """Whether a fraction may have more digits than that."""
    return not file.duckdb_decodes or file.holds_any([b"0" * (digits + 2)], _DIGITS)


def first_keys(file: TextFile) -> list[str]:
    """At any depth."""
    return _KEY.findall(next(file.chunks(), "")[:8192])


def has_twins(keys: set[str]) -> bool:
    """Whether some differ only in case, which DuckDB cannot tell apart."""
    return len(keys) > len({key.lower() for key in keys})


def copied_source(session: Session, file: TextFile, rows: Iterable[str]) -> Source[str]:
    longest = 0

    def line(row: str) -> str:
        nonlocal longest
        longest = max(longest, len(row))
        return row.replace("\n", " ").replace("\r", " ") + "\n"

    path = scratch_copy(session, map(line, rows), file)
    return Source(file.number, path, _options("newline_delimited", None, 4 * longest))


def _options(layout: str, compression: str | None, largest_row: int) -> str:
    # A power of two, so that files of similar sizes are read by one call.
    limit = min(max(_USUAL_ROW, 1 << largest_row.bit_length()), _MAX_ROW)
    return (
        f"format='{layout}', compression='{compression or 'none'}', maximum_object_size={limit}, "
        "hive_partitioning=false"
    )


def _end_of_value(text: str) -> int | None:
    try:
        return _decode(text)[1]
    except (ValueError, RecursionError):
        return None


def has_lines_of_values(text: str) -> bool:
    lines = [line.strip() for line in text.split("\n", 3)[:3] if line.strip()]
    return len(lines) > 1 and all(_end_of_value(line) == len(line) for line in lines[:2])

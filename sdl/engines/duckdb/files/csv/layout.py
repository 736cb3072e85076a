"""A file's delimiter and header, from its first lines. What is ambiguous is refused."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from sdl.engines.duckdb.files.csv.records import Quoted, Record, records
from sdl.engines.duckdb.files.streams import TextFile
from sdl.engines.formats import CsvFormat
from sdl.engines.streams import DataError, shown
from sdl.sql.types import Schema

DELIMITERS = ",;\t|"
_HEAD_RECORDS = 30
_HEAD_CHARACTERS = 1 << 18
_SEP_LINE = re.compile(r"sep=(.)\1*\s*", re.IGNORECASE)
_NUMERIC = re.compile(r"[\d\s.,:/+-]+")
_SKIP_HINT = "set the option `skipRows` to the number of lines above the header, or to 0 if there are none"
QUOTE_HINT = (
    'set the option `escape` if quotes are escaped, as by a backslash, or `quote` to "" if they are text'
)


class Layout(NamedTuple):
    delimiter: str
    names: tuple[str, ...]
    first_line: int
    """That of the header, or of the first row where there is none."""
    line_end: str
    skips_empty_rows: bool


def find_layout(file: TextFile, csv: CsvFormat, expected: Schema | None, declared: bool) -> Layout | None:
    """None for a file without content. Only a `declared` schema may pick a header below the first line."""
    width = len(expected.fields) if expected else None
    lines = list(_head(file, csv))
    skip, stated = csv.skip_rows or 0, csv.delimiter
    if lines and lines[0].count("\0") > 1 and "\0" not in (stated or ""):
        hint = 'if it is text, set the option `encoding`, probably to "UTF-16LE"'
        raise DataError(file.path, 1, "the line holds NUL characters", hint)
    if lines and (sep_line := _SEP_LINE.fullmatch(lines[0])):
        skip, stated = max(skip, 1), stated or sep_line[1]
    has_null_rows = bool(csv.null_value) or os.path.basename(file.path).startswith("part-")
    skips_empty = not has_null_rows if csv.skip_empty_rows is None else csv.skip_empty_rows

    def table(delimiter: str) -> list[Record]:
        rows = list(islice(records(file, csv, delimiter, lines, skip), _HEAD_RECORDS))
        if not (csv.header or skips_empty):
            return rows
        start = _header_position(rows, csv, expected if declared else None)
        return [row for row in rows[start:] if row.filled]

    delimiter = stated or ","
    top = next(iter(records(file, csv, delimiter, lines, skip)), None) if csv.header and expected else None
    if top and expected and not top.flaw and list(top.fields) == expected.names:  # Nothing is left to guess.
        return Layout(delimiter, tuple(expected.names), top.line, _line_end(top), skips_empty)
    text = "".join(lines[skip:])
    tables = {mark: table(mark) for mark in dict.fromkeys([delimiter, *(d for d in DELIMITERS if d in text)])}
    if not tables[delimiter]:
        return _layout_after_gap(file, csv, expected, declared, len(lines))
    if csv.header or width != len(tables[delimiter][0].fields):
        delimiter = _choose_delimiter(file, csv, tables, stated)
    first, *rest = tables[delimiter]
    if csv.header:
        _check_header(file, csv, first, rest)
        names = _names(first)
    else:
        # Under a lenient mode, the first row may be of the wrong length like any other.
        count = width if width and declared and csv.mode != "FAILFAST" else len(first.fields)
        names = tuple(f"_c{position}" for position in range(count))
    return Layout(delimiter, names, first.line, _line_end(first), skips_empty)


def _line_end(row: Record) -> str:
    """DuckDB must be told the truth here: given another line end, it takes the whole file for the header."""
    return row.text[len(row.text.rstrip("\r\n")) :] or "\n"


def _head(file: TextFile, csv: CsvFormat) -> Iterator[str]:
    """Enough lines for the first records. Those before any content do not count."""
    wanted, size, open_quote = _HEAD_RECORDS, 0, False
    for number, line in enumerate(file.lines(), 1):
        yield line
        if number <= (csv.skip_rows or 0) or (csv.comment and line.startswith(csv.comment)):
            continue
        size += len(line)
        open_quote ^= bool(csv.quote) and line.count(csv.quote) % 2 == 1
        wanted -= not open_quote
        if wanted <= 0 or size > _HEAD_CHARACTERS:
            return


def _layout_after_gap(
    file: TextFile, csv: CsvFormat, expected: Schema | None, declared: bool, seen: int
) -> Layout | None:
    """For a file whose first lines are all empty."""
    for row in records(file, csv, csv.delimiter or ",", file.lines(), seen):
        if row.filled:
            return find_layout(file, replace(csv, skip_rows=row.line - 1), expected, declared)
    return None


def _header_position(rows: list[Record], csv: CsvFormat, declared: Schema | None) -> int:
    if not csv.header or csv.skip_rows is not None:
        return 0
    if declared and declared.fields:
        wanted = {name.strip().lower() for name in declared.names}
        for position, row in enumerate(rows):
            if wanted <= {field.strip().lower() for field in row.fields}:
                return position
    # A title: lines of a single cell, then an empty row, then a row of names.
    position = next((position for position, row in enumerate(rows) if row.filled > 1), 0)
    if position and not rows[position - 1].filled and _looks_like_header(rows[position]):
        below = [row for row in rows[position + 1 :] if row.filled]
        if below and len(below[0].fields) == len(rows[position].fields):
            return position
    return 0


def _looks_like_header(row: Record) -> bool:
    names = {field.strip() for field in row.fields} - {""}
    return len(names) == row.filled >= len(row.fields) - 1 and not any(map(_NUMERIC.fullmatch, names))


def _is_even(rows: list[Record]) -> bool:
    """Whether all rows have as many fields as the first. The last may be cut short by `_head`."""
    whole = rows[:-1] if len(rows) > 1 and rows[-1].flaw and "not closed" in rows[-1].flaw else rows
    return all(len(row.fields) == len(rows[0].fields) and not row.flaw for row in whole)


def _choose_delimiter(
    file: TextFile, csv: CsvFormat, tables: dict[str, list[Record]], stated: str | None
) -> str:
    widths = {mark: len(rows[0].fields) for mark, rows in tables.items() if rows and len(rows[0].fields) > 1}
    even = [mark for mark in widths if _is_even(tables[mark])]
    default = stated or ","
    line = tables[default][0].line
    if stated:
        if stated not in widths and even and csv.header:
            problem = f"the header has no {shown(stated)}, but fields seem separated by {shown(even[0])}"
            raise DataError(file.path, line, problem, "correct the option `delimiter`")
        return stated
    if not widths:
        for mark in ";\t":
            below = tables.get(mark, [])[1:]
            if csv.header and len(below) > 1 and below[0].filled > 1 and _is_even(below):
                problem = f"the first line is one field, but the next ones seem separated by {shown(mark)}"
                hint = "set the option `skipRows` if it is a title, or `delimiter` if it is the header"
                raise DataError(file.path, line, problem, hint)
        return default
    sound = [mark for mark in widths if not tables[mark][0].flaw]
    best, *others = sorted(
        even or (sound if csv.header else []) or [default], key=lambda m: -widths.get(m, 1)
    )
    if len(even) > 1 and (best != default or widths[best] == widths[others[0]]):
        problem = f"fields may be separated by {shown(best)} or by {shown(others[0])}"
        raise DataError(file.path, line, problem, "set the option `delimiter`")
    return best


def _check_header(file: TextFile, csv: CsvFormat, header: Record, below: list[Record]) -> None:
    if header.flaw:
        raise DataError(file.path, header.line, f"in the header, {header.flaw}", QUOTE_HINT)
    start = next(position for position, field in enumerate(header.fields) if field)
    gaps = len(header.fields) - start - header.filled
    if csv.skip_rows is None and gaps and (gaps > 1 or header.filled == 1):
        for row in below:
            if row.filled > header.filled and _looks_like_header(row):
                problem = f"the header has {gaps} unnamed columns, and line {row.line} looks more like one"
                raise DataError(file.path, header.line, problem, _SKIP_HINT)


def _names(header: Record) -> tuple[str, ...]:
    """Empty and repeated names get their position, as in Spark."""
    names = [str(field) if isinstance(field, Quoted) else field.strip() for field in header.fields]
    uses = Counter(name.lower() for name in names)
    for position, name in enumerate(names):
        if not name or uses[name.lower()] > 1:
            name = f"{name or '_c'}{position}"
            while name.lower() in uses:
                name += "_"
            uses[name.lower()] = 1
            names[position] = name
    return tuple(names)

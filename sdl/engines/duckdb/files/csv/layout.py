"""A file's delimiter and header, from its first lines. What is ambiguous is refused."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from sdl.engines.duckdb.files.csv.headers import check_header, column_names, header_position, heads_numbers
from sdl.engines.duckdb.files.csv.records import Record, records
from sdl.engines.duckdb.files.streams import TextFile
from sdl.engines.formats import CsvFormat
from sdl.engines.streams import DataError, shown
from sdl.sql.types import Schema

DELIMITERS = ",;\t|"
_HEAD_RECORDS = 30
_HEAD_CHARACTERS = 1 << 18
_SEP_LINE = re.compile(r'"?sep=(.)\1*"?[,;]*\s*', re.IGNORECASE)
_MARKUP = re.compile(r"\s*<(!doctype html|html[\s>]|\?xml\s)", re.IGNORECASE)
_FRACTION = re.compile(r" *[+-]?\d*\.\d+ *")
POINT_OR_GROUP = r" *[+-]?[1-9]\d?\d?\.\d\d\d *"
"""A number whose point may be the decimal one, or may separate thousands."""


class Layout(NamedTuple):
    delimiter: str
    names: tuple[str, ...]
    first_line: int
    """That of the header, or of the first row where there is none."""
    line_end: str
    skips_empty_rows: bool
    footer: int | None = 0
    """The number of rows below the data, or None if totals may be there unannounced."""
    doubts_points: bool = False
    """Whether nothing says what the point of 1.234 means, in a file that may have decimal commas."""
    repeated: frozenset[str] = frozenset()
    """Names that the header has more than once, in lower case."""


class LaidOutCsv(CsvFormat, frozen=True, kw_only=True):
    """For a piece of a file, whose own first lines must not count."""

    layout: Layout


def find_layout(file: TextFile, csv: CsvFormat, expected: Schema | None, declared: bool) -> Layout | None:
    """None for a file without content. Only a `declared` schema may pick a header below the first line."""
    if isinstance(csv, LaidOutCsv):
        return csv.layout
    width = len(expected.fields) if expected else None
    lines = list(_head(file, csv))
    skip, stated = csv.skip_rows or 0, csv.delimiter
    if lines and lines[0].count("\0") > 1 and "\0" not in (stated or ""):
        hint = 'if it is text, set the option `encoding`, probably to "UTF-16LE"'
        raise DataError(file.path, 1, "the line holds NUL characters", hint)
    if lines and (sep_line := _SEP_LINE.fullmatch(lines[0])):
        skip, stated = max(skip, 1), stated or sep_line[1]
    generated = csv.is_generated(file.path)
    if not generated and _MARKUP.match("".join(lines[skip : skip + 5])):
        raise DataError(
            file.path, skip + 1, "it holds HTML or XML, not CSV", "check where the file came from"
        )
    has_null_rows = bool(csv.null_value) or generated
    skips_empty = not has_null_rows if csv.skip_empty_rows is None else csv.skip_empty_rows

    def table(delimiter: str) -> list[Record]:
        rows = list(islice(records(file, csv, delimiter, lines, skip), _HEAD_RECORDS))
        if not (csv.header or skips_empty):
            return rows
        start = header_position(rows, csv, expected if declared else None)
        return [row for row in rows[start:] if row.filled]

    def layout(first: Record, names: tuple[str, ...], repeated: frozenset[str] = frozenset()) -> Layout:
        footer = 0 if generated and csv.skip_footer is None else csv.skip_footer
        rows = records(file, csv, delimiter, lines, first.line - 1)
        doubts = not generated and _doubts_points(csv, delimiter, rows)
        return Layout(delimiter, names, first.line, _line_end(first), skips_empty, footer, doubts, repeated)

    delimiter = stated or ","
    top = next(iter(records(file, csv, delimiter, lines, skip)), None) if csv.header and expected else None
    if top and expected and not top.flaw and list(top.fields) == expected.names:  # Nothing is left to guess.
        return layout(top, tuple(expected.names))
    text = "".join(lines[skip:])
    tables = {mark: table(mark) for mark in dict.fromkeys([delimiter, *(d for d in DELIMITERS if d in text)])}
    if not tables[delimiter]:
        return _layout_after_gap(file, csv, expected, declared, len(lines))
    if csv.header or width != len(tables[delimiter][0].fields):
        delimiter = _choose_delimiter(file, csv, tables, stated)
    first, *rest = tables[delimiter]
    if csv.header:
        check_header(file.path, csv, first, rest, is_known=generated or declared)
        return layout(first, *column_names(first))
    # Under a lenient mode, the first row may be of the wrong length like any other.
    count = width if width and declared and csv.mode != "FAILFAST" else len(first.fields)
    return layout(first, tuple(f"_c{position}" for position in range(count)))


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
        for mark in ";\t|":
            below = tables.get(mark, [])[1:]
            if csv.header and len(below) > 1 and below[0].filled > 1 and _is_even(below):
                if mark == "|" and not heads_numbers(below[0], below[1:]):
                    continue  # Lists in a single column are often spelt so.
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


def _doubts_points(csv: CsvFormat, delimiter: str, rows: Iterator[Record]) -> bool:
    if delimiter == "," or csv.stated & {"decimalseparator", "thousandsseparator", "locale"}:
        return False
    cells = (cell for row in rows for cell in row.fields if _FRACTION.fullmatch(cell))
    return all(re.fullmatch(POINT_OR_GROUP, cell) for cell in cells)

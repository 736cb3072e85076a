"""A pass over a whole file in Python: it finds what is wrong, and makes a form that DuckDB reads right."""

from collections.abc import Iterator
from itertools import islice

from sdl.engines.duckdb.files.csv.footers import FOOTER_HINT, without_footer
from sdl.engines.duckdb.files.csv.layout import Layout
from sdl.engines.duckdb.files.csv.records import MAX_RECORD, QUOTE_HINT, Quoted, Record, records
from sdl.engines.duckdb.files.streams import TextFile
from sdl.engines.formats import CsvFormat
from sdl.engines.streams import DataError, shown

CLEAN_DELIMITER = "\x1f"
_FOOTER_LINES = 5


def _body(file: TextFile, csv: CsvFormat, layout: Layout) -> Iterator[Record]:
    rows = records(file, csv, layout.delimiter, file.lines(), layout.first_line - 1)
    for row in without_footer(file, islice(rows, int(csv.header), None), layout.footer):
        if len(row.text) > MAX_RECORD:
            raise DataError(file.path, row.line, row.flaw or "the row is longer than 16 MB", QUOTE_HINT)
        yield row


def check_plain(file: TextFile, csv: CsvFormat, layout: Layout) -> None:
    """Raises for the first row that DuckDB refuses, even if a copy would mend it."""
    rows = _body(file, csv, layout)
    for position, row in enumerate(rows):
        text = file.without_end(row.text)
        if row.flaw or (text and len(row.fields) != len(layout.names)):
            raise _malformed(file, row, layout, not position, rows)
        if row.text[len(text) :] not in ("", layout.line_end):
            problem = "the line ends in another way than the first"
            raise DataError(file.path, row.line, problem, "save the file with one kind of line end")


def data_records(file: TextFile, csv: CsvFormat, layout: Layout) -> Iterator[Record]:
    """The rows below the header, all of its width. Others are errors, or get a `flaw` under PERMISSIVE."""
    width, first = len(layout.names), True
    rows = _body(file, csv, layout)
    for row in rows:
        if len(row.fields) == width and not row.flaw:
            yield row
        elif row.is_blank or (layout.skips_empty_rows and not row.filled):
            continue
        elif csv.mode == "FAILFAST" or (row.flaw and "not closed" in row.flaw):
            # An open quote has swallowed all later rows, which no mode may drop.
            raise _malformed(file, row, layout, first, rows)
        elif csv.mode == "PERMISSIVE":
            flaw = row.flaw or _wrong_length(row, layout)
            yield row._replace(fields=(row.fields + [""] * width)[:width], flaw=flaw)
        first = False


def _wrong_length(row: Record, layout: Layout) -> str:
    found = len(row.fields)
    return (
        f"the row has {found} field{'s' * (found > 1)}, but line {layout.first_line} has {len(layout.names)}"
    )


def _malformed(
    file: TextFile, row: Record, layout: Layout, first: bool, later: Iterator[Record]
) -> DataError:
    text = shown(file.without_end(row.text))
    if row.flaw:
        return DataError(file.path, row.line, f"{row.flaw}: {text}", QUOTE_HINT)
    found, width, problem = len(row.fields), len(layout.names), _wrong_length(row, layout)
    if found < width:
        problem += f', so column "{layout.names[found]}" is missing: {text}'
        hint = 'to fill short rows with nulls, set the option `mode` to "PERMISSIVE"'
        if _is_near_end(later):
            hint = f"if the file is not cut off and this is a note, {FOOTER_HINT}; {hint}"
    else:
        problem += f', so {shown(row.fields[width])} follows the last column "{layout.names[-1]}": {text}'
        hint = f"a value that holds {shown(layout.delimiter)} needs quotes"
        if width == 1:
            hint += ", or another `delimiter`"
        elif not any(row.fields[width:]):
            hint += '; if rows just end in the delimiter, set the option `mode` to "PERMISSIVE"'
    if layout.names[0].startswith("#"):
        hint = f'if line {layout.first_line} is a comment, set the option `comment` to "#"; otherwise, {hint}'
    elif first or width == 1:
        hint = f"if there is a title above the header, set the option `skipRows`; otherwise, {hint}"
    return DataError(file.path, row.line, problem, hint)


def _is_near_end(later: Iterator[Record]) -> bool:
    try:
        return len(list(islice(later, _FOOTER_LINES))) < _FOOTER_LINES
    except DataError:  # The next run will report it.
        return False


def clean_lines(file: TextFile, csv: CsvFormat, layout: Layout, with_flaws: bool) -> Iterator[str]:
    """The rows without a header, as RFC 4180 with `CLEAN_DELIMITER`.

    `with_flaws` adds two fields to each: its text, and what is wrong with it.
    """
    # DuckDB would take a first value's U+FEFF for a byte order mark.
    yield "\ufeff"
    trims = csv.trim_start or csv.trim_end
    for row in data_records(file, csv, layout):
        line = CLEAN_DELIMITER.join(row.fields)
        plain = csv.has_usual_lines and not (trims or '"' in line or CLEAN_DELIMITER in row.text)
        if not plain or (csv.quote and csv.quote in row.text) or (csv.null_value and csv.null_value in line):
            line = CLEAN_DELIMITER.join([_clean(field, csv) for field in row.fields])
        if with_flaws:
            text, flaw = Quoted(file.without_end(row.text)), row.flaw or ""
            line = CLEAN_DELIMITER.join([line, _clean(text, csv), _clean(flaw, csv)])
        yield line + "\n"


def _clean(field: str, csv: CsvFormat) -> str:
    if not isinstance(field, Quoted):
        field = field.lstrip(" \t") if csv.trim_start else field
        field = field.rstrip(" \t") if csv.trim_end else field
        if field in ("", csv.null_value):
            return ""
    return '"' + field.replace('"', '""') + '"'

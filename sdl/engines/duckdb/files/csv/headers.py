"""Which of a file's first rows is the header, and which columns it names."""

import re
from collections import Counter
from collections.abc import Sequence

from sdl.engines.duckdb.files.csv.records import QUOTE_HINT, Quoted, Record
from sdl.engines.formats import CsvFormat
from sdl.engines.streams import DataError, shown
from sdl.sql.types import Schema

SKIP_HINT = "set the option `skipRows` to the number of lines above the header, or to 0 if there are none"
_NUMERIC = re.compile(r"[\s.,:/+-]*\d[\d\s.,:/+-]*")
_YEAR = re.compile(r"(19|20)\d\d")
_PADDING = re.compile(r"^[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+$")
_WORD_BREAKS = re.compile(r"[\s_-]+")


def _trimmed(name: str) -> str:
    return _PADDING.sub("", name)


def name_key(name: str, csv: CsvFormat) -> str:
    """What a declared column and its header have in common. Where one may be missing, that is stricter."""
    name = _trimmed(name).lower()
    return name if csv.relaxed else _WORD_BREAKS.sub("", name) or name


def header_position(rows: list[Record], csv: CsvFormat, declared: Schema | None) -> int:
    if not csv.header or csv.skip_rows is not None:
        return 0
    if declared and declared.fields:
        wanted = {name_key(name, csv) for name in declared.names}
        found = [len(wanted & {name_key(field, csv) for field in row.fields}) for row in rows]
        most = max(found, default=0)
        if most == len(wanted) or (most and csv.relaxed):
            return found.index(most)
    # A title: lines of a single cell, then an empty row, then a row of names.
    position = next((position for position, row in enumerate(rows) if row.filled > 1), 0)
    if position and not rows[position - 1].filled and _looks_like_header(rows[position]):
        below = [row for row in rows[position + 1 :] if row.filled]
        if below and len(below[0].fields) == len(rows[position].fields):
            return position
    return 0


def _looks_like_header(row: Record) -> bool:
    names = {field.strip() for field in row.fields} - {""}
    numbers = [name for name in names if _NUMERIC.fullmatch(name)]
    are_years = 1 < len(numbers) < len(names) and all(map(_YEAR.fullmatch, numbers))
    return len(names) == row.filled >= len(row.fields) - 1 and (not numbers or are_years)


def _numeric_columns(rows: Sequence[Record], width: int) -> dict[int, list[str]]:
    """Those with only numbers and dates, by position."""
    whole = [row.fields for row in rows if len(row.fields) == width]
    columns = ([cell for cell in map(str.strip, column) if cell] for column in zip(*whole, strict=True))
    return {at: cells for at, cells in enumerate(columns) if cells and all(map(_NUMERIC.fullmatch, cells))}


def heads_numbers(row: Record, below: Sequence[Record]) -> bool:
    """Whether the row is all names, of which one stands above a column of numbers."""
    return _looks_like_header(row) and bool(_numeric_columns(below, len(row.fields)))


def check_header(path: str, csv: CsvFormat, header: Record, below: list[Record], is_known: bool) -> None:
    """Refuses what may be a title or a row of data. A header `is_known` if a schema or its writer vouches."""
    if header.flaw:
        raise DataError(path, header.line, f"in the header, {header.flaw}", QUOTE_HINT)
    if csv.skip_rows is not None:
        return
    start = next((position for position, field in enumerate(header.fields) if field), 0)
    gaps = len(header.fields) - start - header.filled
    if gaps > 1 or (gaps and header.filled == 1):
        for row in below:
            if row.filled > header.filled and _looks_like_header(row):
                problem = f"the header has {gaps} unnamed columns, and line {row.line} looks more like one"
                raise DataError(path, header.line, problem, SKIP_HINT)
    if is_known or not below:
        return
    if "header" not in csv.stated and _is_data(header, below):
        problem = f"the first line looks like data, not like a header: {shown(header.text.strip())}"
        raise DataError(path, header.line, problem, "set the option `header` to false, or to true")
    stands_apart = below[0].line > header.line + max(header.text.count("\n"), 1) and not csv.comment
    if gaps or stands_apart or any(_NUMERIC.fullmatch(f) or f.endswith(":") for f in header.fields):
        for position, row in enumerate(below[:5]):
            if row.filled >= header.filled and heads_numbers(row, below[position + 1 :]):
                problem = f"the first line may be a title, since line {row.line} looks more like a header"
                raise DataError(path, header.line, problem, SKIP_HINT)
            if not row.fields[0].endswith(":"):
                break


def _is_data(first: Record, below: list[Record]) -> bool:
    """Whether each column of numbers starts with a number spelt like its others."""
    if not any(map(_NUMERIC.fullmatch, first.fields)):
        return False
    columns = _numeric_columns(below, len(first.fields))
    tops = [first.fields[position].strip() for position in columns]
    if not tops or all(map(_YEAR.fullmatch, tops)) or not first.fields[0]:
        return False
    if len(tops) > 2 and tops[0] in ("0", "1") and tops == [str(int(tops[0]) + n) for n in range(len(tops))]:
        return False  # Numbered columns.
    return all(
        _spelling(top) in map(_spelling, cells) for top, cells in zip(tops, columns.values(), strict=True)
    )


def _spelling(number: str) -> str:
    return re.sub(r"\d+([.,]\d+)?", "0", number.lstrip("+-"))


def column_names(header: Record) -> tuple[tuple[str, ...], frozenset[str]]:
    """The names, and those that repeat. Empty and repeated ones get their position, as in Spark."""
    names = [str(field) if isinstance(field, Quoted) else _trimmed(field) for field in header.fields]
    uses = Counter(name.lower() for name in names)
    repeated = frozenset(name for name, count in uses.items() if count > 1)
    for position, name in enumerate(names):
        if not name or uses[name.lower()] > 1:
            name = f"{name or '_c'}{position}"
            while name.lower() in uses:
                name += "_"
            uses[name.lower()] = 1
            names[position] = name
    return tuple(names), repeated

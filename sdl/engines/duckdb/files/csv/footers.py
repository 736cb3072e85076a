"""Rows at a file's end that are no data."""

from collections import deque
from collections.abc import Iterable, Iterator

from sdl.engines.duckdb.files.csv.records import Record
from sdl.engines.duckdb.files.streams import TextFile
from sdl.engines.formats.totals import is_totals, is_totals_label
from sdl.engines.streams import DataError, shown

FOOTER_HINT = "set the option `skipFooter` to the number of rows that follow the data"


def may_end_in_totals(tail: str, delimiter: str) -> bool:
    """A quick guess from the last bytes, which `without_footer` settles."""
    last = tail.rstrip(delimiter + ' "\t\r\n').replace("\r", "\n").rpartition("\n")[2]
    return is_totals_label(last.lstrip(delimiter + ' "').partition(delimiter)[0])


def without_footer(file: TextFile, rows: Iterable[Record], count: int | None) -> Iterator[Record]:
    """Leaves out the last rows that hold something. Without a `count`, refuses a last row of totals."""
    if count:
        held: deque[Record] = deque()
        filled = 0
        for row in rows:
            if row.flaw and "not closed" in row.flaw:  # It has swallowed rows, so it must be reported.
                yield row
            held.append(row)
            filled += bool(row.filled)
            while held and (filled > count or not held[0].filled):
                filled -= bool(held[0].filled)
                yield held.popleft()
        return
    last = None
    for row in rows:
        if row.fields[0] or any(row.fields):
            last = row
        yield row
    if count is None and last and is_totals(last.fields):
        problem = f"the last row looks like totals: {shown(file.without_end(last.text))}"
        hint = "set the option `skipFooter` to 1 to leave it out, or to 0 to keep it"
        raise DataError(file.path, last.line, problem, hint)

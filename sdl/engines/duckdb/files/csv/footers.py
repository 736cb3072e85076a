"""Rows at a file's end that are no data."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from sdl.engines.duckdb.files.csv.records import Record
from sdl.engines.duckdb.files.streams import TextFile
from sdl.engines.streams import DataError, shown

FOOTER_HINT = "set the option `skipFooter` to the number of rows that follow the data"
_TOTAL = r"(?:(?:grand|sub)[ -]?)?total[es]?|sum|somme|totaal|(?:gesamt)?summe|gesamt(?:ergebnis)?"
_LABEL = re.compile(rf"\W*(?:{_TOTAL})( \(.*\))?\W*", re.IGNORECASE)
_LETTERS = re.compile(r"[^\W\d]{4}")


def is_totals_label(text: str) -> bool:
    return len(text) < 60 and _LABEL.fullmatch(text) is not None


def _is_totals(cells: list[str]) -> bool:
    """A label, then figures, which may have a unit."""
    filled = [cell for cell in cells if cell.strip(' "')]
    return (
        len(filled) > 1
        and is_totals_label(filled[0])
        and all(re.search(r"\d", cell) and not _LETTERS.search(cell) for cell in filled[1:])
    )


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
    if count is None and last and _is_totals(last.fields):
        problem = f"the last row looks like totals: {shown(file.without_end(last.text))}"
        hint = "set the option `skipFooter` to 1 to leave it out, or to 0 to keep it"
        raise DataError(file.path, last.line, problem, hint)

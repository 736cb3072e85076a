"""Finds the table on a sheet: its header, and the rows below."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile
from statistics import median_high
from typing import Any

from sdl.engines.codecs.excel.cells import as_text
from sdl.engines.codecs.excel.sheets import Row, Sheet
from sdl.engines.formats.excel import ExcelFormat
from sdl.engines.formats.totals import is_totals
from sdl.errors import did_you_mean
from sdl.sql.schemas import snake_case
from sdl.sql.types import Schema

_BATCH_CELLS = 250_000
_LOOKAHEAD = 50
_SKIP = "set the option `numLinesToSkip` to the number of rows above the header"


def cleaned(header: str) -> str:
    """SDLB's name for a column, unless that would leave no letter of it."""
    name = snake_case(re.sub(r"[^A-Za-z0-9_]", "", re.sub(r"[\s.-]", "_", header)))
    return name if re.search("[a-z]", name) or not re.search(r"[^\W\d_]", header) else header


def loose(name: str) -> str:
    """What is left of a name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold()) or name


def _is_blank(cell: Any) -> bool:
    return cell is None or (type(cell) is str and not cell.strip())


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row[1]) if not _is_blank(cell)]


class Table:
    def __init__(self, sheet: Sheet, excel: ExcelFormat, declared: Schema | None) -> None:
        self.sheet = sheet
        self._excel = excel
        rows: Iterator[Row] = islice(sheet.rows(), excel.skip_rows, None)
        if not sheet.is_own:
            rows = (row for row in rows if not all(map(_is_blank, row[1])))
        top = list(islice(rows, _LOOKAHEAD))
        is_cover = sum(len(_filled(row)) for row in top) <= (declared is None)
        if is_cover and sheet.others and excel.sheet_name is None:
            raise sheet.error(
                "the sheet holds no table", f"set `sheetName` to one of: {', '.join(sheet.others)}"
            )
        searches = excel.header and excel.skip_rows is None and not sheet.is_own
        if top and searches:
            top = top[self._header_place(top, declared) :]
            self._check_single_header(top)
        self.first_row, cells = top[0] if top else (0, [])
        self.headers = [as_text(cell).strip() if excel.header else "" for cell in cells]
        self.names = self._names()
        self._written = [as_text(cell) for cell in cells] if sheet.is_own else []
        self._rows: Iterator[Row] = chain(top[excel.header :], rows)
        if (limit := excel.row_limit) is not None:
            self._rows = takewhile(lambda row: row[0] <= self.first_row + limit, self._rows)
        if excel.skip_footer or not (sheet.is_own or excel.skip_footer == 0):
            self._rows = self._without_footer(self._rows, excel.skip_footer or 0)

    def _without_footer(self, rows: Iterator[Row], count: int) -> Iterator[Row]:
        held = deque(islice(rows, count))
        last = None
        for row in rows:
            held.append(row)
            yield (last := held.popleft())
        if last and not count and is_totals(list(map(as_text, last[1]))):
            hint = "set the option `skipFooter` to 1 to leave it out, or to 0 to keep it"
            raise self.sheet.error("the last row looks like totals", hint, last[0])

    def _names(self) -> list[str]:
        """Distinct, one for each column of the range."""
        names: dict[str, str] = {}
        for column, header in enumerate(self.headers):
            name = cleaned(header) or f"_c{column}"
            while name.lower() in names:
                name += str(column)
            names[name.lower()] = name
        return list(names.values())

    def _header_place(self, top: list[Row], declared: Schema | None) -> int:
        if declared:
            wanted = set(map(loose, declared.names))
            texts = ([as_text(cell).strip() for cell in cells if cell is not None] for _, cells in top)
            counts = [
                len(wanted & {*map(loose, row), *(loose(cleaned(text)) for text in row)}) for row in texts
            ]
            if max(counts) > len(wanted) // 2:
                return counts.index(max(counts))
        return self._title_rows(top)

    def _title_rows(self, top: list[Row]) -> int:
        """A title is narrow rows above the first wide one, if the rows go on to be wide."""
        filled = list(map(_filled, top))
        widths = list(map(len, filled))
        widest = max(widths)
        place = next(at for at, width in enumerate(widths) if width > max(widest // 2, min(2, widest - 1)))
        (number, cells), header = top[place], filled[place]
        title, below = max(widths[:place], default=0), widths[place + 1 :]
        if not (place and isinstance(cells[header[0]], str)) or (below and median_high(below) <= title):
            return 0
        is_text = all(isinstance(cells[column], str) for column in header)
        is_merged = any(row == top[0][0] and right > left for (row, left), (_, right) in self.sheet.merges)
        is_apart = number - top[0][0] > place
        if title == 1:
            is_title = is_apart or is_merged or (len(header) > 2 and place <= 3)
        else:
            # A header whose first name is missing, as above an index, starts further right.
            is_title = (
                is_apart and is_text and all(row[0] <= header[0] or len(row) == 1 for row in filled[:place])
            )
        if is_title and (below or place == 1):
            return place
        if is_title or (is_text and 2 * title <= len(header)):
            raise self.sheet.error(f"this row or row {number + 1} may be the header", _SKIP, top[0][0])
        return 0

    def _check_single_header(self, top: list[Row]) -> None:
        below = {column + self._excel.first_column for row in top[1:2] for column in _filled(row)}
        for (row, left), (_, right) in self.sheet.merges:
            if row == top[0][0] and sum(left <= column <= right for column in below) > 1:
                problem = "a merged cell of the header spans several columns"
                raise self.sheet.error(problem, _SKIP, row, max(0, left - self._excel.first_column))

    def columns_of(self, schema: Schema, declared: bool) -> list[int | None]:
        """The column of each field."""
        if not self._excel.header:
            return [column if column < len(self.names) else None for column in range(len(schema.fields))]
        found: list[int | None] = [None] * len(schema.fields)
        spellings: list[tuple[Sequence[str], Any]] = [
            (self._written, str.lower),
            (self.names, str.lower),
            (self.headers, str.lower),
            (self.headers, loose),
            (self.names, loose),
        ]
        for names, key in spellings:
            taken = set(found)
            free = {
                key(name): column for column, name in reversed(list(enumerate(names))) if column not in taken
            }
            for place, field in enumerate(schema):
                if found[place] is None:
                    found[place] = free.pop(key(field.name), None)
        if declared and self.names and None in found:
            name = schema.names[found.index(None)]
            named = [name for name, header in zip(self.names, self.headers, strict=True) if header]
            hint = did_you_mean(name, named) or f"it has {', '.join(named[:30])}"
            if self.sheet.others and set(found) == {None}:
                hint += f"; `sheetName` chooses another sheet: {', '.join(self.sheet.others)}"
            raise self.sheet.error(f'the header has no column "{name}"', hint, self.first_row)
        return found

    def batches(self) -> Iterator[tuple[Sequence[int], list[Sequence[Any]]]]:
        """The numbers of some rows, and their cells by column."""
        while rows := list(islice(self._rows, _BATCH_CELLS // max(len(self.names), 1))):
            self.sheet.file.check()
            numbers, cells = zip(*rows, strict=True)
            yield numbers, list(zip(*cells, strict=True))

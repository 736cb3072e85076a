"""A workbook's chosen sheet, as rows of Python values."""

import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile
from zlib import error as InflateError

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from sdl.engines.codecs.excel import package, trial
from sdl.engines.codecs.inputs import Input
from sdl.engines.formats.excel import ExcelFormat, column_letters
from sdl.errors import SdlError, did_you_mean

Row = tuple[int, list[Any]]
"""Its number, from 0, and its cells from the first column of the range."""

_OLD_FORMAT = b"\xd0\xcf\x11\xe0"
_MAX_FILE_BYTES = 2 << 30
_DAMAGE = (
    CalamineError,
    BadZipFile,
    InflateError,
    ParseError,
    EOFError,
    KeyError,
    OverflowError,
    RuntimeError,
)


@contextmanager
def _explained(file: Input) -> Iterator[None]:
    try:
        yield
    except PasswordError as error:
        raise file.error("it is encrypted", "save it without a password") from error
    except ValueError as error:
        raise file.error(f"cannot be read: {error}") from error
    except BaseException as error:
        # Rust's panics have a class that cannot be imported.
        if not (isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException"):
            raise
        raise file.error(f"cannot be read: it is cut off, damaged or no workbook ({error})") from error


class Sheet:
    def __init__(self, file: Input, excel: ExcelFormat) -> None:
        self.file = file
        self._excel = excel
        with file.open() as stream:
            content = stream.read(_MAX_FILE_BYTES + 1)
        if len(content) > _MAX_FILE_BYTES:
            raise file.error(f"it has over {_MAX_FILE_BYTES >> 30} GB")
        if not content.startswith((b"PK", _OLD_FORMAT)):
            hint = "if it is CSV or a web page under Excel's ending, open it in Excel and save it as xlsx"
            raise file.error("it is no workbook", hint) if content else file.error("it is empty")
        with _explained(file):
            archive = ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
            if archive:
                package.check_size(archive)
            else:
                trial.check_xls(content)
            with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
                self.name = self._chosen(workbook)
                self.others = [name for name in workbook.sheet_names if name != self.name]
                self._odd = package.odd_cells(archive, self.name) if archive else {}
                self._cells = workbook.get_sheet_by_name(self.name, load_merged_cells=True)
        own_rows = package.own_rows(archive) if archive else None
        self.is_own = own_rows is not None
        """Whether `sdl` wrote it, so that it has no title, and its empty rows are rows of nulls."""
        self.merges = self._cells.merged_cell_ranges or []
        corners = [self._cells.end or (-1, -1), ((own_rows or 0) - 1, -1), *self._odd]
        self._height, self._width = (max(corner[axis] for corner in corners) + 1 for axis in (0, 1))

    def _chosen(self, workbook: CalamineWorkbook) -> str:
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names, wanted = [sheet.name for sheet in sheets], self._excel.sheet_name
        if wanted is None:
            found = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
        else:
            found = [name for name in names if name == wanted]
            found = found or [name for name in names if name.strip().lower() == wanted.strip().lower()]
        if not found:
            hint = did_you_mean(wanted or "", names) or f"its sheets are: {', '.join(workbook.sheet_names)}"
            raise self.file.error(
                f'it has no sheet "{wanted}"' if wanted else "it has no sheet of cells", hint
            )
        return found[0]

    def rows(self) -> Iterator[Row]:
        """All from the top, equally long. Cells that are merged downwards repeat their value."""
        odd: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for (number, column), value in self._odd.items():
            odd[number].append((column, value))
        merges: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for (top, left), (bottom, _) in self.merges:
            if bottom > top and left < self._width:
                merges[top].append((left, bottom))
        repeated: dict[int, tuple[Any, int]] = {}
        margin = [None] * (self._cells.start or (0, 0))[1]
        first, end = self._excel.first_column, self._excel.last_column + 1
        stored = self._cells.iter_rows(preserve_errors=True, empty_as_none=True)
        with _explained(self.file):
            for number, found in zip(range(self._height), chain(stored, repeat([])), strict=False):
                cells: list[Any] = margin + found
                cells += [None] * (self._width - len(cells))
                for column, value in odd.get(number, ()):
                    cells[column] = value
                if repeated:
                    repeated = {column: held for column, held in repeated.items() if held[1] >= number}
                    for column, (value, _) in repeated.items():
                        cells[column] = value
                for column, bottom in merges.get(number, ()):
                    repeated[column] = cells[column], bottom
                yield number, cells[first:end]

    def error(
        self, problem: str, hint: str | None = None, row: int | None = None, column: int | None = None
    ) -> SdlError:
        """`column` counts from the first of the range."""
        at = f'sheet "{self.name}"' + (f", row {row + 1}" if row is not None else "")
        if row is not None and column is not None:
            at += f" (cell {column_letters(self._excel.first_column + column)}{row + 1})"
        return self.file.error(problem, hint, at)

"""Excel workbooks."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, Literal

from sdl.config import secrets
from sdl.config.model import ConfigObject, Text
from sdl.context import Context
from sdl.dataobjects.files.base import FileDataObject
from sdl.engines.base import Frame
from sdl.engines.formats import Format, options
from sdl.engines.formats.excel import MAX_COLUMNS, SHEET_NAME, ExcelFormat, column_number
from sdl.errors import SdlError


class ExcelOptions(ConfigObject, frozen=True, kw_only=True):
    """Where on which sheet the table is, and how its values are spelt."""

    sheet_name: str | None = None
    """In any letter case. Without it, the first visible sheet is read."""
    num_lines_to_skip: int | None = None
    """Rows above the header. Without it, a title is recognised. For reading only."""
    skip_footer: int | None = None
    """Rows below the data, not counting empty ones. Without it, a last row of totals is an error. For
    reading only."""
    start_column: Text | None = None
    """The letters of the first column. For reading only."""
    end_column: Text | None = None
    """The letters of the last column."""
    row_limit: int | None = None
    """How many rows of the sheet are read after the table's first one."""
    use_header: bool = True
    """Whether the first row names the columns. Otherwise they go by position."""
    treat_empty_values_as_nulls: bool | None = None
    """Whether empty text is null. Unless this is set, it is, except in the files that `sdl` wrote."""
    infer_schema: bool = True
    """Whether types come from the cells of all rows. Otherwise all columns are strings."""
    timestamp_format: Text | None = None
    """A date pattern for text that is read as a timestamp, and for showing written ones. Without it,
    `dd-MM-yyyy HH:mm:ss`. ISO 8601 is always read."""
    date_format: Text | None = None
    """The same for dates, which are otherwise ISO 8601."""
    decimal_separator: Literal[".", ","] = "."
    """In numbers that were typed as text."""
    thousands_separator: Literal[".", ",", "'", " "] | None = None
    """In numbers that were typed as text."""
    mode: Literal["FAILFAST", "PERMISSIVE", "DROPMALFORMED"] = "FAILFAST"
    """Whether a cell that holds an error or does not fit its type fails, is null or drops its row."""
    excerpt_size: int | None = None
    """Has no effect: types come from all rows."""
    max_rows_in_memory: int | None = None
    """Has no effect."""

    def problems(self) -> Iterator[SdlError]:
        for attribute in ("num_lines_to_skip", "skip_footer", "row_limit"):
            if (getattr(self, attribute) or 0) < 0:
                yield SdlError("a number of rows cannot be negative", self.span_of(attribute))
        for letters in (self.start_column, self.end_column):
            if letters is not None and not _is_column(letters):
                yield SdlError(f'"{letters}" is no column', letters.span, "write its letters, from A to XFD")
        start, end = self.start_column, self.end_column
        if (
            start
            and end
            and _is_column(start)
            and _is_column(end)
            and column_number(end) < column_number(start)
        ):
            yield SdlError('"endColumn" comes before "startColumn"', end.span)
        for pattern in (self.timestamp_format, self.date_format):
            if pattern is not None and not secrets.is_pending(pattern):
                try:
                    options.date_pattern(pattern)
                except (ValueError, SdlError) as error:
                    yield SdlError(f'"{pattern}" is no usable date pattern', pattern.span, str(error))
        if self.thousands_separator == self.decimal_separator:
            span = self.span_of("thousands_separator")
            yield SdlError('"thousandsSeparator" is also the decimal separator', span, "set decimalSeparator")


def _is_column(letters: str) -> bool:
    return bool(re.fullmatch("[A-Za-z]{1,3}", letters)) and column_number(letters) < MAX_COLUMNS


class ExcelFileDataObject(FileDataObject, frozen=True, kw_only=True):
    """One sheet of each workbook: xlsx or xls when read, xlsx when written. Needs the extra `excel`."""

    default_pattern: ClassVar[str] = "*.xls*"

    excel_options: ExcelOptions = ExcelOptions()
    """The sheet, the range and the spelling of values."""

    @cached_property
    def file_format(self) -> Format:
        given = self.excel_options
        return ExcelFormat(
            sheet_name=given.sheet_name and str(given.sheet_name),
            skip_rows=given.num_lines_to_skip,
            skip_footer=given.skip_footer,
            first_column=column_number(given.start_column or "A"),
            last_column=column_number(given.end_column or "XFD"),
            row_limit=given.row_limit,
            header=given.use_header,
            empty_as_null=given.treat_empty_values_as_nulls,
            infer_types=given.infer_schema,
            timestamp_format=given.timestamp_format and str(given.timestamp_format),
            date_format=given.date_format and str(given.date_format),
            decimal_separator=given.decimal_separator,
            thousands_separator=given.thousands_separator or "",
            mode=given.mode,
        )

    def file_name_for(self, name: str) -> str:
        return super().file_name_for(name if self._matches(name) else f"{name}.xlsx")

    def accept(self, context: Context, frame: Frame) -> Frame:
        """Only rows are refused with such options: whole workbooks may still be copied here."""
        given = self.excel_options
        moved = {
            "numLinesToSkip": given.num_lines_to_skip and given.span_of("num_lines_to_skip"),
            "skipFooter": given.skip_footer and given.span_of("skip_footer"),
            "startColumn": column_number(given.start_column or "A") and given.span_of("start_column"),
        }
        for key, span in moved.items():
            if span:
                raise SdlError(f'"{key}" is for reading only', span, "write to an object without it")
        if given.sheet_name is not None and not re.fullmatch(SHEET_NAME, given.sheet_name):
            hint = "it has 1 to 31 characters, and none of []:*?/\\"
            raise SdlError(
                f'Excel allows no sheet named "{given.sheet_name}"', given.span_of("sheet_name"), hint
            )
        name = self.spark_repartition and self.spark_repartition.filename
        if name and not name.lower().endswith(".xlsx"):
            raise SdlError("only xlsx is written", name.span, "end the name in .xlsx")
        return super().accept(context, frame)

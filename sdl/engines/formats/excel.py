"""Excel workbooks and their options."""

import re
from collections.abc import Mapping
from typing import ClassVar

from sdl.engines.formats.common import FILE_OPTIONS, VALUE_OPTIONS, TextualFormat
from sdl.engines.formats.options import IGNORED, Option, boolean
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.types import DataType, Schema

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
SHEET_NAME = r"(?!')[^\[\]:*?/\\\x00-\x1f]{1,31}(?<!')"
DEFAULT_TIMESTAMP_FORMAT = "dd-MM-yyyy HH:mm:ss"


def column_number(letters: str) -> int:
    """A is 0."""
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def column_letters(number: int) -> str:
    before, last = divmod(number, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def _sheet_of(address: str) -> str | None:
    if not (found := re.fullmatch(rf"(?:'?({SHEET_NAME})'?!)?[Aa]1", address)):
        raise ValueError("it must be like 'Orders'!A1; for another range, use an ExcelFileDataObject")
    return found[1] and found[1].replace("''", "'")


class ExcelFormat(TextualFormat, frozen=True, kw_only=True):
    name: ClassVar[str] = "excel"
    endings: ClassVar[tuple[str, ...]] = ("xlsx", "xlsm", "xlsb", "xls")
    option_table: ClassVar[Mapping[str, Option]] = {
        **FILE_OPTIONS,
        **{key: VALUE_OPTIONS[key] for key in ("dateFormat", "timestampFormat", "mode")},
        "dataAddress": Option("sheet_name", _sheet_of),
        "header": Option("header", boolean),
        "inferSchema": Option("infer_types", boolean),
        "treatEmptyValuesAsNulls": Option("empty_as_null", boolean),
        "excerptSize": IGNORED,
        "maxRowsInMemory": IGNORED,
    }
    """Those of spark-excel, for a RawFileDataObject."""

    sheet_name: str | None = None
    skip_rows: int | None = None
    """None has the header looked for."""
    skip_footer: int | None = None
    """None refuses a last row of totals."""
    first_column: int = 0
    last_column: int = MAX_COLUMNS - 1
    row_limit: int | None = None
    header: bool = True
    empty_as_null: bool | None = None
    """None is true, except for the files that `sdl` wrote."""
    infer_types: bool = True

    def reads(self, file_name: str) -> bool:
        # Excel keeps a `~$` file beside each open workbook.
        return not file_name.startswith("~$") and super().reads(file_name)

    def _holds(self, data_type: DataType) -> bool:
        return not types.is_nested(data_type) and super()._holds(data_type)

    def check_writable(self, schema: Schema) -> None:
        super().check_writable(schema)
        if len(schema.fields) > self.last_column + 1:
            raise SdlError(
                f"{len(schema.fields):,} columns do not fit a sheet that ends at the column "
                + column_letters(self.last_column)
            )

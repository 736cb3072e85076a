"""CSV and its options."""

import re
from collections.abc import Mapping
from typing import ClassVar, Self

from msgspec.structs import replace

from sdl.engines.formats.common import VALUE_OPTIONS, TextualFormat
from sdl.engines.formats.options import (
    IGNORED,
    Option,
    OptionError,
    boolean,
    character,
    check_separators,
    count,
    given_key,
    not_empty,
    one_of,
    only,
)
from sdl.sql import types
from sdl.sql.types import DataType

_PART = re.compile(r"part-([mr]-)?(\d|[0-9a-f]{8})")


def _delimiter(text: str) -> str:
    # Spark takes a backslash and a letter for the control character.
    text = text.replace("\\t", "\t").replace("\\u0001", "\x01").replace("\\\\", "\\")
    if "\n" in text or "\r" in text:
        raise ValueError("it must hold no line break")
    return not_empty(text)


class CsvFormat(TextualFormat, frozen=True, kw_only=True):
    name: ClassVar[str] = "csv"
    endings: ClassVar[tuple[str, ...]] = ("csv", "tsv", "psv", "tab")
    neutral_endings: ClassVar[tuple[str, ...]] = ("txt", "dat", "data")
    option_table: ClassVar[Mapping[str, Option]] = {
        **VALUE_OPTIONS,
        "delimiter": Option("delimiter", _delimiter),
        "sep": Option("delimiter", _delimiter),
        "quote": Option("quote", character),
        "escape": Option("escape", character),
        "comment": Option("comment", character),
        "header": Option("header", boolean),
        "skipRows": Option("skip_rows", count),
        "skipFooter": Option("skip_footer", count),
        "skipEmptyRows": Option("skip_empty_rows", boolean),
        "inferSchema": Option("infer_types", boolean),
        "preferDate": Option("prefer_date", boolean),
        "nullValue": Option("null_value"),
        "emptyValue": Option("empty_value"),
        "nanValue": Option("nan", not_empty),
        "positiveInf": Option("infinity", not_empty),
        "negativeInf": Option("negative_infinity", not_empty),
        "decimalSeparator": Option("decimal_separator", one_of({".": ".", ",": ","})),
        "thousandsSeparator": Option("thousands_separator", one_of({mark: mark for mark in ".,' "})),
        "quoteAll": Option("quote_all", boolean),
        "ignoreLeadingWhiteSpace": Option("trim_start", boolean),
        "ignoreTrailingWhiteSpace": Option("trim_end", boolean),
        "escapeQuotes": only("true"),
        "charToEscapeQuoteEscaping": only("\\", "\0"),
        "unescapedQuoteHandling": only("RAISE_ERROR", hint="set `escape`, `quote` or `mode`"),
        "enforceSchema": only("false", hint="to match by position, set header = false and skipRows = 1"),
        "columnPruning": IGNORED,
        "inputBufferSize": IGNORED,
        "maxCharsPerColumn": IGNORED,
        "maxColumns": IGNORED,
    }

    delimiter: str | None = None
    """Unset: a comma, unless a file that is read plainly has another."""
    quote: str = '"'
    escape: str = ""
    """Unset: a quote within quotes is doubled."""
    comment: str = ""
    header: bool = True
    skip_rows: int | None = None
    """Lines above the header. Unset: a title that an empty row sets apart."""
    skip_footer: int | None = None
    """Rows below the data, not counting empty ones. Unset: a last row of totals is an error."""
    skip_empty_rows: bool | None = None
    """Rows of only nulls. Unset: skipped, unless there is a `null_value` or a program wrote the file."""
    infer_types: bool = False
    prefer_date: bool = True
    null_value: str = ""
    empty_value: str | None = None
    quote_all: bool = False
    trim_start: bool = False
    trim_end: bool = False
    stated: frozenset[str] = frozenset()
    """The options that were given, in lower case. A doubt about a file ends once its option is set."""
    has_own_names: bool = False
    """Whether written files are not named `part-*`."""

    relaxed: ClassVar[bool] = False

    @property
    def corrupt_columns(self) -> tuple[str, ...]:
        return ()

    def is_generated(self, path: str) -> bool:
        """Whether a program wrote the file, so that it has no title, padding or totals."""
        return self.has_own_names or bool(_PART.match(path.partition("!/")[0].rpartition("/")[2]))

    @classmethod
    def from_options(cls, given: Mapping[str, str]) -> Self:
        csv = super().from_options(given)
        delimiter = csv.delimiter or ","
        for name, mark in (("quote", csv.quote), ("escape", csv.escape), ("comment", csv.comment)):
            if mark and mark in delimiter:
                key = given_key(given, name, "sep", "delimiter")
                raise OptionError(key, f"the delimiter cannot hold the {name} character {mark}")
        if any(mark and mark in csv.null_value for mark in (delimiter, csv.quote, "\n", "\r")):
            key = given_key(given, "nullValue")
            raise OptionError(key, f'the option "{key}" cannot hold the delimiter, a quote or a line break')
        check_separators(csv.decimal_separator, csv.thousands_separator, given)
        return replace(csv, stated=frozenset(key.lower() for key in given))

    def _holds(self, data_type: DataType) -> bool:
        return super()._holds(data_type) and not types.is_nested(data_type)


class RelaxedCsvFormat(CsvFormat, frozen=True, kw_only=True):
    """CSV whose files may lack declared columns, and whose lines are trimmed."""

    relaxed: ClassVar[bool] = True
    option_table: ClassVar[Mapping[str, Option]] = {
        **CsvFormat.option_table,
        "header": only("true", hint="columns are found by the header"),
        "inferSchema": only("false", hint="`schema` gives the types"),
        "columnNameOfCorruptRecord": Option("corrupt_column", not_empty),
    }

    missing_is_corrupt: bool = False
    superfluous_is_corrupt: bool = False
    corrupt_column: str = "_corrupt_record"

    @property
    def corrupt_columns(self) -> tuple[str, ...]:
        """Under PERMISSIVE they get a corrupt row's text, and what is wrong with it. In lower case."""
        return self.corrupt_column.lower(), f"{self.corrupt_column.lower()}_msg"

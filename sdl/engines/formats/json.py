"""JSON and its options."""

from collections.abc import Mapping
from typing import ClassVar

from sdl.engines.formats.common import VALUE_OPTIONS, TextualFormat
from sdl.engines.formats.options import Option, boolean, only
from sdl.sql import types
from sdl.sql.types import DataType, MapType

_STANDARD_ONLY = only("false", hint="files must be standard JSON")
_DECLARE = only("false", hint="declare a `schema`")


def _line_end(text: str) -> str:
    if text not in ("\n", "\r\n", "\r"):
        raise ValueError("it must be a line break")
    return text


class JsonFormat(TextualFormat, frozen=True, kw_only=True):
    name: ClassVar[str] = "json"
    endings: ClassVar[tuple[str, ...]] = ("json", "jsonl", "ndjson", "ldjson", "jsonlines", "geojson")
    neutral_endings: ClassVar[tuple[str, ...]] = ("txt", "dat", "data")
    option_table: ClassVar[Mapping[str, Option]] = {
        **VALUE_OPTIONS,
        "lineSep": Option("line_separator", _line_end),
        "primitivesAsString": Option("primitives_as_string", boolean),
        "dropFieldIfAllNull": Option("drop_null_columns", boolean),
        "ignoreNullFields": Option("omit_nulls", boolean),
        "allowBackslashEscapingAnyCharacter": _STANDARD_ONLY,
        "allowComments": _STANDARD_ONLY,
        "allowNumericLeadingZeros": _STANDARD_ONLY,
        "allowSingleQuotes": _STANDARD_ONLY,
        "allowUnquotedControlChars": _STANDARD_ONLY,
        "allowUnquotedFieldNames": _STANDARD_ONLY,
        "allowNonNumericNumbers": only("true"),
        "inferTimestamp": _DECLARE,
        "prefersDecimal": _DECLARE,
        "pretty": only("false"),
        "writeNonAsciiCharacterAsCodePoint": only("false"),
    }

    primitives_as_string: bool = False
    drop_null_columns: bool = False
    omit_nulls: bool = True

    def _holds(self, data_type: DataType) -> bool:
        if isinstance(data_type, MapType) and types.is_nested(data_type.key):
            return False
        return super()._holds(data_type)

"""A frame as CSV files."""

import re

from sdl.engines.base import Written
from sdl.engines.duckdb.files.csv.layout import DELIMITERS
from sdl.engines.duckdb.files.output import VERBATIM, Output
from sdl.engines.duckdb.files.spelling import Speller
from sdl.engines.formats import CsvFormat
from sdl.sql import types
from sdl.sql.duckdb_names import quote_name, quote_text
from sdl.sql.types import Field

_ODD_NAME = re.compile(rf"[{re.escape(DELIMITERS)}]|^[\s\ufeff]|\s$|^sep=", re.IGNORECASE)


def write(output: Output, csv: CsvFormat) -> Written:
    speller = Speller(output.session, csv)
    texts = [_trimmed(speller.text(column, field.type), field, csv) for column, field in output.columns]
    names, delimiter = output.schema.names, csv.delimiter or ","
    if _duckdb_quotes_right(csv, delimiter, names):
        selection = [f"{text} AS {quote_name(name)}" for text, name in zip(texts, names, strict=True)]
        options = f"DELIMITER {quote_text(delimiter)}"
    else:
        fields = [
            _field(text, field, csv, delimiter) for text, field in zip(texts, output.schema, strict=True)
        ]
        header = delimiter.join(_header_field(name, csv, delimiter) for name in names)
        selection = [f"concat_ws({quote_text(delimiter)}, {', '.join(fields)}) AS {quote_name(header)}"]
        options = VERBATIM
    return output.copy_lines(selection, f"HEADER {csv.header}, {options}", csv, speller.clock.helpers)


def _duckdb_quotes_right(csv: CsvFormat, delimiter: str, names: list[str]) -> bool:
    return (
        csv.quote == '"'
        and csv.escape in ("", '"')
        and not (csv.quote_all or csv.null_value or csv.comment or csv.empty_value is not None)
        and csv.header
        and csv.has_usual_lines
        and delimiter in tuple(DELIMITERS)
        and len(names) > 1
        and not any(map(_ODD_NAME.search, names))
    )


def _trimmed(text: str, field: Field, csv: CsvFormat) -> str:
    if field.type == types.STRING:
        text = f"ltrim({text}, ' \t')" if csv.trim_start else text
        text = f"rtrim({text}, ' \t')" if csv.trim_end else text
    return text


def _marks(csv: CsvFormat, delimiter: str) -> str:
    """The characters that a bare field must not hold."""
    return "\r\n" + delimiter + csv.line_separator + csv.quote


def _header_field(name: str, csv: CsvFormat, delimiter: str) -> str:
    risky = set(name) & set(_marks(csv, delimiter) + csv.comment) or _ODD_NAME.search(name)
    if not (csv.quote and (csv.quote_all or risky)):
        return name
    escape = csv.escape or csv.quote
    return csv.quote + re.sub(f"[{re.escape(csv.quote + escape)}]", lambda m: escape + m[0], name) + csv.quote


def _field(text: str, field: Field, csv: CsvFormat, delimiter: str) -> str:
    quote, escape = csv.quote, csv.escape or csv.quote
    if quote:
        inner = text
        for mark in dict.fromkeys([escape, quote]):
            inner = f"replace({inner}, {quote_text(mark)}, {quote_text(escape + mark)})"
        quoted = f"{quote_text(quote)} || {inner} || {quote_text(quote)}"
        # Also what a reader could take for another delimiter, a comment or a byte order mark.
        others = "" if csv.delimiter else DELIMITERS
        marks = _marks(csv, delimiter) + others + csv.comment + "\ufeff"
        risky = f"{_holds_any(text, marks)} OR {text} = {quote_text(csv.null_value)}"
        risky = (
            "true" if csv.quote_all else f"{risky} OR regexp_matches({text}, '^(?i:sep=|[\\s\\pZ\\pC]+$)')"
        )
    else:
        problem = f'the column "{field.name}" holds the delimiter or a line break, and `quote` is off: '
        quoted = f"error({quote_text(problem)} || {text})"
        breaks = {delimiter, "\r", "\n", csv.line_separator}
        risky = " OR ".join(f"contains({text}, {quote_text(mark)})" for mark in sorted(breaks))
    empty = quote * 2 if csv.empty_value is None else csv.empty_value
    return (
        f"CASE WHEN {text} IS NULL THEN {quote_text(csv.null_value)} "
        f"WHEN {text} = '' THEN {quote_text(empty)} WHEN {risky} THEN {quoted} ELSE {text} END"
    )


def _holds_any(text: str, characters: str) -> str:
    codes = "".join(f"\\x{{{ord(character):x}}}" for character in sorted(set(characters)))
    return f"regexp_matches({text}, '[{codes}]')"

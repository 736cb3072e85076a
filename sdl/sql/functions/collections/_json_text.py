"""Finds the documents and results on which DuckDB's JSON differs from Spark's. Those go to Python."""

from sdl.sql.duckdb_names import quote_text
from sdl.sql.rules.helpers import arrow_function
from sdl.sql.rules.templates import Sql, fill

_NOT_A_NUMBER = ("NaN", "nan", "NAN", "Inf", "inf", "INF")
_BARE_WORD = r"(?i)(nan|inf|infinity)\s*([,\]}]|$)"
_TRAILING_COMMA = r",\s*[\]}]"
# Java writes these with an exponent. It also escapes characters beyond U+FFFF.
_ODD_NUMBER = r"-?(0\.000\d+|\d{8,}\.\d+|[\d.]+[eE][+-]?\d+|NaN|Infinity)"
_ODD_TEXT = rf"^{_ODD_NUMBER}$|^[\[{{](.*[\[:,])?{_ODD_NUMBER}[,\]}}]|^[\[{{].*[\x{{10000}}-\x{{10FFFF}}]"


def in_python(name: str, *arguments: Sql) -> str:
    return arrow_function(f"{__package__}._json_fallbacks:{name}")(*arguments)


def may_be_lax(document: str) -> str:
    """Of a cheap document. DuckDB takes a trailing comma and any spelling of NaN, which Spark does not."""
    mentions = " OR ".join(f"contains({document}, '{word}')" for word in _NOT_A_NUMBER)
    has_word = f"CASE WHEN {mentions} THEN regexp_matches({document}, '{_BARE_WORD}') ELSE false END"
    return f"(regexp_matches({document}, '{_TRAILING_COMMA}') OR {has_word})"


def repeats_a_key(keys: Sql) -> str:
    template = (
        "CASE WHEN len({0}) > 100 THEN list_unique({0}) < len({0})"
        " ELSE len(list_filter({0}, lambda key, i: list_position({0}, key) < i)) > 0 END"
    )
    return fill(template, keys)


def may_be_written_otherwise(text: str) -> str:
    """Of a cheap value that DuckDB has written as JSON."""
    is_candidate = (
        f"{text} < ':' OR prefix({text}, '[') OR prefix({text}, '{{') OR {text} IN ('NaN', 'Infinity')"
    )
    return f"(CASE WHEN {is_candidate} THEN regexp_matches({text}, {quote_text(_ODD_TEXT)}) ELSE false END)"

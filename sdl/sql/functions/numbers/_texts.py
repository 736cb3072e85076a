"""Reads and prints numbers and booleans as Spark does. A reader gives null for what it cannot read."""

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.rules.templates import Sql, fill, let, refusal
from sdl.sql.rules.value import Value
from sdl.sql.types import DataType, DecimalType

_BLANKS = r"[\x00-\x20]*"
_CONTROLS = r"[\x00-\x20\x7f]*"
_FRACTION = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_NOT_FINITE = r"(?i:[+-]?inf(?:inity)?|nan)|[+-]NaN"
_HEXADECIMAL = r"(?i:[+-]?0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)p[+-]?\d+[df]?)"
_TRUTHS = {"true": "'true', 't', 'yes', 'y', '1'", "false": "'false', 'f', 'no', 'n', '0'"}


def _matched(text: str, pattern: str, padding: str, rest: str = "") -> str:
    return f"regexp_extract({text}, '^{padding}({pattern}){rest}{padding}$', 1)"


def read_integral(text: str, target: DataType, *, drops_fraction: bool) -> str:
    """DuckDB also reads `1e3`, `1_000` and `0x1F`, so it is trusted only with what it prints back."""
    kind = duckdb_type(target)
    digits = _matched(text, r"[+-]?\d+", _CONTROLS, r"(?:\.\d*)?" if drops_fraction else "")
    bare = rf"WHEN regexp_full_match({text}, '{_CONTROLS}[+-]?\.\d*{_CONTROLS}') THEN 0 " * drops_fraction
    template = "CASE WHEN CAST({0} AS VARCHAR) = {text} THEN {0} {bare}ELSE TRY_CAST({digits} AS {kind}) END"
    return fill(template, f"TRY_CAST({text} AS {kind})", text=text, bare=bare, digits=digits, kind=kind)


def read_floating(text: str, target: DataType) -> str:
    """DuckDB also reads `1_000`, `+-1` and more spellings of NaN."""
    kind = duckdb_type(target)
    return fill(
        "CASE WHEN isfinite({0}) AND {text} >= '-' AND NOT contains({text}, '_') THEN {0}"
        " WHEN regexp_full_match({text}, '{hexadecimal}') THEN {refuse}"
        " ELSE coalesce(TRY_CAST({number} AS {kind}), TRY_CAST({word} AS {kind})) END",
        f"TRY_CAST({text} AS {kind})",
        text=text,
        kind=kind,
        hexadecimal=_BLANKS + _HEXADECIMAL + _BLANKS,
        refuse=refusal("the hexadecimal fraction '{}'", text),
        number=_matched(text, _FRACTION, _BLANKS, "[dDfF]?"),
        word=_matched(text, _NOT_FINITE, _BLANKS),
    )


def read_decimal(text: str, target: DecimalType) -> str:
    kind = duckdb_type(target)
    foreign = rf"regexp_full_match({text}, '{_BLANKS}[\p{{Nd}}.eE+-]*[^\P{{Nd}}\d][\p{{Nd}}.eE+-]*{_BLANKS}')"
    return (
        f"coalesce(CASE WHEN NOT contains({text}, '_') THEN TRY_CAST({text} AS {kind}) END,"
        f" CASE WHEN {foreign} THEN {refusal('a cast of the digits {} to a decimal', text)}"
        f" ELSE TRY_CAST({_matched(text, _FRACTION, _BLANKS)} AS {kind}) END)"
    )


def read_boolean(text: str) -> str:
    def truth(word: str) -> str:
        tests = " ".join(f"WHEN {{0}} IN ({words}) THEN {result}" for result, words in _TRUTHS.items())
        return fill(f"CASE {tests} END", word)

    word = f"lower({_matched(text, '[[:alnum:]]+', _CONTROLS)})"
    return f"coalesce({truth(text)}, {truth(word)})"


def print_floating(number: Value) -> str:
    """Both engines find the shortest digits, but Java turns to an exponent sooner."""
    smallest = "WHEN '5e-324' THEN '4.9E-324'" if number.type == t.DOUBLE else "WHEN '1e-45' THEN '1.4E-45'"

    def scientific(text: str) -> str:
        mantissa = rf"regexp_replace(trim(replace(split_part({text}, 'e', 1), '.', ''), '0'), '^.', '\0.')"
        exponent = (
            f"CASE WHEN contains({text}, 'e') THEN CAST(split_part({text}, 'e', 2) AS INTEGER)"
            f" WHEN {text} LIKE '0%' THEN -4 ELSE strpos({text}, '.') - 2 END"
        )
        rest = f"replace({mantissa} || 'E', '.E', '.0E') || {exponent}"
        return f"CASE {text} WHEN 'nan' THEN 'NaN' WHEN 'inf' THEN 'Infinity' {smallest} ELSE {rest} END"

    def printed(x: str) -> str:
        return (
            f"(CASE WHEN abs({x}) < 1e7 AND (abs({x}) >= 1e-3 OR {x} = 0) THEN CAST({x} AS VARCHAR)"
            f" ELSE if({x} < 0, '-', '') || {let([f'CAST(abs({x}) AS VARCHAR)'], scientific)} END)"
        )

    return let([number], printed)


def print_decimal(number: Sql, source: DecimalType, *, is_plain: bool) -> str:
    """Unless it is plain, a number below a millionth has an exponent."""
    text = f"CAST({number} AS VARCHAR)"
    if source.precision == source.scale:
        text = f"replace({text}, '.', '0.')"
    if is_plain or source.scale <= 6:
        return text
    return fill(
        r"CASE WHEN NOT starts_with(ltrim({0}, '-'), '0.000000') THEN {0} ELSE"
        r" regexp_replace(regexp_replace({0}, '0\.0*(\d)', '\1.'), '\.$', '')"
        " || 'E' || (greatest(length(ltrim({0}, '-0.')), 1) - 1 - {scale}) END",
        text,
        scale=source.scale,
    )

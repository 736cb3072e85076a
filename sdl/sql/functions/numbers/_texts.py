"""Reads and prints numbers and booleans as Spark does. A reader gives null for what it cannot read."""

from decimal import Decimal

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type
from sdl.sql.functions.numbers._integers import bounds
from sdl.sql.rules.templates import Sql, fill, let, refusal
from sdl.sql.rules.value import Value
from sdl.sql.types import DataType, DecimalType

_BLANKS = r"[\x00-\x20]*"
_CONTROLS = r"[\x00-\x20\x7f]*"
FRACTION = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_NOT_FINITE = r"(?i:[+-]?inf(?:inity)?|nan)|[+-]NaN"
_HEXADECIMAL = r"(?i:[+-]?0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)p[+-]?\d+[df]?)"
_TRUTHS = {"true": "'true', 't', 'yes', 'y', '1'", "false": "'false', 'f', 'no', 'n', '0'"}


def _matched(text: str, pattern: str, padding: str, rest: str = "") -> str:
    return f"regexp_extract({text}, '^{padding}({pattern}){rest}{padding}$', 1)"


def read_usual(text: str, target: DataType, otherwise: str) -> str:
    """DuckDB's cast is fast, but also reads `1_000`, `0x1F`, `+-1` and `1.5` as an integer, and misrounds
    exponents. Such texts go to `otherwise`, which sees no null.
    """

    def checked(number: str) -> str:
        # One WHEN, because a vector whose rows all go the same way is not copied.
        doubts = " AND ".join(
            f"NOT coalesce({sign}, false)" for sign in _signs_of_usual(number, text, target)
        )
        return f"(CASE WHEN {text} IS NOT NULL AND {doubts} THEN {otherwise} ELSE {number} END)"

    return let([f"TRY_CAST({text} AS {duckdb_type(target)})"], checked)


def _signs_of_usual(number: str, text: str, target: DataType) -> list[str]:
    """Each is enough. The cheap one comes first: that the number's digits leave no room in the text."""
    if target in t.FLOATS:
        return [f"isfinite({number}) AND {text} >= '-' AND NOT contains({text}, '_')"]
    if not isinstance(target, DecimalType):
        # It can then only be odd by a prefix, which starts with 0, or an exponent, which adds two zeros.
        powers = [10**n for n in range(len(str(bounds(target)[1])))]
        fills = f"{number} >= {powers}[strlen({text})] AND {number} % 100 <> 0 AND {text} >= '1'"
        return [fills, f"CAST({number} AS VARCHAR) = {text}"]
    is_plain = " AND ".join([f"{number} IS NOT NULL", *(f"NOT contains({text}, '{c}')" for c in "eE_")])
    if not 0 < target.scale < target.precision <= 18:
        return [is_plain]
    kind = duckdb_type(target)
    least = f"CAST({[10**n for n in range(target.precision - target.scale)]} AS {kind}[])"
    is_full = f"{number} % CAST('{Decimal(10).scaleb(-target.scale):f}' AS {kind}) <> 0"
    return [f"{number} >= {least}[strlen({text}) - {target.scale + 1}] AND {is_full}", is_plain]


def read_integral(text: str, target: DataType, *, drops_fraction: bool) -> str:
    digits = _matched(text, r"[+-]?\d+", _CONTROLS, r"(?:\.\d*)?" if drops_fraction else "")
    number = f"TRY_CAST({digits} AS {duckdb_type(target)})"
    is_fraction = rf"regexp_full_match({text}, '{_CONTROLS}[+-]?\.\d*{_CONTROLS}')"
    return f"if({is_fraction}, 0, {number})" if drops_fraction else number


def read_floating(text: str, target: DataType) -> str:
    spellings = _matched(text, FRACTION, _BLANKS, "[dDfF]?"), _matched(text, _NOT_FINITE, _BLANKS)
    number, word = (f"TRY_CAST({spelling} AS {duckdb_type(target)})" for spelling in spellings)
    is_hexadecimal = f"regexp_full_match({text}, '{_BLANKS}{_HEXADECIMAL}{_BLANKS}')"
    refuse = refusal("the hexadecimal fraction '{}'", text)
    return f"if({is_hexadecimal}, {refuse}, coalesce({number}, {word}))"


def read_decimal(text: str, target: DecimalType) -> str:
    parts = r"[\p{Nd}.eE+-]*"
    is_foreign = rf"regexp_full_match({text}, '{_BLANKS}{parts}[^\P{{Nd}}\d]{parts}{_BLANKS}')"
    refuse = refusal("a cast of the digits {} to a decimal", text)
    return f"if({is_foreign}, {refuse}, TRY_CAST({without_exponent(text)} AS {duckdb_type(target)}))"


def without_exponent(text: str) -> str:
    """Moves the point instead, because DuckDB misreads some decimals that have an exponent."""
    pattern = rf"^{_BLANKS}([+-]?)(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?{_BLANKS}$"

    def moved(parts: str) -> str:
        sign, whole, fraction, exponent = (f"{parts}['{name}']" for name in "swfe")
        digits = f"repeat('0', 40) || {whole} || {fraction} || repeat('0', 40)"
        places = f"coalesce(TRY_CAST({exponent} AS INTEGER), if({exponent} = '', 0, 99))"
        point = f"least(greatest(40 + length({whole}) + {places}, 0), 2147483647)"
        number = f"{sign} || left({digits}, {point}) || '.' || substr({digits}, {point} + 1)"
        return f"(CASE WHEN {whole} || {fraction} <> '' THEN {number} END)"

    return let([f"regexp_extract({text}, '{pattern}', ['s', 'w', 'f', 'e'])"], moved)


def read_boolean(text: str) -> str:
    def truth(word: str) -> str:
        tests = " ".join(f"WHEN {{0}} IN ({words}) THEN {result}" for result, words in _TRUTHS.items())
        return fill(f"CASE {tests} END", word)

    word = f"lower({_matched(text, '[[:alnum:]]+', _CONTROLS)})"
    return f"coalesce({truth(text)}, {truth(word)})"


def java_digits(number: str, source: DataType) -> str:
    """The shortest digits that read back, except that Java 17 gives a large whole number more of them."""
    bits, whole = 53 if source == t.DOUBLE else 24, f"CAST({number} AS BIGINT)"
    spare = f"CAST(floor(greatest(length(bin(abs({whole}))) - {bits + 2}, 0) * log10(2)) AS INTEGER)"
    is_large = f"abs({number}) >= {2**bits} AND abs({number}) < {2**63}e0"
    return f"if({is_large}, round({whole}, -{spare}) || '.0', {_shortest(number, source)})"


def _shortest(number: str, source: DataType) -> str:
    """Where DuckDB cannot decide on a float's last digit, it prints all digits of the double."""
    text, attempts = (
        f"CAST({number} AS VARCHAR)",
        [f"printf('%.{digits}e', {number})" for digits in (6, 7, 8)],
    )
    if source == t.DOUBLE:
        return text
    fewest = " ".join(f"WHEN TRY_CAST({each} AS FLOAT) = {number} THEN {each}" for each in attempts)
    is_long = f"strlen({text}) > 9 AND TRY_CAST({text} AS DOUBLE) = {number}"
    return f"if({is_long}, CAST(CAST(CASE {fewest} END AS DOUBLE) AS VARCHAR), {text})"


def print_floating(number: Value) -> str:
    """Java turns to an exponent sooner than DuckDB."""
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
            f"(CASE WHEN abs({x}) < 1e7 AND (abs({x}) >= 1e-3 OR {x} = 0) THEN {_shortest(x, number.type)}"
            f" ELSE if({x} < 0, '-', '') || {let([java_digits(f'abs({x})', number.type)], scientific)} END)"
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

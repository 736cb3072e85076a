"""The text that CAST reads and writes.

DuckDB's casts are fast but take other texts than Spark's, so they only get what is seen to be clean.
"""

from datetime import date

from sdl.sql.functions.datetimes._clock import SECOND, instant
from sdl.sql.functions.datetimes._named_zones import instant_in_named
from sdl.sql.rules.templates import Sql, let, usual_or
from sdl.sql.zones import Zone

_BLANKS = r"[\x00-\x20\x7f]*"
_CLOCK = rf"([01]?\d|2[0-3])(?::([0-5]?\d)(?::([0-5]?\d)(?:\.(\d*))?(?:{_BLANKS}([A-Z+-][!-~]*))?)?)?"
DATE_TEXT = rf"(?s)^{_BLANKS}([+-]?\d{{4,7}})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?{_BLANKS}$"
TIMESTAMP_TEXT = rf"^{_BLANKS}([+-]?\d{{4,6}})(?:-(\d\d?)(?:-(\d\d?)(?:[ T]{_CLOCK})?)?)?{_BLANKS}$"
TIME_ALONE = rf"^(?:T|{_BLANKS}(\d\d?:))"

CLEAN_DATE = r"\d{4}-\d\d-\d\d"
CLEAN_TIME = r"([01]\d|2[0-3]):\d\d:\d\d"
CLEAN_OFFSET = r"(Z|[+-](0\d|1[0-7]):[0-5]\d)"
_CLEAN = rf"{CLEAN_DATE}[ T]{CLEAN_TIME}(\.\d{{1,9}})?"
# Subscripts, because for `parts.y` DuckDB first searches all columns for a similar name.
_DATE_OF_PARTS = (
    "make_date(CAST({0}['y'] AS INTEGER), coalesce(TRY_CAST({0}['mo'] AS INTEGER), 1),"
    " coalesce(TRY_CAST({0}['d'] AS INTEGER), 1))"
)
_TIME_OF_PARTS = (
    "to_microseconds((CAST('0' || {0}['h'] AS BIGINT) * 3600 + CAST('0' || {0}['mi'] AS BIGINT) * 60"
    f" + CAST('0' || {{0}}['s'] AS BIGINT)) * {SECOND} + CAST(rpad({{0}}['f'], 6, '0') AS BIGINT))"
)


def has_plain_year(value: str) -> str:
    """Whether DuckDB and Java write the year of a date or wall-clock time alike."""
    return f"{value} >= '0001-01-01' AND {value} < '10000-01-01'"


def year_text(value: str, width: int = 4) -> str:
    sign = f"WHEN year({value}) >= {10**width} THEN '+' " if width >= 4 else ""
    digits = f"printf('%0{width}d', abs(year({value})))"
    return f"(CASE WHEN year({value}) < 0 THEN '-' {sign}ELSE '' END || {digits})"


def write(value: Sql) -> str:
    """Of a date or a wall-clock time."""

    def text(name: str) -> str:
        rest = rf"regexp_replace(CAST({name} AS VARCHAR), '^\d+| \(BC\)', '', 'g')"
        other = f"{year_text(name)} || {rest}"
        return f"CASE WHEN {has_plain_year(name)} THEN CAST({name} AS VARCHAR) ELSE {other} END"

    return let([value], text)


def read_date(text: str, invalid: str) -> str:
    """`text` is repeated here and below, so it should be a name."""
    parts = f"regexp_extract({text}, '{DATE_TEXT}', ['y', 'mo', 'd'])"
    general = let([parts], lambda p: f"CASE WHEN {p}['y'] <> '' THEN try({_DATE_OF_PARTS.format(p)}) END")
    has_time = f"{text} >= '1' AND ({text} LIKE '____-__-__ %' OR {text} LIKE '____-__-__T%')"
    start = f"CASE WHEN {has_time} AND {text}[10] >= '0' THEN TRY_CAST({text} AS DATE) END"
    return usual_or(text, _clean_date(text), start, general, invalid)


def _clean_date(text: str) -> str:
    return f"CASE WHEN {text} >= '1' AND {text} LIKE '____-__-__' THEN TRY_CAST({text} AS DATE) END"


def read_timestamp(text: str, zone: Zone | None, today: date, invalid: str) -> str:
    """An instant. Without a zone it is a wall-clock time, and a zone in the text is only checked."""
    # strptime also takes short numbers and more blanks, for which this shape leaves no room.
    in_seconds = f"strlen({text}) = 19 AND {text} >= '1' AND {text} GLOB '?????????[0-9] [0-2]*'"
    usual = f"CASE WHEN {in_seconds} THEN try_strptime({text}, '%Y-%m-%d %H:%M:%S') END"
    is_clean = f"NOT suffix({text}, 'Z') AND regexp_full_match({text}, '{_CLEAN}')"
    clean = f"coalesce({_clean_date(text)}, CASE WHEN {is_clean} THEN TRY_CAST({text} AS TIMESTAMP) END)"
    if zone is None:
        return usual_or(text, usual, clean, _read_any_timestamp(text, zone), invalid)
    zoned = read_with_offset(text, _CLEAN + CLEAN_OFFSET)
    dated = rf"regexp_replace({text}, '{TIME_ALONE}', '{today} \1')"
    others = instant(clean, zone), zoned, _read_any_timestamp(dated, zone), invalid
    return usual_or(text, instant(usual, zone), *others)


def read_with_offset(text: str, regex: str) -> str:
    return f"CASE WHEN regexp_full_match({text}, '{regex}') THEN TRY_CAST({text} AS TIMESTAMPTZ) END"


def _read_any_timestamp(text: str, zone: Zone | None) -> str:
    def placed(wall: str, name: str) -> str:
        zoned = instant_in_named(wall, name)
        if zone is None:
            return f"CASE WHEN {name} = '' OR {zoned} IS NOT NULL THEN {wall} END"
        return f"CASE WHEN {name} = '' THEN {instant(wall, zone)} ELSE {zoned} END"

    def from_parts(p: str) -> str:
        wall = f"try({_DATE_OF_PARTS.format(p)} + {_TIME_OF_PARTS.format(p)})"
        return f"struct_pack(wall := CASE WHEN {p}['y'] <> '' THEN {wall} END, z := {p}['z'])"

    names = "['y', 'mo', 'd', 'h', 'mi', 's', 'f', 'z']"
    read = let([f"regexp_extract({text}, '{TIMESTAMP_TEXT}', {names})"], from_parts)
    return let([read], lambda time: placed(f"{time}['wall']", f"{time}['z']"))

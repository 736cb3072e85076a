"""Writes a wall-clock time in a Java pattern."""

from itertools import groupby

from sdl.sql.duckdb_names import quote_text
from sdl.sql.functions.datetimes._clock import SECOND, local
from sdl.sql.functions.datetimes._iso_text import has_plain_year, year_text
from sdl.sql.functions.datetimes.patterns import Token, tokens_of, unsupported
from sdl.sql.rules.templates import Sql, let
from sdl.sql.zones import zone_named

_DIRECTIVES = """
    yyyy=%Y yy=%y M=%-m MM=%m MMM=%b MMMM=%B L=%-m LL=%m LLL=%b LLLL=%B d=%-d dd=%d D=%-j DDD=%j
    E=%a EE=%a EEE=%a EEEE=%A a=%p H=%-H HH=%H h=%-I hh=%I m=%-M mm=%M s=%-S ss=%S SSS=%g SSSSSS=%f
"""
STRFTIME = dict(pair.split("=") for pair in _DIRECTIVES.split())
_NUMBERS = {
    **dict.fromkeys(("Q", "QQ", "q", "qq"), "quarter({0})"),
    **dict.fromkeys(("k", "kk"), "(hour({0}) + 23) % 24 + 1"),
    **dict.fromkeys(("K", "KK"), "hour({0}) % 12"),
    "DD": "dayofyear({0})",
    "F": "(day({0}) - 1) % 7 + 1",
}
_TEXTS = {
    **dict.fromkeys(("QQQ", "qqq"), "'Q' || quarter({0})"),
    **dict.fromkeys(("QQQQ", "qqqq"), "['1st', '2nd', '3rd', '4th'][quarter({0})] || ' quarter'"),
    **{"S" * width: f"rpad(strftime({{0}}, '%f'), {width}, '0')" for width in range(1, 10)},
}
_OFFSETS = {
    # What is written for UTC, the separator, and whether zero minutes are left out.
    "X": ("Z", "", True),
    "XX": ("Z", "", False),
    "XXX": ("Z", ":", False),
    "x": ("+00", "", True),
    "xx": ("+0000", "", False),
    "xxx": ("+00:00", ":", False),
    **dict.fromkeys(("Z", "ZZ", "ZZZ"), ("+0000", "", False)),
}
_YEARS = ("y", "yyy", "yyyy", "yyyyy", "yyyyyy")


def shows_time(pattern: str) -> bool:
    return any(not literal and text[0] in "aHhKkmsSXxZz" for text, literal in tokens_of(pattern))


def format_instant(instant: Sql, pattern: str, zone_name: str) -> str:
    def text(at: str) -> str:
        return format_wall_clock(local(at, zone_named(zone_name)), pattern, zone_name, at)

    has_offset = any(not literal and text in _OFFSETS for text, literal in tokens_of(pattern))
    return let([instant], text) if has_offset else text(str(instant))


def format_wall_clock(wall: Sql, pattern: str, zone_name: str, instant: str = "") -> str:
    """`instant` names the same time, for patterns that show the offset."""
    tokens = [token for token in tokens_of(pattern) if token.is_literal or token.text not in "[]"]

    def piece(letters: str, time: str) -> str:
        if letters in _YEARS:
            return year_text(time, len(letters))
        if letters in _NUMBERS:
            return f"printf('%0{len(letters)}d', {_NUMBERS[letters].format(time)})"
        if letters in _OFFSETS:
            return _offset(f"((epoch_us({time}) - epoch_us({instant})) // {60 * SECOND})", *_OFFSETS[letters])
        if letters in ("VV", "z", "zz", "zzz") and (
            zone_name == "UTC" or (letters == "VV" and "/" in zone_name)
        ):
            return quote_text(zone_name)
        if letters not in _TEXTS:
            raise unsupported(letters, pattern)
        return _TEXTS[letters].format(time)

    def joined(time: str, slow: str = "") -> str:
        pieces = []
        for is_native, run in groupby(
            tokens, lambda t: t.is_literal or (t.text in STRFTIME and t.text != slow)
        ):
            if is_native:
                pieces.append(f"strftime({time}, {quote_text(strftime_format(list(run)))})")
            else:
                pieces += [piece(token.text, time) for token in run]
        return " || ".join(pieces) or "''"

    def text(time: str) -> str:
        otherwise = f"WHEN {time} IS NOT NULL THEN {joined(time, slow='yyyy')}"
        return f"CASE WHEN {has_plain_year(time)} THEN {joined(time)} {otherwise} END"

    return let([wall], text)


def strftime_format(tokens: list[Token]) -> str:
    return "".join(text.replace("%", "%%") if is_literal else STRFTIME[text] for text, is_literal in tokens)


def _offset(minutes: str, utc: str, separator: str, is_short: bool) -> str:
    hours = f"CASE WHEN {minutes} < 0 THEN '-' ELSE '+' END || printf('%02d', abs({minutes}) // 60)"
    short = f"WHEN {minutes} % 60 = 0 THEN {hours} " if is_short else ""
    full = f"{hours} || printf('{separator}%02d', abs({minutes}) % 60)"
    return f"CASE WHEN {minutes} = 0 THEN '{utc}' {short}ELSE {full} END"

"""Reads text in a Java pattern, as strictly as Spark. Invalid text gives null."""

import re
from typing import NamedTuple

from sdl.sql import types as t
from sdl.sql.duckdb_names import quote_text
from sdl.sql.functions.datetimes._clock import SECOND, instant, later, local
from sdl.sql.functions.datetimes._formatting import strftime_format
from sdl.sql.functions.datetimes._iso_text import (
    CLEAN_DATE,
    CLEAN_OFFSET,
    CLEAN_TIME,
    has_plain_year,
    read_with_offset,
)
from sdl.sql.functions.datetimes._named_zones import instant_in_named, offset_micros
from sdl.sql.functions.datetimes.patterns import Token, tokens_of, unsupported
from sdl.sql.rules.templates import let, refusal
from sdl.sql.zones import Zone

_MONTHS = "january february march april may june july august september october november december"
_NUMBER = "TRY_CAST({0} AS BIGINT)"


class _Letters(NamedTuple):
    field: str
    regex: str
    value: str = _NUMBER
    """Of the text `{0}`, which is empty in a section that was left out. It is null then."""
    is_greedy: bool = False
    """Whether it takes a varying number of digits."""


def _two_digits(letter: str, field: str, regex: str, value: str = _NUMBER) -> dict[str, _Letters]:
    """`regex` matches each valid number in two digits."""
    short = rf"0*(?:{regex}|{'[0-9]' if re.fullmatch(regex, '00') else '[1-9]'})"
    return {letter: _Letters(field, short, value, True), letter * 2: _Letters(field, regex, value)}


def _month_names(length: int | None) -> _Letters:
    names = [name[:length] for name in _MONTHS.split()]
    return _Letters("month", "|".join(names), f"list_position({names}, lower({{0}}))")


_LETTERS = {
    "y": _Letters("year", r"-?\d{1,19}", is_greedy=True),
    "yy": _Letters("year", r"\d\d", f"2000 + {_NUMBER}"),
    "yyy": _Letters("year", r"-?\d{3,19}", is_greedy=True),
    "yyyy": _Letters("year", r"\d{4}|\+\d{5,19}|-\d{4,19}", is_greedy=True),
    **_two_digits("M", "month", "0[1-9]|1[0-2]"),
    **_two_digits("L", "month", "0[1-9]|1[0-2]"),
    **dict.fromkeys(("MMM", "LLL"), _month_names(3)),
    **dict.fromkeys(("MMMM", "LLLL"), _month_names(None)),
    **_two_digits("d", "day", r"0[1-9]|[12]\d|3[01]"),
    "D": _Letters("day_of_year", r"0*\d{1,3}", is_greedy=True),
    "DDD": _Letters("day_of_year", r"\d{3}"),
    **_two_digits("H", "hour", r"[01]\d|2[0-3]"),
    **_two_digits("k", "hour", r"0[1-9]|1\d|2[0-4]", f"{_NUMBER} % 24"),
    **_two_digits("h", "half_hour", "0[1-9]|1[0-2]", f"{_NUMBER} % 12"),
    **_two_digits("K", "half_hour", r"0\d|1[01]"),
    "a": _Letters("half", "[ap]m", "list_position(['am', 'pm'], lower({0})) - 1"),
    **_two_digits("m", "minute", r"[0-5]\d"),
    **_two_digits("s", "second", r"[0-5]\d"),
    **{
        "S" * n: _Letters("micros", rf"\d{{1,{n}}}", "CAST(rpad({0}, 6, '0') AS BIGINT)", n > 1)
        for n in range(1, 10)
    },
    **{
        letters: _Letters("offset", regex)
        for names, regex in {
            "X": r"Z|[+-]\d\d(?:\d\d)?",
            "XX": r"Z|[+-]\d{4}",
            "XXX": r"Z|[+-]\d\d:\d\d",
            "XXXX": r"Z|[+-]\d{4}(?:\d\d)?",
            "XXXXX ZZZZZ": r"Z|[+-]\d\d:\d\d(?::\d\d)?",
            "xx Z ZZ ZZZ": r"[+-]\d{4}",
            "xxx": r"[+-]\d\d:\d\d",
        }.items()
        for letters in names.split()
    },
    **dict.fromkeys(("z", "zz", "zzz", "VV"), _Letters("zone", r"[\w+-][\w/+:-]*")),
}
_FIXED_WIDTH = {"yyyy", "MM", "MMM", "dd", "HH", "mm", "ss", "SSS", "SSSSSS"}
_STRPTIME = {*_FIXED_WIDTH, "M", "MMMM", "d", "H"}
_ISO = r"yyyy-MM-dd(?:( )|'(T)')HH:mm:ss(?:\.(S+))?XXX"
_PLAIN_ZONE = (
    r"Z|UTC|GMT|(UTC|GMT)?[+-]\d\d:\d\d|(Africa|America|Asia|Australia|Europe|Pacific)/[A-Z][a-z]\w+"
)


def parse(text: str, pattern: str, kind: t.DataType, zone: Zone) -> str:
    """A date or a timestamp of either kind. `text` is repeated, so it should be a name."""
    tokens = tokens_of(pattern)
    regex, fields = _regex(tokens, pattern)
    names = ["matched", *fields]
    # The mark tells an empty text that matches from one that does not.
    parts = f"regexp_extract('>' || {text}, {quote_text(f'(?i)^(>){regex}$')}, {names})"
    if "offset" in fields or "zone" in fields:
        result = let([parts], lambda p: _zoned(p, fields, kind, zone))
        if kind != t.TIMESTAMP_NTZ and (match := re.fullmatch(_ISO, pattern)):
            fraction = rf"\.\d{{1,{len(match[3])}}}" if match[3] else ""
            shape = CLEAN_DATE + (match[1] or match[2]) + CLEAN_TIME + fraction + CLEAN_OFFSET
            result = f"coalesce({read_with_offset(text, shape)}, {result})"
        result = local(result, zone) if kind == t.DATE else result
    else:
        result = let([parts], lambda p: _wall_clock(p, fields))
        if clean := _clean(text, tokens):
            result = f"coalesce({clean}, {result})"
        result = instant(result, zone) if kind == t.TIMESTAMP else result
    return f"CAST({result} AS DATE)" if kind == t.DATE else result


def _regex(tokens: list[Token], pattern: str) -> tuple[str, dict[str, _Letters]]:
    regex, fields = "", {}
    for text, is_literal in tokens:
        if is_literal:
            regex += re.sub(r"([!-/:-@\[-^`{-~])", r"\\\1", text)
        elif text in ("[", "]"):
            regex += "(?:" if text == "[" else ")?"
        else:
            letters = _LETTERS.get(text)
            if letters is None or letters.field in fields:
                raise unsupported(f"reading {text}{' a second time' if letters else ''}", pattern)
            fields[letters.field] = letters
            regex += f"({letters.regex})"
    # Java's number of varying width leaves digits only to numbers of fixed width that follow at once.
    if re.search(r"vf*(?:[\[\]]*[v0]|[\[\]]+f)", "".join(map(_shape, tokens))):
        raise unsupported("reading a number whose end is not marked", pattern)
    clashes = [("hour", "half_hour"), ("offset", "zone"), ("day_of_year", "month"), ("day_of_year", "day")]
    lacks_year = "day_of_year" in fields and "year" not in fields
    if lacks_year or any(set(pair) <= set(fields) for pair in clashes):
        raise unsupported("this mix of letters", pattern)
    return regex, fields


def _shape(token: Token) -> str:
    """`v` for a number of varying width, `f` for one of fixed width, `0` for a digit, or a bracket."""
    if token.is_literal:
        return "0" if token.text[0].isdigit() else " "
    if letters := _LETTERS.get(token.text):
        is_number = re.fullmatch(letters.regex, "1" * len(token.text))
        return "v" if letters.is_greedy else "f" if is_number else " "
    return token.text


def _clean(text: str, tokens: list[Token]) -> str | None:
    """DuckDB's fast reading, which also takes short numbers and extra blanks, where it met neither."""
    letters = {token.text for token in tokens if not token.is_literal}
    others = letters - _STRPTIME
    if "yyyy" not in letters or others not in (set(), {"h", "a"}, {"hh", "a"}):
        return None
    layout, width = strftime_format(tokens), sum(len(token.text.encode()) for token in tokens)
    if letters <= _FIXED_WIDTH and not re.search(r"\s", layout):
        # The mark keeps blanks from ending the text, so its length proves each number whole.
        read = f"try_strptime({text} || '$', {quote_text(layout + '$')})"
        return f"CASE WHEN strlen({text}) = {width} AND {text} BETWEEN '0' AND ':' THEN {read} END"

    def written_back(time: str) -> str:
        is_same = f"strftime({time}, {quote_text(layout)}) = {text}"
        return f"CASE WHEN {has_plain_year(time)} AND {is_same} THEN {time} END"

    return let([f"try_strptime({text}, {quote_text(layout)})"], written_back)


def _wall_clock(parts: str, fields: dict[str, _Letters]) -> str:
    def given(field: str) -> str:
        return fields[field].value.format(f"{parts}['{field}']")

    def value(field: str, default: int = 0) -> str:
        return f"coalesce({given(field)}, {default})" if field in fields else str(default)

    checks = [f"{parts}['matched'] <> ''"]
    day = f"make_date({value('year', 1970)}, {value('month', 1)}, {value('day', 1)})"
    if "day_of_year" in fields:
        day = f"({day} + CAST({value('day_of_year', 1)} - 1 AS INTEGER))"
        checks.append(f"year({day}) = {value('year', 1970)}")
    hour = value("hour") if "hour" in fields else f"({value('half_hour')} + {value('half')} * 12)"
    if "hour" in fields and "half" in fields:
        checks.append(f"coalesce({given('half')} = {hour} // 12, true)")
    seconds = f"CAST({hour} * 3600 + {value('minute')} * 60 + {value('second')} AS BIGINT)"
    time = f"to_microseconds({seconds} * {SECOND} + {value('micros')})"
    return f"try(CASE WHEN {' AND '.join(checks)} THEN {day} + {time} END)"


def _zoned(parts: str, fields: dict[str, _Letters], kind: t.DataType, zone: Zone) -> str:
    name = f"{parts}['{'zone' if 'zone' in fields else 'offset'}']"

    def placed(wall: str) -> str:
        if "offset" in fields:
            moment = later(wall, f"-{offset_micros(f'upper({name})')}")
        else:
            unknown = refusal("reading the time zone name '{}'", name)
            is_plain = f"regexp_full_match({name}, '{_PLAIN_ZONE}')"
            moment = f"CASE WHEN {is_plain} THEN {instant_in_named(wall, name)} ELSE {unknown} END"
        if kind == t.TIMESTAMP_NTZ:
            return f"CASE WHEN {name} = '' OR {moment} IS NOT NULL THEN {wall} END"
        return f"CASE WHEN {name} = '' THEN {instant(wall, zone)} WHEN {wall} IS NOT NULL THEN {moment} END"

    return let([_wall_clock(parts, fields)], placed)

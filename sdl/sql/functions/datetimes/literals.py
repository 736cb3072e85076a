"""DATE, TIMESTAMP and INTERVAL literals."""

import re

from sdl.sql import types as t
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.datetimes._constants import read_moment
from sdl.sql.functions.datetimes._interval_text import read_fields, read_units
from sdl.sql.rules.value import Value
from sdl.sql.settings import Settings

_KINDS = {
    "DATE": t.DATE,
    "TIMESTAMP": t.TIMESTAMP,
    "TIMESTAMP_LTZ": t.TIMESTAMP,
    "TIMESTAMP_NTZ": t.TIMESTAMP_NTZ,
}
_RANGE = r"([+-]?) ?['\"](.*)['\"] (YEAR(?= TO MONTH)|DAY|HOUR|MINUTE) TO (MONTH|HOUR|MINUTE|SECOND)"


def typed_literal(keyword: str, rest: str, settings: Settings) -> Value:
    """`rest` is what follows the keyword, with single spaces and units in upper case."""
    if keyword == "INTERVAL":
        value = _interval(rest)
        hint = "write it as INTERVAL 2 DAYS or INTERVAL '1:30' HOUR TO MINUTE, and add months separately"
    elif keyword in _KINDS and not re.match(r".\s*(-|\+?(\d{5}|0000))", rest):
        value = read_moment(rest[1:-1], _KINDS[keyword], settings)
        hint = f"write it as '2024-01-31{'' if keyword == 'DATE' else ' 23:59:00'}'"
    else:
        raise Unsupported(f"the literal {keyword} {rest}")
    if value is None:
        raise SqlError(f"{rest} is not a valid {keyword.lower()}", hint=hint)
    return value


def _interval(text: str) -> Value | None:
    if match := re.fullmatch(_RANGE, text):
        sign, fields, start, end = match.groups()
        kind = t.IntervalType(start.lower(), end.lower())
        return read_fields(fields, kind, negated=sign == "-") if kind in t.INTERVALS else None
    unquoted = re.sub(r"- ?['\"]-", "", text)
    return read_units(re.sub(r"['\"]", "", unquoted))

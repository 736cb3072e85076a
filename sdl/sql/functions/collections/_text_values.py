"""Single values as Spark's JSON and CSV readers take them from text. What does not fit is null."""

from sdl.sql import types as t
from sdl.sql.errors import Unsupported
from sdl.sql.functions.collections._options import FORMAT_OPTIONS
from sdl.sql.functions.numbers._texts import FRACTION
from sdl.sql.rules.call import Call
from sdl.sql.rules.templates import fill
from sdl.sql.rules.value import Value, constant

_WITHOUT_ZONE = r"\s*[+-]?[\d-]+([ T][\d:.]*)?\s*"


def matching(text: str, pattern: str) -> Value:
    sql = fill("CASE WHEN regexp_full_match({0}, '{pattern}') THEN {0} END", text, pattern=pattern)
    return Value(sql, t.STRING)


def from_text(call: Call, text: str, kind: t.DataType, options: dict[str, str]) -> str:
    """For decimals, binaries, dates and timestamps."""
    if isinstance(kind, t.DecimalType):
        return call.cast(matching(f"replace({text}, ',', '')", FRACTION), kind, "try").sql
    if kind == t.BINARY:
        return fill("try(from_base64({0}))", text)
    if kind not in t.DATETIMES:
        raise Unsupported(f"{call.name} into {kind}")
    if pattern := options.get(FORMAT_OPTIONS[kind]):
        return call.apply(f"try_to_{kind}", Value(text, t.STRING), constant(pattern, t.STRING)).sql
    value = matching(text, _WITHOUT_ZONE) if kind == t.TIMESTAMP_NTZ else Value(text, t.STRING)
    return call.cast(value, kind, "try").sql

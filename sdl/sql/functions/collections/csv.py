"""from_csv and to_csv."""

from itertools import count

from sdl.sql import types as t
from sdl.sql.duckdb_names import quote_text
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.collections._options import (
    CORRUPT,
    FORMAT_OPTIONS,
    WRITTEN_FORMATS,
    options_of,
    schema_of,
    written_moment,
)
from sdl.sql.functions.collections._parts import fields_of, packed, shared, unless_null
from sdl.sql.functions.collections._text_values import from_text, matching
from sdl.sql.functions.numbers._texts import FRACTION
from sdl.sql.rules.call import Call
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import fill, refusal
from sdl.sql.rules.value import Value

_FLOATING = rf"\s*({FRACTION}[dDfF]?|[+-]?(NaN|Infinity))\s*|-?Inf"


@rule(
    "from_csv",
    "string, const exact string, map?",
    shown="from_csv({0})",
    note="The options are sep, nullValue, dateFormat and timestampFormat. "
    "A line break or a stray quote fails.",
)
def _from_csv(call: Call) -> Value:
    kind = schema_of(call)
    options = options_of(
        call, 2, "sep", "delimiter", "nullValue", FORMAT_OPTIONS[t.DATE], FORMAT_OPTIONS[t.TIMESTAMP]
    )
    separator = _separator(call, options)
    if not isinstance(kind, t.StructType) or any(f.type == t.BINARY or f.name == CORRUPT for f in kind):
        raise Unsupported(f"from_csv into {kind}")

    def unless_absent(cell: str) -> str:
        absent = options.get("nullValue")
        return f"nullif(nullif({cell}, ''), {quote_text(absent)})" if absent else f"nullif({cell}, '')"

    def converted(cells: Value) -> Value:
        texts = (unless_absent(f"list_extract({cells}, {place})") for place in count(1))
        pairs = zip(kind, texts, strict=False)
        return packed(kind.names, [Value(_cell(call, text, f.type, options), f.type) for f, text in pairs])

    cells = _cells(call.args[0], separator, bool(options.get("nullValue")))
    return Value(unless_null(Value(cells, t.ArrayType(t.STRING)), converted), kind)


def _separator(call: Call, options: dict[str, str]) -> str:
    separator = options.get("sep", options.get("delimiter", ",")).replace("\\t", "\t")
    if len(separator) != 1 or separator in '"\\\r\n\0':
        raise Unsupported(f"{call.name} with the separator {separator!r}")
    return separator


def _cells(line: Value, separator: str, has_null_value: bool) -> str:
    """With a nullValue, Spark tells `""` from an empty cell. These cells do not, so it is refused."""
    gap = f"\\x{{{ord(separator):x}}}"
    repeat = "+" if has_null_value else "*"
    cell = rf'(?:"([^"\\\r\n]{repeat})"|([^"\r\n{gap}]*)){gap}'
    template = (
        "CASE WHEN NOT regexp_matches({0}, '[\"\\r\\n]') THEN string_split({0}, {1})"
        " WHEN regexp_full_match({0} || {1}, '({cell})*')"
        " THEN list_transform(regexp_extract_all({0} || {1}, '{cell}'), lambda x: trim(x[:-2], '\"'))"
        " WHEN {0} IS NOT NULL THEN {refused} END"
    )
    refused = refusal("from_csv on text with a line break, an escape or a stray or empty quote")
    return fill(template, line, quote_text(separator), cell=cell, refused=refused)


def _cell(call: Call, text: str, kind: t.DataType, options: dict[str, str]) -> str:
    if kind == t.STRING:
        return text
    if kind == t.BOOLEAN:
        return f"(CASE lower({text}) WHEN 'true' THEN true WHEN 'false' THEN false END)"
    if kind in (*t.INTEGRALS, *t.FLOATS):
        return call.cast(matching(text, _FLOATING if kind in t.FLOATS else r"[+-]?\d+"), kind, "try").sql
    return from_text(call, text, kind, options)


@rule(
    "to_csv",
    "any, map? -> string",
    shown="to_csv({0})",
    note="The options are sep and the formats of dates and timestamps. Fields cannot be nested or binary.",
)
def _to_csv(call: Call) -> str:
    if not isinstance(call.args[0].type, t.StructType):
        raise SqlError(f"to_csv takes a struct, not {call.args[0].type}")
    options = options_of(call, 1, "sep", "delimiter", *FORMAT_OPTIONS.values())
    separator = _separator(call, options)

    def line(row: Value) -> str:
        texts = [_text(call, field, options) for field in fields_of(row)]
        if not texts:
            raise Unsupported("to_csv of a struct without fields")
        cells = [_written(text, separator, is_first=place == 0) for place, text in enumerate(texts)]
        joined = f"concat({f', {quote_text(separator)}, '.join(cells)})"
        return f"(CASE WHEN {row} IS NOT NULL THEN {cells[0] if len(cells) == 1 else joined} END)"

    return shared(call.args[0], line)


def _text(call: Call, field: Value, options: dict[str, str]) -> Value:
    kind = field.type
    if kind in WRITTEN_FORMATS:
        return written_moment(call, field, options)
    if t.is_nested(kind) or t.is_interval(kind) or kind == t.BINARY:
        raise Unsupported(f"{kind} in to_csv")
    return call.cast(field, t.STRING, "legacy")


def _written(text: Value, separator: str, is_first: bool) -> str:
    """Spark trims a cell, but decides on quotes before it trims the end. A leading # would be a comment."""
    gap = f"\\x{{{ord(separator):x}}}"
    needs_quotes = rf'^[\x00- ]*$|"|[^\x00- ].*[\r\n{gap}]'
    needs_quotes += (f"|{gap}" if separator > " " else "") + ("|^#" if is_first else "")
    trimmed = r"regexp_replace({0}, '^[\x00- ]+|[\x00- ]+$', '', 'g')"
    quoted = rf"""'"' || replace(replace({trimmed}, '\', '\\'), '"', '\"') || '"'"""
    template = f"CASE WHEN regexp_matches({{0}}, {{1}}) THEN {quoted} ELSE {trimmed} END"
    return fill(template, text, quote_text(needs_quotes))

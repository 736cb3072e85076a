"""Numbers as formatted text, and back."""

import re
from itertools import count

from sdl.sql import types as t
from sdl.sql.duckdb_names import duckdb_type, quote_text
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.functions.strings._fallback import in_python
from sdl.sql.functions.strings._number_formats import read_decimal_format, read_picture, read_specifier
from sdl.sql.rules.call import Call
from sdl.sql.rules.literals import BITS
from sdl.sql.rules.registry import rule
from sdl.sql.rules.templates import Sql, fill, let_values
from sdl.sql.rules.value import Value, null

_FORMAT_NUMBER = in_python("java_formats:decimal_format")
_FORMAT_VALUE = in_python("java_formats:format_value")
_TO_CHAR = in_python("pictures:write_picture")
_TO_NUMBER = in_python("pictures:parse_picture")


@rule("format_number", "exact numeric, exact int|string -> string")
def _format_number(call: Call) -> str:
    number, form = call.args
    if isinstance(form.constant, str):
        read_decimal_format(form.constant)
    places = form.constant
    if not isinstance(places, int) or not 0 <= places <= 12:
        return _FORMAT_NUMBER(number, form)
    if number.type in t.FLOATS:
        # Java writes zeros beyond a double's precision, and has its own way with half of the last place.
        template = (
            f"CASE WHEN abs({{0}}) < 1e{15 - places} AND abs({{0}}) <> 5e-{places + 1} "
            f"THEN format('{{{{:,.{places}f}}}}', {{0}}) "
            f"ELSE {_FORMAT_NUMBER('{0}', places)} END"
        )
        return fill(template, call.cast(number, t.DOUBLE))
    if not isinstance(number.type, t.DecimalType):
        return f"(format('{{:,}}', {number}) || '{'.' + '0' * places if places else ''}')"

    def body(exact: Value) -> str:
        rounded = call.apply("bround", exact, form)
        whole = "format('{{:,}}', CAST(split_part({0}, '.', 1) AS HUGEINT))"
        fraction = f" || '.' || rpad(split_part({{0}}, '.', 2), {places}, '0')" if places else ""
        digits = fill(whole + fraction, f"CAST(abs({rounded}) AS VARCHAR)")
        return f"(CASE WHEN {exact} < 0 THEN '-' ELSE '' END || {digits})"

    return let_values([number], body)


@rule("format_string printf", "pattern string, any... -> string", note="Of the conversions, s b d x o f e n.")
def _format_string(call: Call) -> Sql:
    form, *values = call.args
    if form.constant is None:
        return null(t.STRING)
    pieces, following = [], count(1)
    for text, position, rest in re.findall(r"([^%]+)|%(?:([0-9]{1,9})\$)?([^a-zA-Z%]*.?)", form.constant):
        if text or rest in ("%", "n"):
            pieces.append(quote_text(text or rest.replace("n", "\n")))
        elif 0 < (index := int(position or next(following))) <= len(values):
            pieces.append(_formatted(call, "%" + rest, values[index - 1]))
        else:
            raise SqlError(f'the format "{form.constant}" has no value for "%{rest}"')
    return f"concat({', '.join(pieces or [quote_text('')])})"


def _formatted(call: Call, text: str, value: Value) -> str:
    specifier = read_specifier(text)
    kind = specifier.conversion.lower()
    missing = quote_text(specifier.padded(("false" if kind == "b" else "null")[: specifier.precision]))
    if value.constant is None or value.type == t.VOID:
        return missing
    if kind in "sd" and value.type in (t.DATE, t.TIMESTAMP):
        # Spark formats the number in which it holds these.
        value = call.apply("unix_date" if value.type == t.DATE else "unix_micros", value)
    if kind == "s":
        if not (t.is_numeric(value.type) or value.type in (t.STRING, t.BOOLEAN)):
            raise Unsupported(f"formatting a {value.type} with {text}", hint="cast it to string")
        value = call.cast(value, t.STRING, "legacy")
    elif kind == "b":
        truth = value if value.type == t.BOOLEAN else f"nullif({value} IS NOT NULL, false)"
        value = Value(f"CAST({truth} AS VARCHAR)", t.STRING)
    elif value.type not in (t.FLOATS if kind in "fe" else t.INTEGRALS):
        raise SqlError(
            f"{text} cannot format a {value.type}",
            hint=f"cast it to {'double' if kind in 'fe' else 'bigint'}",
        )
    if text in ("%s", "%d"):
        sql = f"CAST({value} AS VARCHAR)"
    elif re.fullmatch("%[-0]?[0-9]+d", text):
        sql = f"printf('{text}', {value})"
    else:
        sql = _FORMAT_VALUE(quote_text(text), value, BITS.get(value.type, 0))
    return f"coalesce({sql}, {missing})"


def _shown_to_char(call: Call) -> str:
    value, form = call.args
    if value.type != t.BINARY:
        return f"{'date_format' if value.type in t.DATETIMES else 'to_char'}({value.name}, {form.name})"
    return f"decode({value.name}, utf-8)" if form.constant == "utf-8" else f"{form.constant}({value.name})"


@rule("to_char to_varchar", "date|timestamp|timestamp_ntz, pattern string -> string", shown=_shown_to_char)
@rule("to_char to_varchar", "decimal|binary, const string -> string", shown=_shown_to_char)
def _to_char(call: Call) -> Sql:
    value, form = call.args
    if form.constant is None:
        return null(t.STRING)
    if value.type in t.DATETIMES:
        return call.apply("date_format", value, form)
    if value.type != t.BINARY:
        read_picture(form.constant)
        return _TO_CHAR(value, form)
    if form.constant not in ("hex", "base64", "utf-8"):
        raise Unsupported(f'the format "{form.constant}" for bytes', hint="write hex, base64 or utf-8")
    return call.apply("decode", value, form) if form.constant == "utf-8" else call.apply(form.constant, value)


@rule("to_number try_to_number", "string, const string")
def _to_number(call: Call) -> Value:
    text, form = call.args
    if form.constant is None:
        return null(t.DecimalType(38, 18))
    picture = read_picture(form.constant)
    result = t.DecimalType(picture.whole_digits + len(picture.fraction), len(picture.fraction))
    if not picture.whole or result.precision > t.MAX_PRECISION:
        raise Unsupported(f'reading numbers of the format "{form.constant}"')
    digits = _TO_NUMBER(text, form, call.name == "to_number")
    return Value(f"CAST({digits} AS {duckdb_type(result)})", result)

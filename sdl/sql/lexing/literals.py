"""Takes the strings, intervals and types that several tokens may spell."""

import re
from functools import lru_cache

from sqlglot.tokenizer_core import TokenType

from sdl.errors import SdlError
from sdl.sql.ddl import parse_type, type_ddl
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.lexing.cursor import STRINGS, Cursor

_UNIT = re.compile(r"(YEAR|MONTH|WEEK|DAY|HOUR|MINUTE|(MILLI|MICRO|NANO)?SECOND)S?")
_VARIABLE = re.compile(r"\$\{[^\s}]+\}")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[01][0-7]{2}|.)", re.DOTALL)
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}


def take_string(cursor: Cursor) -> str:
    """The value of a run of string tokens, which Spark joins."""
    value, previous = "", None
    while (kind := cursor.kind()) in STRINGS:
        token = cursor.tokens[cursor.index]
        written = cursor.written(token)
        if previous and previous.end + 1 == token.start and cursor.text[previous.end] == written[0]:
            value += written[0]
        if variable := _VARIABLE.search(written):
            hint = "for a named group in a replacement, use its number, as in $1"
            raise cursor.error(
                f"Spark would replace {variable[0]} by a setting, even in a string", token, hint
            )
        raw = kind == TokenType.RAW_STRING
        value += written[2:-1] if raw else _ESCAPE.sub(_unescape, written[1:-1])
        previous = None if raw else token
        cursor.index += 1
    if value.isascii():
        return value
    # Escapes may spell a surrogate pair; a lone half becomes "?", as in Spark.
    joined = value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return joined.encode(errors="replace").decode()


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    return chr(min(int(code[1:], 16), 0x10FFFF) if code[0] in "uU" else int(code, 8))


def take_temporal_text(cursor: Cursor) -> str:
    """The string of a typed literal, in quotes."""
    token = cursor.tokens[cursor.index]
    text = take_string(cursor)
    if "'" in text or "\\" in text:
        raise cursor.error(f'"{text}" is not a date, a time or an interval', token)
    return f"'{text}'"


def take_interval(cursor: Cursor) -> list[str]:
    """The amounts and units after INTERVAL, if there are any."""
    words = cursor.words
    parts: list[str] = []
    while True:
        sign = words[cursor.index] if words[cursor.index] in ("+", "-") else ""
        kind = cursor.kind(len(sign))
        has_unit = _UNIT.fullmatch(words[cursor.index + len(sign) + 1])
        if kind in STRINGS and not (parts or sign or has_unit):
            return [take_temporal_text(cursor)]
        if kind not in (*STRINGS, TokenType.NUMBER) or not has_unit:
            return parts
        cursor.index += len(sign)
        if kind == TokenType.NUMBER:
            parts.append(sign + cursor.tokens[cursor.index].text)
            cursor.index += 1
        else:
            parts.append(sign + take_temporal_text(cursor))
        end = _end_of_units(words, cursor.index)
        parts += words[cursor.index : end]
        cursor.index = end


def _end_of_units(words: list[str], start: int) -> int:
    is_range = words[start + 1] == "TO" and _UNIT.fullmatch(words[start + 2])
    return start + (3 if is_range else 1)


def take_type(cursor: Cursor, ends_call: bool) -> str:
    """As standard DDL. It runs to the parenthesis that closes a CAST, or else as far as a type can."""
    start = cursor.index
    end = min((_end_of_call if ends_call else _end_of_type)(cursor.words, start), len(cursor.tokens))
    if end == start:
        raise cursor.error("syntax error: a type must follow", cursor.tokens[end - 1])
    first, last = cursor.tokens[start], cursor.tokens[end - 1]
    if cursor.words[start] in ("VARIANT", "TIME"):
        raise Unsupported(f"a cast to {first.text}", cursor.locate(first.start, last.end + 1))
    cursor.index = end
    try:
        return _standard_ddl(cursor.text[first.start : last.end + 1])
    except SdlError as error:
        span = error.span and cursor.locate(first.start + error.span.start, first.start + error.span.end)
        raise SqlError(error.message.removeprefix("invalid schema: "), span, error.hint) from None


@lru_cache
def _standard_ddl(written: str) -> str:
    return type_ddl(parse_type(written))


def _end_of_call(words: list[str], index: int) -> int:
    depth = 0
    while (word := words[index]) and (depth or word != ")"):
        depth += (word == "(") - (word == ")")
        index += 1
    return index


def _end_of_type(words: list[str], start: int) -> int:
    word, index = words[start], start + 1
    if word == "INTERVAL" and _UNIT.fullmatch(words[index]):
        return _end_of_units(words, index)
    opener, closer = "<>" if word in ("ARRAY", "MAP", "STRUCT") else "()"
    depth = 0
    while words[index] and (depth or words[index] == opener):
        depth += (words[index] == opener) - (words[index] == closer)
        index += 1
        if not depth:
            break
    return index

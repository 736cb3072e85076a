"""Reads and writes JSON as Spark's library does. Queries come here only for unusual documents."""

import json
import math
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sdl.sql.rules.literals import java_text

MALFORMED: Any = object()

# A string that is never closed takes the rest. Else each escaped quote in it would start another search.
_STRING = re.compile(r"""\"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|(?P<unclosed>["']).*""", re.DOTALL)
_QUOTE = re.compile(r"""\\.|\"""", re.DOTALL)
_MEMBER = re.compile(r'\s*([{,])\s*("(?:[^"\\]|\\.)*+")\s*:\s*')
_LAST_WORD = re.compile(r"[\w.+-]*")
_REQUOTED = {"\\'": "'", '"': '\\"'}
_ESCAPED = re.compile('["\\\\\0-\x1f\ud800-\udfff\U00010000-\U0010ffff]')


class Number(str):
    """As it is written."""

    __slots__ = ()

    @property
    def is_whole(self) -> bool:
        return self.lstrip("-").isdecimal()


class Members(tuple[tuple[str, Any], ...]):
    """An object, whose keys may repeat."""

    __slots__ = ()


def refuse_word(word: str) -> None:
    raise ValueError(f"{word} is not a number")


_READERS = {
    for_schema: json.JSONDecoder(
        object_pairs_hook=Members,
        parse_int=Number,
        parse_float=Number,
        parse_constant=Number if for_schema else refuse_word,
        strict=for_schema,
    )
    for for_schema in (True, False)
}


def read(text: str, *, for_schema: bool = False) -> Any:
    """The first value in the text, or MALFORMED. Strings may be in single quotes.

    from_json and schema_of_json take NaN but no raw control characters, and the other functions the reverse.
    """
    try:
        return first_value(_READERS[for_schema], _double_quoted(text))
    except (ValueError, RecursionError):
        return MALFORMED


def first_value(reader: json.JSONDecoder, text: str) -> Any:
    """Anything may follow it, but a number or a word must end with white space."""
    text = text.lstrip(" \t\r\n")
    value, end = reader.raw_decode(text)
    if text[0] not in '{["' and text[end : end + 1].strip():
        raise ValueError("text follows the value")
    return value


class Break(NamedTuple):
    """A syntax error within the value of an object's member."""

    before: Members
    key: str
    value: str
    """From the start of the value to the end of the text, with each string emptied."""
    is_cut_off: bool


def find_break(text: str) -> Break | None:
    text, position = _double_quoted(text), 0
    members: list[tuple[str, Any]] = []
    while (start := _MEMBER.match(text, position)) and start[1] == ("," if members else "{"):
        key = read(start[2])
        try:
            value, position = _READERS[True].raw_decode(text, start.end())
        except json.JSONDecodeError as error:
            is_cut_off = error.msg.startswith("Unterminated") or bool(_LAST_WORD.fullmatch(text, error.pos))
            emptied = _STRING.sub(lambda string: string["unclosed"] or '""', text[start.end() :])
            return Break(Members(members), key, emptied, is_cut_off)
        except RecursionError:
            break
        members.append((key, value))
    return None


def _double_quoted(text: str) -> str:
    return _STRING.sub(_requote, text) if "'" in text else text


def _requote(string: re.Match[str]) -> str:
    if string["unclosed"]:
        return string[0]
    return '"' + _QUOTE.sub(lambda part: _REQUOTED.get(part[0], part[0]), string[0][1:-1]) + '"'


def java_order(text: str) -> bytes:
    """A key that sorts strings as Java does."""
    return text.encode("utf-16-be", "surrogatepass")


def java_number(number: Number) -> str:
    if number.is_whole:
        return "0" if number == "-0" else number
    value = float(number)
    return java_text(value) if math.isfinite(value) else f'"{json.dumps(value)}"'


def quote(text: str) -> str:
    return f'"{_ESCAPED.sub(_escape, text)}"'


def _escape(character: re.Match[str]) -> str:
    return re.sub(r"(?<=u)\w{4}", lambda digits: digits[0].upper(), json.dumps(character[0])[1:-1])


def write(
    value: Any, number: Callable[[Number], str] = java_number, string: Callable[[str], str] = quote
) -> str:
    if isinstance(value, str):
        return number(value) if isinstance(value, Number) else string(value)
    if isinstance(value, Members):
        return "{" + ",".join(f"{string(key)}:{write(item, number, string)}" for key, item in value) + "}"
    if isinstance(value, list):
        return array(write(item, number, string) for item in value)
    return json.dumps(value)


def array(items: Iterable[str]) -> str:
    return f"[{','.join(items)}]"


def as_text(value: Any) -> str:
    """A string as it is, and anything else as JSON. Half of a surrogate pair becomes `?`."""
    return value.encode(errors="replace").decode() if type(value) is str else write(value)

"""The smallest parts of HOCON: white space, strings, numbers and paths."""

import json
import re
from math import isfinite

from sdl.hocon.errors import HoconError
from sdl.hocon.values import Escaped, Number, Place, Scalar
from sdl.source import Source, Span

_SPACES = r"\t\x0b-\r\x1c- \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_UNQUOTED = rf'(?:[^{_SPACES}\n$"{{}}\[\]:=,+#`^?!@*&\\/]++|/(?!/))++'
_GAP = r"[ \t\r\n]*+(?:(?:\#|//)[^\n]*+[ \t\r\n]*+)*+"
_SIMPLE_PATH = r"[\w-]++(?:\.[\w-]++)*+"

TOKEN = re.compile(
    rf'''[{_SPACES}]*+(?:
      ((?:-?\d++\.?\d*+|-\.\d++)[eE]\+\d++(?![eE+.-])|{_UNQUOTED})
    | ("""(?s:.*?)"{{3,}}+)
    | ("(?!"")[^"\\\x00-\x1f]*+(?:\\.[^"\\\x00-\x1f]*+)*+")
    | (\$\{{\??{_SIMPLE_PATH}\}})
    | (\$\{{\??) | (\{{) | (\[)
    | ((?=[\n,}}\]\#]|//|\Z))
    | (.))''',
    re.VERBOSE | re.ASCII,
)
WORD, TRIPLE_QUOTED, QUOTED, SIMPLE_SUBSTITUTION, SUBSTITUTION, OBJECT, ARRAY, END = range(1, 9)

# One match reads most fields whole. What it leaves out is read token by token.
FIELD = re.compile(
    rf"""{_GAP}(,{_GAP})?+(?:
      (?!include(?![\w.-]))({_SIMPLE_PATH})[ \t]*+(?:=[ \t]*+|:[ \t]*+|(?=\{{))
      (?:(?:("[^"\\\x00-\x1f]*+")|([\w.-]++))(?=[ \t\r]*+[\n,}}\#]))?+
    | (\}}))?+""",
    re.VERBOSE | re.ASCII,
)
COMMA, KEY, QUOTED_VALUE, WORD_VALUE, CLOSING_BRACE = range(1, 6)

GAP = re.compile(rf"(?:[\n{_SPACES}]++|(?:#|//)[^\n]*+)*+")
_NUMBER = re.compile(r"(-?\d+)|-?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_KEYWORDS = {"true": True, "false": False, "null": None}
_LONG = range(-(2**63), 2**63)


def match(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    """For the patterns above, which match everywhere."""
    found = pattern.match(text, position)
    assert found
    return found


def skip_gap(text: str, position: int) -> int:
    """Skips white space, line ends and comments."""
    return match(GAP, text, position).end()


def next_token(text: str, position: int) -> tuple[int, int, int]:
    """The kind, start and end of the next token on this line."""
    token = match(TOKEN, text, position)
    kind = token.lastindex or END
    return kind, token.start(kind), token.end()


def unquoted(word: str, place: Place) -> Scalar:
    if word in _KEYWORDS:
        return Scalar(_KEYWORDS[word], place)
    if word[0] in "-0123456789" and len(word) < 400 and (number := _NUMBER.fullmatch(word)):
        # As on the JVM: an integer beyond 64 bits is text, and 1e3 is an integer.
        if number[1]:
            if int(word) in _LONG:
                return Number(int(word), place)
        elif isfinite(real := float(word)):
            return Number(int(real) if real.is_integer() and int(real) in _LONG else real, place)
    return Scalar(word, place)


def quoted(source: Source, kind: int, start: int, end: int) -> Scalar:
    place = (source, start, end)
    if kind == TRIPLE_QUOTED:
        return Scalar(source.text[start + 3 : end - 3], place)
    content = source.text[start + 1 : end - 1]
    if "\\" not in content:
        return Scalar(content, place)
    return Escaped(unescape(f'"{content}"', Span(*place)), place)


def unescape(literal: str, span: Span) -> str:
    """The value of a JSON string."""
    hint = 'write \\\\ for a backslash, or use """triple quotes""", which have no escapes'
    try:
        value: str = json.loads(literal)
        value.encode()
    except json.JSONDecodeError as error:
        at = span.start + literal.rfind("\\", 0, error.pos + 1)
        raise HoconError(
            "this backslash starts no valid escape", span.source.locate(at, at + 2), hint
        ) from None
    except UnicodeEncodeError:
        raise HoconError("a \\u escape is only half of a character", span, hint) from None
    return value


def split_simple_path(source: Source, path: str, start: int) -> tuple[list[str], list[Place]]:
    keys = path.split(".")
    places = []
    for key in keys:
        places.append((source, start, start + len(key)))
        start += len(key) + 1
    return keys, places


def read_path(source: Source, position: int) -> tuple[list[str], list[Place], int]:
    """The keys of the path at `position`, their places and its end. No keys if there is no path."""
    text = source.text
    keys: list[str] = []
    places: list[Place] = []
    key: list[str] = []
    kind, start, end = next_token(text, position)
    if kind > QUOTED:
        return keys, places, position
    position = key_start = start

    def end_key(key_end: int) -> None:
        if not key:
            hint = "put a key in quotes if it holds dots"
            raise HoconError("a path has a dot with no key beside it", Span(source, start, end), hint)
        keys.append("".join(key))
        places.append((source, key_start, key_end))
        key.clear()

    while True:
        if kind == WORD:
            for index, part in enumerate(text[position:end].split(".")):
                if index:
                    end_key(position)
                    position = key_start = position + 1
                if part:
                    key.append(part)
                position += len(part)
        else:
            key.append(text[position:start] + quoted(source, kind, start, end).text)
            position = end
        following = next_token(text, position)
        if following[0] > QUOTED:
            end_key(position)
            return keys, places, position
        kind, start, end = following

"""Java's date patterns, such as `dd.MM.yyyy`, as Spark takes them."""

import re
from typing import NamedTuple

from sdl.sql.errors import SqlError, Unsupported

_TOKEN = r"(?s)'((?:[^']|'')*)'|([A-Za-z])\2*|."
_FORBIDDEN = "ABNWYcenpuw"
_ADVICE = {"Y": "the year is yyyy", "w": "use weekofyear", "u": "use dayofweek", "e": "use dayofweek"}


class Token(NamedTuple):
    text: str
    is_literal: bool
    """Otherwise it is a run of one letter, or a bracket of an optional section."""


def tokens_of(pattern: str) -> list[Token]:
    tokens, depth = [], 0
    for match in re.finditer(_TOKEN, pattern):
        text, quoted, letter = match[0], match[1], match[2]
        depth += (text == "[") - (text == "]")
        if text in ("'", "{", "}", "#") or depth < 0 or (letter and letter in _FORBIDDEN):
            raise SqlError(f'the date pattern "{pattern}" cannot hold {text}', hint=_ADVICE.get(letter))
        if quoted is not None:
            tokens.append(Token(quoted.replace("''", "'") or "'", True))
        else:
            tokens.append(Token(text, not letter and text not in "[]"))
    return tokens + [Token("]", False)] * depth


def unsupported(what: str, pattern: str) -> Unsupported:
    hint = "letters that stand for themselves go in single quotes" if what in ("T", "t") else None
    return Unsupported(f'{what} in the date pattern "{pattern}"', hint=hint)

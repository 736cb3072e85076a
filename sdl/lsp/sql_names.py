"""The names in a query. It goes by tokens, as a query that is being typed does not parse."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_TOKEN = re.compile(
    r"""(?P<ignored> --[^\n]* | /\*.*?(?:\*/|\Z) | '(?:[^'\\]|\\.)*+'? )
      | `(?P<quoted>[^`]*)` | "(?P<double>(?:[^"\\]|\\.)*+)" | (?P<word> \w+ | %\{[^}]*\} ) | [(),.]""",
    re.VERBOSE | re.DOTALL,
)
_ENDING_FROM = frozenset(
    "select where group having order limit union intersect except minus qualify window view".split()  # noqa: SIM905
)
_NO_ALIAS = _ENDING_FROM | frozenset(
    "as on using join inner left right full cross natural semi anti lateral pivot unpivot tablesample "  # noqa: SIM905
    "cluster distribute sort".split()
)


class Name(NamedTuple):
    text: str
    """In lower case, without quotes."""
    start: int
    end: int
    role: Literal["table", "qualifier", "function", "other"]
    table: str | None = None
    """The table that it is, stands for or is qualified by, unless the query itself defines that."""


class _Token(NamedTuple):
    text: str
    start: int
    end: int
    is_name: bool


_NOTHING = _Token("", 0, 0, False)


def is_in_string_or_comment(query_so_far: str) -> bool:
    last = [*_TOKEN.finditer(query_so_far + " ")][-1:]
    return any(token["ignored"] and token.end() > len(query_so_far) for token in last)


def _tokens(query: str, double_quotes_name: bool) -> Iterator[_Token]:
    for found in _TOKEN.finditer(query):
        kind = found.lastgroup
        if kind is None:
            yield _Token(found[0], *found.span(), False)
        elif kind != "ignored" and (kind != "double" or double_quotes_name):
            yield _Token(found[kind].lower(), *found.span(kind), True)


def names_in(query: str, double_quotes_name: bool = False) -> list[Name]:
    tokens = [*_tokens(query, double_quotes_name), _NOTHING, _NOTHING]
    tables = dict(_tables(tokens))
    meanings: dict[str, str | None] = {tokens[index].text: table for index, table in tables.items()}
    for index, table in tables.items():
        alias = tokens[index + 1 + (tokens[index + 1].text == "as")]
        if alias.is_name and alias.text not in _NO_ALIAS:
            meanings[alias.text] = table
    aliases = {  # Such a name stays when the table of the same name gets another.
        token.text
        for index, token in enumerate(tokens)
        if index - 1 in tables or tokens[index - 1].text == ")" or _follows_as(tokens, index, tables)
    }
    names = []
    for index, (text, start, end, is_name) in enumerate(tokens):
        if not is_name:
            continue
        if index in tables:
            names.append(Name(text, start, end, "table", tables[index]))
        elif tokens[index - 1].text == ".":
            names.append(Name(text, start, end, "other", meanings.get(tokens[index - 2].text)))
        elif tokens[index + 1].text == ".":
            is_own = text not in aliases and meanings.get(text) == text
            names.append(Name(text, start, end, "table" if is_own else "qualifier", meanings.get(text)))
        else:
            names.append(Name(text, start, end, "function" if tokens[index + 1].text == "(" else "other"))
    return names


def _follows_as(tokens: list[_Token], index: int, tables: dict[int, str | None]) -> bool:
    return tokens[index - 1].text == "as" and (index - 2 in tables or tokens[index - 2].text == ")")


class _Level:
    """What one pair of parentheses holds."""

    def __init__(self, in_from: bool = False, defines: str | None = None) -> None:
        self.is_query = self.in_from = in_from
        self.defines = defines
        self.defined: set[str] = set()


def _tables(tokens: list[_Token]) -> Iterator[tuple[int, str | None]]:
    """The index of each name of a table, and that name unless WITH has defined it."""
    levels = [_Level()]
    levels[0].is_query = True
    wants_table = False
    for index, (text, _, _, is_name) in enumerate(tokens):
        level, before = levels[-1], tokens[index - 1].text
        is_wanted, wants_table = wants_table, False
        if text == "(":
            levels.append(_Level(is_wanted, _defined_name(tokens, index) if before == "as" else None))
            wants_table = is_wanted
        elif text == ")" and len(levels) > 1:
            levels.pop()
            levels[-1].defined.add(level.defines or "")
        elif before == ".":
            continue
        elif text in _ENDING_FROM or text == "with":
            level.is_query, level.in_from = level.is_query or text == "select", False
        elif text == "join" or (text == "from" and level.is_query and not _is_comparison(tokens, index)):
            level.in_from = wants_table = True
        elif text == ",":
            wants_table = level.in_from
        elif is_wanted and is_name and text not in _NO_ALIAS and tokens[index + 1].text not in ("(", "."):
            yield index, None if any(text in outer.defined for outer in levels) else text


def _is_comparison(tokens: list[_Token], index: int) -> bool:
    return tokens[index - 1].text == "distinct" and tokens[index - 2].text in ("is", "not")


def _defined_name(tokens: list[_Token], opening: int) -> str:
    """In `name as (` or `name (columns) as (`."""
    index = opening - 2
    if tokens[index].text == ")":
        while index > 0 and tokens[index].text != "(":
            index -= 1
        index -= 1
    return tokens[index].text

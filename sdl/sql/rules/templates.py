"""Puts SQL together so that no argument is written or evaluated twice."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from string import Formatter
from typing import NamedTuple
from zlib import crc32

from msgspec.structs import replace

from sdl.sql.duckdb_names import quote_text
from sdl.sql.failures import tagged
from sdl.sql.rules.value import Value

Sql = Value | str
"""A `str` is DuckDB SQL that needs no parentheses to be an operand."""

_SIMPLE = re.compile(r"[\w.]+|'[^']*'")
_TEXT = re.compile(r"'[^']*'|\"[^\"]*\"")
_FAILURE = re.compile(rf"{_TEXT.pattern}|\berror\(")
_INNERMOST = re.compile(r"\([^()]*\)")
_CLOSED = re.compile(r"[\w.{}]*\x00?")
_SUBQUERY = "(SELECT "
_STRUCTURE = re.compile(r"lambda [\w, ]+:|[][(){},]")
_MUST_BIND = re.compile(r"random\(|uuid\w*\(|try\(", re.IGNORECASE)
_CHEAP_DEPTH = 5


class _Shape(NamedTuple):
    text: str
    shared: frozenset[int]
    """The arguments that must be evaluated ahead of the template."""


@lru_cache(maxsize=4096)
def _shape(template: str) -> _Shape:
    uses = Counter(
        int(field) for _, field, _, _ in Formatter().parse(template) if field and field.isdecimal()
    )
    # TRY must not swallow an argument's own failure, and a lambda would evaluate it for each element.
    hides = "try(" in template.lower() or "lambda " in template
    shared = [index for index, count in uses.items() if hides or count > 1]
    outline, count = _TEXT.subn("x", template)[0], 1
    while count:
        outline, count = _INNERMOST.subn("\0", outline)
    return _Shape(template if _CLOSED.fullmatch(outline) else f"({template})", frozenset(shared))


def without_texts(sql: str) -> str:
    return _TEXT.sub("", sql)


def _is_simple(sql: Sql) -> bool:
    return (isinstance(sql, Value) and sql.is_constant) or bool(_SIMPLE.fullmatch(str(sql)))


def fill(template: str, *arguments: Sql, **parts: object) -> str:
    """Like `str.format`, but a numbered argument is evaluated once however often it appears.

    Named `parts` are pasted as they are. The result needs no parentheses to be an operand.
    """
    text, shared = _shape(template)
    if all(_is_simple(arguments[index]) for index in shared):
        return text.format(*arguments, **parts)
    early = [index for index, sql in enumerate(arguments) if index in shared or _SUBQUERY in str(sql)]

    def body(*names: str) -> str:
        by_index = dict(zip(early, names, strict=True))
        return text.format(*(by_index.get(index, sql) for index, sql in enumerate(arguments)), **parts)

    return let([arguments[index] for index in early], body)


def let(values: Sequence[Sql], body: Callable[..., str]) -> str:
    """Evaluates each value once, and gives `body` a name for each. It costs no time in DuckDB."""
    names = [str(sql) if _is_simple(sql) else variable_name(str(sql), i) for i, sql in enumerate(values)]
    bound = {name: str(sql) for name, sql in zip(names, values, strict=True) if name != str(sql)}
    result = body(*names)
    if not bound:
        return result
    if _SUBQUERY in without_texts(result):
        # DuckDB allows no subquery in a lambda.
        return body(*map(str, values))
    if result.count("lambda ") > _CHEAP_DEPTH and lambda_depth(result) > _CHEAP_DEPTH:
        repeated = body(*map(str, values))
        if len(repeated) < 2 * len(result) and not _MUST_BIND.search(repeated):
            return repeated
    return f"invoke(lambda {', '.join(bound)}: {result}, {', '.join(bound.values())})"


def let_values(values: Sequence[Value], body: Callable[..., str]) -> str:
    """Like `let`, but `body` gets values, with their types and constants."""

    def with_names(*names: str) -> str:
        return body(*(replace(value, sql=name) for value, name in zip(values, names, strict=True)))

    return let(values, with_names)


def or_else(attempt: str, otherwise: str, *given: Sql) -> str:
    """Where the attempt is null though none of the `given` names is, `otherwise`: mostly a failure."""
    are_given = " AND ".join(f"{name} IS NOT NULL" for name in given)
    return f"coalesce({attempt}, CASE WHEN {are_given} THEN {otherwise} END)"


def usual_or(given: str, usual: str, *others: str) -> str:
    """The first that is not null of several ways to read `given`, which is a name. It may be null.

    DuckDB's planner compares repeated parts of all columns in pairs, except within a lambda.
    """
    otherwise = f"coalesce({', '.join(others)})"
    return let([usual], lambda x: f"if({x} IS NOT NULL OR {given} IS NULL, {x}, {otherwise})")


def lambda_depth(sql: str) -> int:
    """How deep lambdas nest in the bodies of lambdas. Each level doubles DuckDB's planning time."""
    level, bodies, deepest = 0, [-1], 0
    for token in _STRUCTURE.findall(without_texts(sql)):
        if token.startswith("lambda"):
            bodies.append(level)
            deepest = max(deepest, len(bodies) - 1)
        elif token in "([{":
            level += 1
        else:
            if bodies[-1] == level:
                bodies.pop()
            level -= token != ","
    return deepest


def variable_name(seed: str, index: int) -> str:
    """The same for equal expressions, so that one in GROUP BY is recognised in the select list."""
    return f"v{crc32(seed.encode()):x}x{index}"


def failure(message: str, *values: Sql, operands: Sequence[Sql] = ()) -> str:
    """SQL that fails the query. Each `{}` in the message shows one of the values.

    The `operands`, or else the values, tell it from like failures in the query, so that it can be placed.
    """
    if operands := operands or values:
        message = tagged(message, *operands)
    pieces = [quote_text(piece) for piece in message.split("{}", len(values))]
    parts = [part for pair in zip(pieces, map(str, values), strict=False) for part in pair] + pieces[-1:]
    return f"error(concat({', '.join(parts)}))" if values else f"error({pieces[0]})"


def failing_only_if(condition: str, sql: str) -> str:
    """Elsewhere each `failure` in the SQL gets a null message, and gives null. Other rows pay nothing."""
    guarded = f"error(CASE WHEN {condition} THEN '' END || "
    return _FAILURE.sub(lambda found: guarded if found[0] == "error(" else found[0], sql)


def refusal(what: str, *values: Sql) -> str:
    """Like `failure`, for a value that Spark takes but whose answer the embedded engine cannot give."""
    return failure(f"{what} is not supported by the embedded engine", *values)

"""Gives queries the time of the run. Spark's is that of each job, so a check and a write would disagree."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from sqlglot import exp
from sqlglot.errors import TokenError

from sdl.sql.lexing.cursor import SPARK

_CALLS = {
    **dict.fromkeys(("current_timestamp", "now"), "{}"),
    **dict.fromkeys(("current_date", "curdate"), "CAST({} AS DATE)"),
    "localtimestamp": "CAST({} AS TIMESTAMP_NTZ)",
    "unix_timestamp": "unix_timestamp({})",
}
_ALSO_BARE = {"current_timestamp", "current_date"}
_MENTION = re.compile(rf"\b(?:{'|'.join(_CALLS)})\b", re.IGNORECASE)


def at_time(now: datetime | None, text: str, tree: exp.Expr | None, columns: Iterable[str]) -> str:
    """`tree` is that of the text, if we can parse it, and `columns` are those of its inputs."""
    if now is None or not _MENTION.search(text):
        return text
    try:
        tokens = SPARK.tokenize(text)
    except TokenError:
        return text
    bare = _ALSO_BARE - _taken_names(tree, columns) if tree else set()
    instant = f"TIMESTAMP '{now.astimezone(UTC).isoformat()}'"
    words = [text[token.start : token.end + 1].lower() for token in tokens]
    pieces, done = [], 0
    for at, word in enumerate(words):
        is_call = word in _CALLS and words[at + 1 : at + 3] == ["(", ")"]
        is_bare = word in bare and words[at + 1 : at + 2] != ["("]
        if (is_call or is_bare) and words[at - 1] != ".":
            pieces += [text[done : tokens[at].start], _CALLS[word].format(instant), " "]
            done = tokens[at + 2 * is_call].end + 1
    return "".join(pieces) + text[done:]


def _taken_names(tree: exp.Expr, columns: Iterable[str]) -> set[str]:
    """A column, an alias or a parameter wins over a function without parentheses."""
    defined = (name.name for name in tree.find_all(exp.Identifier) if not isinstance(name.parent, exp.Column))
    return {name.lower() for name in (*columns, *defined)}

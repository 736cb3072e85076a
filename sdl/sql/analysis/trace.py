"""Records what each column of a query is made of.

As every column has a name of its own in the translated SQL, the names in an expression's SQL are exactly
the columns that it reads.
"""

import re
from collections.abc import Iterable

from sdl.sql.rules.row_numbers import uncast

Stored = tuple[str, int]
"""A table, and the position of a column in it."""

_TEXT_OR_WORD = re.compile(r"""'[^']*'|"[^"]*"|\w+""")


class Trace:
    def __init__(self) -> None:
        self.names: set[str] = set()
        self.stored: dict[str, Stored] = {}
        self.conditions: list[str] = []
        """The SQL of all that chooses, groups or sorts rows."""
        self._parts: dict[str, list[str]] = {}

    def derive(self, name: str, sqls: Iterable[str]) -> None:
        self._parts.setdefault(name, []).extend(sqls)

    def sources(self, sqls: Iterable[str]) -> dict[Stored, bool]:
        """The stored columns behind the expressions, each with whether it arrives unchanged."""
        found: dict[Stored, bool] = {}
        pending, seen = [(sql, True) for sql in sqls], set()
        while pending:
            sql, is_copy = step = pending.pop()
            if step in seen:
                continue
            seen.add(step)
            if (name := uncast(sql)) not in self.names:
                pending += [(word, False) for word in _TEXT_OR_WORD.findall(sql) if word in self.names]
            elif stored := self.stored.get(name):
                found[stored] = is_copy and found.get(stored, True)
            elif name in self._parts:
                pending += [(part, is_copy) for part in self._parts[name]]
            else:  # Nobody has said what it is made of.
                return dict.fromkeys(self.stored.values(), False)
        return found

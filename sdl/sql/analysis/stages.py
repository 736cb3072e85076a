"""What a SELECT computes ahead of its select list.

Aggregates, window functions and aliases that are used again each become a column of a subquery. The
expressions around them then refer to plain columns, which rules may repeat or put into lambdas.
"""

from collections.abc import Iterable
from typing import NamedTuple

from sdl.sql.analysis.scope import Analysis


class _Computed(NamedTuple):
    sql: str
    needs: frozenset[str]


class Stages:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.keys: dict[str, str] = {}
        """From the SQL of each grouping expression to its column."""
        self.has_grouping_sets = False
        self.aggregates: dict[str, str] = {}
        self.windows: set[str] = set()
        self._shared: dict[str, str] = {}
        self._pending: dict[str, _Computed] = {}

    @property
    def has_pending(self) -> bool:
        return bool(self._pending)

    def aggregate(self, sql: str) -> str:
        if sql not in self.aggregates:
            self.aggregates[sql] = self._analysis.new_name(sql.partition("(")[0])
            self._analysis.derive(self.aggregates[sql], sql)
        return self.aggregates[sql]

    def window(self, sql: str, needs: Iterable[str]) -> str:
        self.windows.add(name := self.shared(sql, needs))
        return name

    def shared(self, sql: str, needs: Iterable[str]) -> str:
        """One column for all that ask for the same SQL."""
        if sql not in self._shared:
            self._shared[sql] = self.compute(sql.partition("(")[0], sql, needs)
        return self._shared[sql]

    def compute(self, hint: str, sql: str, needs: Iterable[str]) -> str:
        name = self._analysis.new_name(hint, is_row_number=sql.startswith("row_number() OVER ("))
        self._pending[name] = _Computed(sql, frozenset(needs))
        self._analysis.derive(name, sql)
        return name

    def inputs_of(self, names: Iterable[str]) -> set[str]:
        """The names, and all that their pending computations read."""
        found = set(names)
        for name in reversed(self._pending):
            if name in found:
                found |= self._pending[name].needs
        return found

    def provide(self, source: str, names: Iterable[str]) -> str:
        """`source` with those of the named columns that it still lacks."""
        wanted = self.inputs_of(names)
        level_of: dict[str, int] = {}
        levels: dict[int, list[str]] = {}
        for name in [name for name in self._pending if name in wanted]:
            sql, needs = self._pending.pop(name)
            level_of[name] = 1 + max((level_of.get(need, 0) for need in needs), default=0)
            levels.setdefault(level_of[name], []).append(f"{sql} AS {name}")
        for level in sorted(levels):
            source = with_columns(source, levels[level])
        return source


def with_columns(source: str, definitions: list[str]) -> str:
    return f"(SELECT *, {', '.join(definitions)} FROM {source})" if definitions else source


def filtered(source: str, condition: object) -> str:
    return f"(SELECT * FROM {source} WHERE {condition})"

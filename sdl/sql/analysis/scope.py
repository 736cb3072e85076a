"""Relations, their columns, and how names find them.

Every column has a name in the DuckDB SQL that is unique in the whole query, such as `qty_7`. So the
SQL never qualifies a name, and DuckDB cannot resolve one differently than Spark.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from sdl.sql.analysis.trace import Trace
from sdl.sql.errors import SqlError
from sdl.sql.positions import span_of
from sdl.sql.rules.row_numbers import MARK, narrowed
from sdl.sql.rules.value import Value
from sdl.sql.settings import Settings
from sdl.sql.types import DataType, Schema

_NOT_PLAIN = re.compile(r"^[^a-zA-Z]+|[^a-zA-Z0-9_]+")


class Table(NamedTuple):
    relation: str
    """What follows FROM in DuckDB. Its columns have the `column_names` and `duckdb_type`s of the schema."""
    schema: Schema


class Column(NamedTuple):
    name: str
    type: DataType
    sql: str
    qualifier: str | None = None
    is_hidden: bool = False
    """No `*` or bare name reaches it: a key of a USING join, or a time window without GROUP BY."""
    copy_of: str | None = None
    """Two copies of one column do not make its name ambiguous."""

    @property
    def value(self) -> Value:
        return Value(narrowed(self.sql), self.type, self.name, label=self.name)


class Relation(NamedTuple):
    sql: str
    """What follows FROM."""
    columns: list[Column]

    @property
    def visible(self) -> list[Column]:
        return [column for column in self.columns if not column.is_hidden]


ONE_ROW = Relation("(SELECT 1)", [])


class Reference(NamedTuple):
    """A use of a column, by its name in the SQL."""

    sql: str
    node: exp.Expr


class Analysis:
    """The state of one translation."""

    def __init__(
        self,
        tables: Mapping[str, Table],
        settings: Settings,
        query: Callable[[exp.Expr, "Scope"], Relation],
    ) -> None:
        self.tables = tables
        self.settings = settings
        self.query = query
        """Translates a nested query."""
        self.tables_read: set[str] = set()
        self.references: list[Reference] = []
        """Grows as columns are resolved, so that a slice of it tells what an expression reads."""
        self.time_windows: dict[int, Column] = {}
        """By the id of each call of `window` that GROUP BY has made a column of."""
        self.trace: Trace | None = None
        """Only for lineage. The SQL of a traced query cannot run."""
        self.sought_tag: str | None = None
        """After a query has failed: the translation stops at the first expression that has this tag."""
        self._count = 0

    def new_name(self, hint: str, is_row_number: bool = False) -> str:
        self._count += 1
        name = f"{_NOT_PLAIN.sub('', hint[:24]) or 'c'}_{self._count}{MARK if is_row_number else ''}"
        if self.trace:
            self.trace.names.add(name)
        return name

    def derive(self, name: str, *sqls: str) -> None:
        """Says what a new column is made of. Otherwise lineage takes it to be made of all."""
        if self.trace:
            self.trace.derive(name, sqls)

    def note_conditions(self, *sqls: str) -> None:
        if self.trace:
            self.trace.conditions += sqls

    def new_column(self, name: str, data_type: DataType, qualifier: str | None = None) -> Column:
        return Column(name, data_type, self.new_name(name), qualifier)


class Scope:
    """The columns of a FROM clause, within those of the queries around it."""

    def __init__(
        self,
        analysis: Analysis,
        columns: Sequence[Column] = (),
        outer: "Scope | None" = None,
        ctes: Mapping[str, Relation] | None = None,
    ) -> None:
        self.analysis = analysis
        self.columns = columns
        self.outer = outer
        self.ctes: Mapping[str, Relation] = ctes or (outer.ctes if outer else {})

    def inner(self, columns: Sequence[Column]) -> "Scope":
        return Scope(self.analysis, columns, self)

    def outwards(self) -> Iterator["Scope"]:
        scope = self.outer
        while scope:
            yield scope
            scope = scope.outer

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        by_name: dict[str, list[Column]] = {}
        for column in self.columns:
            by_name.setdefault(column.name.lower(), []).append(column)
        return by_name

    def named(self, name: str) -> Sequence[Column]:
        """Hidden ones too."""
        return self._by_name.get(name.lower(), ())

    def find(self, parts: Sequence[str]) -> tuple[Column, int] | None:
        """The column that a dotted name starts with, and how many of its parts that takes."""
        first = parts[0].lower()
        if len(parts) > 1 and (found := [c for c in self.named(parts[1]) if c.qualifier == first]):
            return _only(found, parts[1]), 2
        if found := [column for column in self.named(first) if not column.is_hidden]:
            return _only(found, parts[0]), 1
        return None


def _only(found: list[Column], name: str) -> Column:
    if len(found) > 1 and len({column.copy_of or column.sql for column in found}) > 1:
        choices = dict.fromkeys(f"{column.qualifier}.{column.name}" for column in found if column.qualifier)
        hint = f"write {' or '.join(choices)}" if len(choices) > 1 else "give the columns different names"
        raise SqlError(f'the column "{name}" is ambiguous', hint=hint)
    return found[0]


class located:
    """A context that gives an error without a position that of the node."""

    def __init__(self, node: exp.Expr) -> None:
        self._node = node

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, SqlError):
            error.span = error.span or span_of(self._node)

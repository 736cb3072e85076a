"""Calls of generators, in a select list, a LATERAL VIEW or FROM."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from sdl.sql.analysis.calls import kind_of, read_call, scalar_call
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.scope import Column, located
from sdl.sql.analysis.stages import with_columns
from sdl.sql.errors import SqlError
from sdl.sql.rules.templates import fill
from sdl.sql.types import StructType


class Generator(NamedTuple):
    rows: str
    """SQL for a list of values, or of structs if there are several columns."""
    columns: list[Column]
    needs: set[str]

    def applied_to(self, source: str) -> str:
        first = self.columns[0].sql
        if len(self.columns) == 1:
            return with_columns(source, [f"unnest({self.rows}) AS {first}"])
        fields = [
            f"struct_extract_at({first}r, {i}) AS {column.sql}" for i, column in enumerate(self.columns, 1)
        ]
        return with_columns(with_columns(source, [f"unnest({self.rows}) AS {first}r"]), fields)


def generator(
    expressions: Expressions, node: exp.Expr, names: Sequence[str], qualifier: str | None, outer: bool = False
) -> Generator:
    """With `outer`, a row for which it gives nothing is kept, with nulls."""
    mark = len(expressions.references)
    with located(node):
        written = read_call(node)
        if kind_of(node) not in ("generator", None):
            raise SqlError(f"{written.name} gives no rows", hint="a generator such as explode belongs here")
        value = scalar_call(expressions, written)
        assert isinstance(value.type, StructType)
        if names and len(names) != len(value.type.fields):
            raise SqlError(f"{written.name} gives {len(value.type.fields)} columns, not {len(names)}")
    rows = value.sql
    if outer or written.name.endswith("_outer"):
        rows = fill("CASE WHEN len({0}) > 0 THEN {0} ELSE [NULL] END", rows)
    named = zip(names or value.type.names, value.type, strict=True)
    columns = [expressions.scope.analysis.new_column(name, field.type, qualifier) for name, field in named]
    for column in columns:
        expressions.scope.analysis.derive(column.sql, f"unnest({value})")
    return Generator(rows, columns, expressions.read_since(mark))

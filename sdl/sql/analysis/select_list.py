"""The items of a select list, and the aliases that they give to other clauses."""

import re

from msgspec.structs import replace
from sqlglot import exp

from sdl.sql import types as t
from sdl.sql.analysis.calls import kind_of
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.generators import Generator, generator
from sdl.sql.analysis.operators import dotted_name
from sdl.sql.analysis.scope import Column, Reference, Scope
from sdl.sql.analysis.stages import Stages
from sdl.sql.analysis.stars import Expanded, expand, star_of
from sdl.sql.errors import SqlError
from sdl.sql.positions import span_of
from sdl.sql.rules.row_numbers import uncast
from sdl.sql.rules.value import Value

Source = exp.Expr | Expanded
_PLAIN = re.compile(r"\w+")


def sources_of(select: exp.Expr, scope: Scope) -> list[Source]:
    """The select list with its stars expanded."""
    sources: list[Source] = []
    for node in select.expressions:
        star = star_of(node)
        sources += expand(scope, node, star) if star else [node]
    if not sources:
        raise SqlError("the query selects no column", span_of(select))
    return sources


def value_of(expressions: Expressions, source: Source) -> Value:
    return source.value(expressions) if isinstance(source, Expanded) else expressions.value(source.unalias())


def ordinal(node: exp.Expr, count: int, clause: str) -> int | None:
    """The index that a number in GROUP BY or ORDER BY stands for."""
    while isinstance(node, exp.Paren):
        node = node.this
    sign, number = (-1, node.this) if isinstance(node, exp.Neg) else (1, node)
    if not isinstance(number, exp.Literal) or number.is_string or not number.this.isdecimal():
        return None
    position = sign * int(number.this)
    if not 1 <= position <= count:
        raise SqlError(f"{clause} {position} is outside the select list, which has {count}", span_of(node))
    return position - 1


class Item:
    def __init__(self, name: str, value: Value, needs: set[str], node: exp.Expr, is_alias: bool) -> None:
        self.name = name
        self.value = value
        self.needs = needs
        self.node = node
        self.is_alias = is_alias
        self.first_sql = value.sql
        """What `value` was before it became a column."""


class SelectList:
    def __init__(self, expressions: Expressions, stages: Stages) -> None:
        self.expressions = expressions.but(aliases=self._earlier_alias, aliases_in_windows=self._no_alias)
        self.stages = stages
        self.items: list[Item] = []
        self.generators: list[Generator] = []
        self._by_name: dict[str, list[Item]] = {}

    def add(self, source: Source, key: Value | None = None) -> None:
        """`key` is its grouping column, if GROUP BY names this item."""
        node = source.star if isinstance(source, Expanded) else source
        inner = node.this if isinstance(node, exp.Alias | exp.Aliases) else node
        if isinstance(node, exp.Aliases) or kind_of(inner) == "generator":
            self._add_generator(node, inner)
            return
        mark = len(self.expressions.references)
        value = key or value_of(self.expressions, source)
        name = node.alias if isinstance(node, exp.Alias) else self.automatic_name(node, value)
        needs = {key.sql} if key else self.expressions.read_since(mark)
        self._append(Item(name, value, needs, node, isinstance(node, exp.Alias)))

    def _append(self, item: Item) -> None:
        self.items.append(item)
        self._by_name.setdefault(item.name.lower(), []).append(item)

    def _add_generator(self, node: exp.Expr, call: exp.Expr) -> None:
        names = [name.name for name in node.expressions] if isinstance(node, exp.Aliases) else []
        found = generator(
            self.expressions, call, [node.alias] if isinstance(node, exp.Alias) else names, None
        )
        self.generators.append(found)
        for column in found.columns:
            self._append(Item(column.name, column.value, {column.sql}, node, node is not call))

    def automatic_name(self, node: exp.Expr, value: Value) -> str:
        """A cast of a column keeps the column's name."""
        inner = node.unnest() if isinstance(node, exp.Paren) else node
        if isinstance(inner, exp.Bracket | exp.Dot) and not (dotted_name(inner) or inner.is_star):
            return value.name
        if isinstance(inner, exp.Cast):
            inner = inner.this.unnest() if isinstance(inner.this, exp.Paren) else inner.this
            if label := inner.meta_get("label"):
                return str(label)
            parts = dotted_name(inner)
            found = self.expressions.scope.find(parts) if parts else None
            if parts and (found[1] == len(parts) if found else parts[0].lower() in self._by_name):
                return parts[-1]
        return value.name if value.label is None else value.label

    def use(self, item: Item) -> Value:
        """The item for another expression, as a column so that it is evaluated once."""
        if not (item.value.is_constant or _PLAIN.fullmatch(uncast(item.value.sql))):
            name = self.stages.compute(item.name, item.value.sql, item.needs)
            item.value, item.needs = replace(item.value, sql=name), {name}
        self.expressions.references += [Reference(need, item.node) for need in item.needs]
        return item.value.named(item.name, item.name)

    def _earlier_alias(self, name: str, is_column: bool) -> Value | None:
        found = [] if is_column else [item for item in self._by_name.get(name.lower(), ()) if item.is_alias]
        if len(found) > 1:
            raise SqlError(f'the alias "{name}" is ambiguous')
        return self.use(found[0]).named(f"lateralAliasReference({name})", name) if found else None

    def _no_alias(self, name: str, is_column: bool) -> None:
        if self._earlier_alias(name, is_column):
            hint = "repeat its expression, or use a subquery"
            raise SqlError(
                f'a window function cannot use the alias "{name}" of the same select list', hint=hint
            )

    def hides(self, name: str) -> bool:
        """Whether an output has the name of a column of FROM, and another value."""
        columns = {column.value.sql for column in self.expressions.scope.named(name)}
        return bool(columns) and any(
            item.first_sql not in columns for item in self._by_name.get(name.lower(), ())
        )

    def gives(self, value: Value) -> bool:
        """Whether it is the output of its own name."""
        return any(item.value.sql == value.sql for item in self._by_name.get(value.name.lower(), ()))

    def output(self, name: str, is_column: bool = False) -> Value | None:
        """The output of that name, which goes before a column of FROM."""
        found = self._by_name.get(name.lower(), [])
        if len({item.first_sql for item in found}) > 1:
            if is_column:
                return None
            raise SqlError(f'the column "{name}" is ambiguous')
        return self.use(found[0]) if found else None

    def columns(self) -> list[Column]:
        scope = self.expressions.scope
        qualifiers = {column.sql: column.qualifier for column in scope.columns}
        columns = []
        for item in self.items:
            copy_of = None if item.is_alias else uncast(item.first_sql)
            sql = scope.analysis.new_name(item.name, is_row_number=uncast(item.value.sql) != item.value.sql)
            columns.append(
                Column(item.name, item.value.type, sql, qualifiers.get(copy_of or ""), False, copy_of)
            )
        if trace := scope.analysis.trace:
            for item, column in zip(self.items, columns, strict=True):
                trace.derive(column.sql, [item.first_sql])
        return columns

    def check_distinct(self) -> None:
        for item in self.items:
            if t.has_map(item.value.type):
                raise SqlError(
                    f'DISTINCT cannot compare "{item.name}", which holds a map', span_of(item.node)
                )

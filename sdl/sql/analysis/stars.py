"""Expands `*`, `table.*` and `struct.*`."""

from typing import NamedTuple

from sqlglot import exp

from sdl.errors import did_you_mean
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.operators import dotted_name
from sdl.sql.analysis.scope import Column, Reference, Scope, located
from sdl.sql.errors import SqlError, UnknownName
from sdl.sql.positions import span_of
from sdl.sql.rules.value import Value, constant
from sdl.sql.types import STRING, StructType


class Expanded(NamedTuple):
    """One column of a star."""

    star: exp.Expr
    column: Column
    fields: tuple[str, ...] = ()
    """The way into a struct column."""
    without: tuple[tuple[str, ...], ...] = ()
    """Its own fields that EXCEPT names."""

    @property
    def name(self) -> str:
        return self.fields[-1] if self.fields else self.column.name

    def value(self, expressions: Expressions) -> Value:
        mark = len(expressions.references)
        expressions.references.append(Reference(self.column.sql, self.star))
        value = expressions.grouped(self.column.value, self.star, mark)
        with located(self.star):
            for field in self.fields:
                value = expressions.grouped(expressions.field(value, field), self.star, mark)
            shown = f"{value.name} AS {self.name}" if self.fields else self.name
            return _without(expressions, value, self.without).named(shown, self.name)


def star_of(node: exp.Expr) -> exp.Star | None:
    last = (
        node.this if isinstance(node, exp.Column) else node.expression if isinstance(node, exp.Dot) else node
    )
    return last if isinstance(last, exp.Star) else None


def expand(scope: Scope, node: exp.Expr, star: exp.Star) -> list[Expanded]:
    with located(node):
        expanded = _all_of(scope, node)
    return _except(expanded, star.args["except_"]) if star.args.get("except_") else expanded


def _all_of(scope: Scope, node: exp.Expr) -> list[Expanded]:
    if isinstance(node, exp.Star):
        return [Expanded(node, column) for column in scope.columns if not column.is_hidden]
    parts = (
        [part.name for part in node.parts[:-1]] if isinstance(node, exp.Column) else dotted_name(node.this)
    )
    if not parts:
        raise SqlError("only a table or a struct column may stand before .*")
    for candidate in (scope, *scope.outwards()):
        own = [column for column in candidate.columns if [column.qualifier] == [p.lower() for p in parts]]
        if own:
            return [Expanded(node, column) for column in sorted(own, key=lambda c: not c.is_hidden)]
        if found := candidate.find(parts):
            column, taken = found
            data_type = column.type
            for part in parts[taken:]:
                field = data_type.find(part) if isinstance(data_type, StructType) else None
                if field is None:
                    raise SqlError(f'{data_type} has no field "{part}"')
                data_type = field.type
            if not isinstance(data_type, StructType):
                raise SqlError(f".* needs a table or a struct, not {data_type}")
            return [Expanded(node, column, (*parts[taken:], name)) for name in data_type.names]
    known = [name for column in scope.columns for name in (column.qualifier, column.name) if name]
    raise UnknownName(f'unknown table or struct "{".".join(parts)}"', hint=did_you_mean(parts[0], known))


def _except(expanded: list[Expanded], nodes: list[exp.Expr]) -> list[Expanded]:
    qualifiers = {item.column.qualifier for item in expanded}
    kept = dict(enumerate(expanded))
    positions: dict[str, list[int]] = {}
    for at, item in kept.items():
        positions.setdefault(item.name.lower(), []).append(at)
    for node in nodes:
        parts = dotted_name(node) or [node.name]
        table = parts.pop(0).lower() if len(parts) > 1 and parts[0].lower() in qualifiers else None
        name, *fields = parts
        named = (at for at in positions.get(name.lower(), ()) if at in kept)
        found = [at for at in named if table in (None, kept[at].column.qualifier)]
        if not found:
            known = [item.name for item in kept.values() if table in (None, item.column.qualifier)]
            raise UnknownName(f'unknown column "{name}" in EXCEPT', span_of(node), did_you_mean(name, known))
        at, *others = found
        if others:
            raise SqlError(f'the column "{name}" is ambiguous', span_of(node))
        if fields:
            kept[at] = kept[at]._replace(without=(*kept[at].without, tuple(fields)))
        else:
            del kept[at]
    return list(kept.values())


def _without(expressions: Expressions, value: Value, paths: tuple[tuple[str, ...], ...]) -> Value:
    if not paths:
        return value
    for path in paths:
        expressions.field(value, path[0])
    if not isinstance(value.type, StructType):
        raise SqlError(f"EXCEPT cannot take a field out of {value.type}")
    arguments = []
    for name in value.type.names:
        below = tuple(path[1:] for path in paths if path[0].lower() == name.lower())
        if all(below):
            arguments += [
                constant(name, STRING),
                _without(expressions, expressions.field(value, name), below),
            ]
    return expressions.apply("named_struct", *arguments)

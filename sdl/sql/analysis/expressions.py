"""Translates the expressions of one clause."""

from collections.abc import Callable, Container, Mapping, Sequence
from copy import copy
from typing import Any, Self

from msgspec.structs import replace
from sqlglot import exp

from sdl.errors import did_you_mean
from sdl.sql import types as t
from sdl.sql.analysis.scope import Reference, Scope
from sdl.sql.analysis.stages import Stages
from sdl.sql.errors import SqlError, UnknownName
from sdl.sql.positions import span_of
from sdl.sql.rules.call import Call, apply
from sdl.sql.rules.value import Value, constant

Handler = Callable[["Expressions", Any], Value]
Aliases = Callable[[str, bool], Value | None]
"""Finds an alias of the select list. It is told whether FROM has a column of that name."""

HANDLERS: dict[type[exp.Expr], Handler] = {}
_WITHOUT_PARENTHESES = {
    "current_date": "current_date",
    "current_timestamp": "current_timestamp",
    "grouping__id": "grouping_id",
    **dict.fromkeys(("current_user", "session_user", "user"), "current_user"),
}


def handles(*kinds: type[exp.Expr]) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(kinds, handler))
        return handler

    return register


class Expressions:
    def __init__(self, scope: Scope, clause: str, stages: Stages | None = None) -> None:
        self.scope = scope
        self.settings = scope.analysis.settings
        self.references = scope.analysis.references
        self.clause = clause
        """Where the expressions stand, for messages."""
        self.stages = stages
        """Without them, aggregate and window functions are refused."""
        self.allows_windows = stages is not None
        self.named_windows: Mapping[str, exp.Window] = {}
        self.aliases: Aliases | None = None
        self.aliases_in_windows: Aliases | None = None
        self.never_aliases: Container[int] = ()
        """The ids of nodes that name a column even where an alias hides it."""
        self.variables: Mapping[str, Value] = {}
        """The parameters of the lambdas around."""
        self.lambda_depth = 0
        self.aggregate_filter: Value | None = None
        """Limits the rows of every aggregate, for PIVOT."""

    def but(self, **changes: object) -> Self:
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    def value(self, node: exp.Expr) -> Value:
        mark = len(self.references)
        try:
            handler = HANDLERS.get(type(node))
            if handler is None:
                raise SqlError(f"{'*' if node.is_star else node.key} is not allowed here")
            value = handler(self, node)
            if (tag := self.scope.analysis.sought_tag) and tag in value.sql:
                raise SqlError("this has failed")
            return self.grouped(value, node, mark)
        except SqlError as error:
            error.span = error.span or span_of(node)
            raise

    def grouped(self, value: Value, node: exp.Expr, mark: int) -> Value:
        """The grouping column for an expression of GROUP BY, which then no longer reads its own columns."""
        if self.stages is None or value.sql not in self.stages.keys or value.is_constant:
            return value
        key = self.stages.keys[value.sql]
        self.references[mark:] = [Reference(key, node)]
        return replace(value, sql=key)

    def read_since(self, mark: int) -> set[str]:
        return {reference.sql for reference in self.references[mark:]}

    def condition(self, node: exp.Expr) -> Value:
        value = self.value(node)
        if value.type != t.BOOLEAN:
            raise SqlError(f"a condition must be boolean, not {value.type}", span_of(node))
        return value

    def apply(self, name: str, *args: Value) -> Value:
        return apply(Call(name, args, self.settings, depth=self.lambda_depth))

    def resolve(self, parts: Sequence[str], node: exp.Expr) -> Value:
        """A dotted name: a lambda's parameter, a column or an alias, and then fields of it."""
        mark = len(self.references)
        value, taken = self._start_of(parts, node)
        for part in parts[taken:]:
            value = self.field(self.grouped(value, node, mark), part)
            value = value.named(value.name, part)
        return value

    def field(self, owner: Value, name: str) -> Value:
        return self.apply("[]", owner, constant(name, t.STRING))

    def _start_of(self, parts: Sequence[str], node: exp.Expr) -> tuple[Value, int]:
        first = parts[0].lower()
        if first in self.variables:
            return self.variables[first].named(self.variables[first].name, parts[0]), 1
        aliases = None if id(node) in self.never_aliases else self.aliases
        try:
            found = self.scope.find(parts)
        except SqlError:
            if len(parts) == 1 and aliases and (alias := aliases(parts[0], True)):
                return alias, 1
            raise
        is_qualified = found is not None and found[1] == 2
        if aliases and not is_qualified and (alias := aliases(parts[0], found is not None)):
            return alias, 1
        found = found or next(filter(None, (scope.find(parts) for scope in self.scope.outwards())), None)
        if found:
            column, taken = found
            self.references.append(Reference(column.sql, node))
            return column.value.named(parts[taken - 1], parts[taken - 1]), taken
        if first in _WITHOUT_PARENTHESES and len(parts) == 1:
            value = HANDLERS[exp.Anonymous](self, exp.Anonymous(this=_WITHOUT_PARENTHESES[first]))
            return value.named(first) if first == "grouping__id" else value, 1
        raise self._unknown(parts)

    def _unknown(self, parts: Sequence[str]) -> SqlError:
        columns = [column for scope in (self.scope, *self.scope.outwards()) for column in scope.columns]
        name = ".".join(parts)
        names = [column.name for column in columns]
        if len(parts) > 1:
            own = [column for column in columns if column.qualifier == parts[0].lower()]
            names = [f"{parts[0] if own else c.qualifier}.{c.name}" for c in own or columns if c.qualifier]
        listed = ", ".join(list(dict.fromkeys(names))[:12]) + (", …" if len(set(names)) > 12 else "")
        hint = did_you_mean(name, names) or (f"the columns are {listed}" if names else None)
        return UnknownName(f'unknown column "{name}"', hint=hint)

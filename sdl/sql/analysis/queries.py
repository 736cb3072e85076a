"""Whole queries, with their WITH clause."""

from sqlglot import exp

from sdl.sql.analysis import subqueries  # noqa: F401  (registers its handlers)
from sdl.sql.analysis.recursion import reads_itself, recursive
from sdl.sql.analysis.relations import from_clause, renamed, values
from sdl.sql.analysis.scope import Relation, Scope, located
from sdl.sql.analysis.selects import select
from sdl.sql.analysis.set_operations import MODIFIERS, has_modifiers, set_operation
from sdl.sql.analysis.time_windows import with_time_window
from sdl.sql.errors import SqlError

_EVERY_COLUMN = exp.Select(expressions=[exp.Star()])


def query(node: exp.Expr, outer: Scope) -> Relation:
    """The relation's SQL is a query in parentheses, with exactly its columns."""
    if not node.args.get("with_"):
        return _body(node, outer)
    ctes, own, definitions = dict(outer.ctes), set(), []
    for cte in node.args["with_"].expressions:
        key, alias = cte.alias.lower(), cte.args["alias"]
        with located(alias):
            if key in own:
                raise SqlError(f'WITH defines "{cte.alias}" twice')
        own.add(key)
        scope = Scope(outer.analysis, (), outer, dict(ctes))
        if node.args["with_"].args.get("recursive") and reads_itself(cte):
            relation = recursive(cte, scope)
        else:
            relation = renamed(query(cte.this, scope), alias)
        ctes[key] = Relation(outer.analysis.new_name(key), relation.columns)
        definitions.append(f"{ctes[key].sql} AS {relation.sql}")
    body = _body(node, Scope(outer.analysis, (), outer, ctes))
    return Relation(f"(WITH {', '.join(definitions)} SELECT * FROM {body.sql})", body.columns)


def _body(node: exp.Expr, outer: Scope) -> Relation:
    if isinstance(node, exp.Select):
        return select(node, with_time_window(node, from_clause(node, outer), outer), outer, node)
    inner = node.this
    if isinstance(node, exp.Subquery) and isinstance(inner, exp.Select) and not has_modifiers(inner):
        # ORDER BY after the parentheses still sees the columns of FROM.
        return select(inner, with_time_window(inner, from_clause(inner, outer), outer), outer, node)
    with located(node):
        if isinstance(node, exp.SetOperation):
            relation = set_operation(node, outer)
        elif isinstance(node, exp.Values):
            relation = renamed(values(node, outer), node.args.get("alias"))
        elif isinstance(node, exp.Subquery | exp.Paren):
            relation = query(node.this, outer)
        else:
            raise SqlError("a query is expected here")
    if any(map(node.args.get, MODIFIERS)):
        return select(_EVERY_COLUMN, relation, outer, node)
    return relation

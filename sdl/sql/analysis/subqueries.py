"""Queries within expressions, and IN."""

from sqlglot import exp

from sdl.sql import types as t
from sdl.sql.analysis.expressions import Expressions, handles
from sdl.sql.analysis.operators import logical_context
from sdl.sql.analysis.scope import Relation
from sdl.sql.errors import SqlError
from sdl.sql.rules.casts import unify
from sdl.sql.rules.value import Value


def _subquery(expressions: Expressions, node: exp.Expr) -> tuple[Relation, str]:
    """The query, and the outer columns that it reads as Spark lists them in a column's name."""
    if expressions.lambda_depth:
        raise SqlError("a subquery is not allowed in a lambda")
    scope, mark = expressions.scope, len(expressions.references)
    trace = scope.analysis.trace
    known = len(trace.conditions) if trace else 0
    relation = scope.analysis.query(node, scope)
    if trace:  # Its SQL names all columns of its tables. EXISTS and IN tell what its conditions found.
        relation = Relation(scope.analysis.new_name("subquery"), relation.columns)
        is_test = isinstance(node.parent, exp.Exists) or node.arg_key == "query"
        trace.derive(relation.sql, trace.conditions[known:] if is_test else ())
    names = {column.sql: column.name for column in scope.columns}
    read = dict.fromkeys(reference.sql for reference in expressions.references[mark:])
    return relation, ", ".join(names[sql] for sql in read if sql in names)


@handles(exp.Subquery, exp.Select, exp.Union, exp.Intersect, exp.Except)
def _scalar(expressions: Expressions, node: exp.Expr) -> Value:
    relation, outer = _subquery(expressions, node)
    if len(relation.columns) != 1:
        raise SqlError(f"a subquery that stands for a value gives one column, not {len(relation.columns)}")
    if outer and expressions.clause in ("ORDER BY", "SORT BY"):
        raise SqlError(
            f"a subquery in {expressions.clause} cannot read the row",
            hint="give it an alias in the select list",
        )
    column = relation.columns[0]
    return Value(f"(SELECT {column.value} FROM {relation.sql})", column.type, f"scalarsubquery({outer})")


@handles(exp.Exists)
def _exists(expressions: Expressions, node: exp.Exists) -> Value:
    relation, outer = _subquery(expressions, node.this)
    return Value(f"EXISTS(SELECT 1 FROM {relation.sql})", t.BOOLEAN, f"exists({outer})")


@handles(exp.In)
def _in(expressions: Expressions, node: exp.In) -> Value:
    query = node.args.get("query")
    if query is None:
        if not node.expressions:
            raise SqlError("syntax error: IN needs a value")
        return expressions.apply("in", *map(expressions.value, [node.this, *node.expressions]))
    parts = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
    tested = [expressions.value(part) for part in parts]
    relation, outer = _subquery(expressions, query)
    if len(tested) != len(relation.columns):
        raise SqlError(f"IN compares {len(tested)} values with {len(relation.columns)} columns")
    pairs = [
        unify([value, column.value], expressions.settings, "the two sides of IN")
        for value, column in zip(tested, relation.columns, strict=True)
    ]
    left, right = (", ".join(pair[side].sql for pair in pairs) for side in (0, 1))
    fields = ", ".join(f"'{value.label or f'_{i}'}', {value.name}" for i, value in enumerate(tested))
    shown = tested[0].name if len(tested) == 1 else f"named_struct({fields})"
    sql = f"(({left}) IN (SELECT {right} FROM {relation.sql}))"
    chooser, negations = logical_context(node)
    if chooser is None:
        # As a value, Spark makes both IN and NOT IN false where the standard makes them null.
        sql = f"coalesce({sql}, {'true' if negations % 2 else 'false'})"
    return Value(sql, t.BOOLEAN, f"({shown} IN (listquery({outer})))")

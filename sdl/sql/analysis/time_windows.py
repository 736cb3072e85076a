"""window(…), which adds the column `window`, with a row for each span that holds the time."""

from sqlglot import exp

from sdl.sql import types as t
from sdl.sql.analysis.calls import read_call, scalar_call
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.scope import Relation, Scope, located
from sdl.sql.analysis.stages import with_columns
from sdl.sql.errors import SqlError, Unsupported


def with_time_window(select: exp.Select, source: Relation, outer: Scope) -> Relation:
    group = select.args.get("group")
    calls = [call for part in (*([group] if group else ()), *select.expressions) for call in _calls_in(part)]
    if not calls:
        return source
    expressions = Expressions(outer.inner(source.columns), "window")
    with located(calls[0]):
        if expressions.scope.find(["window"]):
            raise Unsupported('window beside a column named "window"', hint="rename the column")
        spans = scalar_call(expressions, read_call(calls[0]))
    assert isinstance(spans.type, t.ArrayType)
    column = outer.analysis.new_column("window", spans.type.element)._replace(is_hidden=not group)
    for call in calls:
        with located(call):
            if scalar_call(expressions, read_call(call)).sql != spans.sql:
                raise SqlError("a SELECT can have only one time window")
        outer.analysis.time_windows[id(call)] = column
    sql = with_columns(source.sql, [f"unnest({spans}) AS {column.sql}"])
    return Relation(sql, [*source.columns, column])


def _calls_in(node: exp.Expr) -> list[exp.Expr]:
    parts = node.dfs(prune=lambda part: isinstance(part, exp.Query))
    return [part for part in parts if isinstance(part, exp.Anonymous) and part.name.lower() == "window"]

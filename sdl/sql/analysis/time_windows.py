"""window(…) and session_window(…), which add a column of that name with a span that holds the row's time."""

from sqlglot import exp

from sdl.sql import types as t
from sdl.sql.analysis.calls import TIME_WINDOWS, read_call, scalar_call
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.scope import Column, Relation, Scope, located
from sdl.sql.analysis.stages import filtered, with_columns
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.rules.value import Value


def with_time_window(select: exp.Select, source: Relation, outer: Scope) -> Relation:
    if not any(call.name.lower() in TIME_WINDOWS for call in select.find_all(exp.Anonymous, bfs=False)):
        return source  # The usual case, in sqlglot's compiled walk.
    group = select.args.get("group")
    calls = [call for part in (*([group] if group else ()), *select.expressions) for call in _calls_in(part)]
    if not calls:
        return source
    name = calls[0].name.lower()
    expressions = Expressions(outer.inner(source.columns), name)
    with located(calls[0]):
        if expressions.scope.find([name]):
            raise Unsupported(f'{name} beside a column named "{name}"', hint="rename the column")
        spans = scalar_call(expressions, read_call(calls[0]))
        if isinstance(spans.type, t.ArrayType):
            column = outer.analysis.new_column(name, spans.type.element)._replace(is_hidden=not group)
            sql = with_columns(source.sql, [f"unnest({spans}) AS {column.sql}"])
        else:
            column = outer.analysis.new_column(name, spans.type)
            keys = [expressions.value(key).sql for key in _other_keys(select, calls[0], expressions.scope)]
            sql = _with_sessions(_wanted_rows(select, source, expressions), spans, keys, column, outer)
    outer.analysis.derive(column.sql, spans.sql)
    for call in calls:
        with located(call):
            if scalar_call(expressions, read_call(call)).sql != spans.sql:
                raise SqlError("a SELECT can have only one time window")
        outer.analysis.time_windows[id(call)] = column
    return Relation(sql, [*source.columns, column])


def _other_keys(select: exp.Select, call: exp.Expr, scope: Scope) -> list[exp.Expr]:
    """What GROUP BY lists beside session_window."""
    group = call.parent
    if not isinstance(group, exp.Group) or len(list(group.iter_expressions())) != len(group.expressions):
        raise Unsupported("session_window anywhere but in a plain GROUP BY")
    aliases = {item.alias.lower() for item in select.expressions}
    keys = [key for key in group.expressions if key is not call]
    for key in keys:
        names = [column.name for column in key.find_all(exp.Column) if not column.table]
        has_alias = any(name.lower() in aliases and not scope.find([name]) for name in names)
        is_special = isinstance(key.unnest(), exp.Literal | exp.Rollup | exp.Cube | exp.GroupingSets)
        if has_alias or is_special or _calls_in(key):
            raise Unsupported("session_window beside this item of GROUP BY", hint="group by expressions")
    return keys


def _wanted_rows(select: exp.Select, source: Relation, expressions: Expressions) -> str:
    """A row that WHERE drops must not link two sessions. The SELECT tests the others once more."""
    if not select.args.get("where"):
        return source.sql
    condition = expressions.but(clause="WHERE").condition(select.args["where"].this)
    if "random(" in condition.sql or "uuid(" in condition.sql:
        raise Unsupported("session_window with a random WHERE", hint="filter in a subquery")
    return filtered(source.sql, condition)


def _with_sessions(source: str, own_span: Value, keys: list[str], column: Column, outer: Scope) -> str:
    """Among rows with the same keys, spans that overlap or touch become one."""
    span, part, is_first, number = map(outer.analysis.new_name, ("span", "part", "first", "session"))
    start, end = f'{span}."start"', f'{span}."end"'
    packed = ", ".join(f"k{index} := {key}" for index, key in enumerate(keys or ["1"]))
    sql = with_columns(source, [f"{own_span} AS {span}", f"struct_pack({packed}) AS {part}"])
    sql = filtered(sql, f"{start} IS NOT NULL")
    in_order, whole = f"OVER (PARTITION BY {part} ORDER BY {start})", f"OVER (PARTITION BY {part}, {number})"
    sql = with_columns(sql, [f"coalesce({start} > lag({end}) {in_order}, true) AS {is_first}"])
    sql = with_columns(sql, [f"count_if({is_first}) {in_order} AS {number}"])
    merged = f'struct_pack("start" := min({start}) {whole}, "end" := max({end}) {whole})'
    return with_columns(sql, [f"{merged} AS {column.sql}"])


def _calls_in(node: exp.Expr) -> list[exp.Expr]:
    parts = node.dfs(prune=lambda part: isinstance(part, exp.Query))
    return [part for part in parts if isinstance(part, exp.Anonymous) and part.name.lower() in TIME_WINDOWS]

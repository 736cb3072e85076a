"""The FROM clause."""

from collections.abc import Sequence

from sqlglot import exp

from sdl.errors import did_you_mean
from sdl.sql import types as t
from sdl.sql.analysis.calls import kind_of
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.generators import generator
from sdl.sql.analysis.joins import join
from sdl.sql.analysis.ordering import limit_and_offset
from sdl.sql.analysis.scope import ONE_ROW, Column, Relation, Scope, located
from sdl.sql.analysis.set_operations import has_modifiers
from sdl.sql.duckdb_names import column_names, quote_name
from sdl.sql.errors import SqlError, UnknownName, Unsupported
from sdl.sql.rules.casts import cast
from sdl.sql.rules.coercion import wider_type
from sdl.sql.rules.row_numbers import MARK


def from_clause(select: exp.Expr, outer: Scope) -> Relation:
    source = select.args.get("from_")
    relation = _joined(_relation(source.this, outer) if source else ONE_ROW, select, outer)
    relation = _pivoted(relation, select, outer)
    for view in select.args.get("laterals") or ():
        relation = _lateral_view(relation, view, outer, is_outer=bool(view.args.get("outer")))
    return relation


def _joined(relation: Relation, node: exp.Expr, outer: Scope) -> Relation:
    for step in node.args.get("joins") or ():
        with located(step):
            is_lateral = isinstance(step.this, exp.Lateral)
            right = _relation(step.this, outer.inner(relation.columns) if is_lateral else outer)
            relation = _pivoted(join(relation, right, step, outer), step, outer)
    return relation


def _pivoted(relation: Relation, node: exp.Expr, outer: Scope) -> Relation:
    for step in node.args.get("pivots") or ():
        from sdl.sql.analysis.pivots import pivot

        with located(step):
            relation = renamed(pivot(relation, step, outer), step.args.get("alias"))
    return relation


def _lateral_view(source: Relation, node: exp.Expr, outer: Scope, is_outer: bool) -> Relation:
    expressions = Expressions(outer.inner(source.columns), "LATERAL VIEW")
    found = generator(expressions, node.this, node.alias_column_names, node.alias.lower() or None, is_outer)
    return Relation(found.applied_to(source.sql), source.columns + found.columns)


def _relation(node: exp.Expr, outer: Scope) -> Relation:
    with located(node):
        relation = renamed(_primary(node, outer), node.args.get("alias"))
    if sample := node.args.get("sample"):
        with located(sample):
            relation = Relation(f"(SELECT * FROM {relation.sql}{_sampling(sample, outer)})", relation.columns)
    relation = _pivoted(relation, node, outer)
    if node.args.get("joins"):
        relation = _joined(relation, node, outer)
        return Relation(f"(SELECT * FROM {relation.sql})", relation.columns)
    return relation


def _sampling(sample: exp.Expr, scope: Scope) -> str:
    """Spark takes the first rows for ROWS, and otherwise draws a lot for each row."""
    if size := sample.args.get("size"):
        return limit_and_offset(exp.Select(limit=exp.Limit(expression=size.copy())), scope)
    percent = Expressions(scope, "TABLESAMPLE").value(sample.args["percent"]).constant
    if percent > 100:
        raise SqlError("TABLESAMPLE cannot take more than 100 percent")
    return f" WHERE random() < {float(percent) / 100}"


def _primary(node: exp.Expr, outer: Scope) -> Relation:
    if isinstance(node, exp.Values):
        return values(node, outer)
    inner = node.this
    if isinstance(inner, exp.Anonymous):
        return _table_function(inner, outer)
    if isinstance(node, exp.Table) and isinstance(inner, exp.Identifier):
        with located(inner):
            return _table(inner.name, outer)
    if not has_modifiers(node) and isinstance(inner, exp.Table | exp.Subquery | exp.Values):
        return _relation(inner, outer)
    if not isinstance(node, exp.Subquery):
        raise SqlError("syntax error: FROM takes a table, a query in parentheses or VALUES")
    sql, columns = outer.analysis.query(node, outer)
    return Relation(sql, columns if node.alias else [column._replace(qualifier=None) for column in columns])


def _table(name: str, outer: Scope) -> Relation:
    analysis, key = outer.analysis, name.lower()
    if cte := outer.ctes.get(key):
        source, fields = cte.sql, [(column.sql, column.name, column.type) for column in cte.columns]
    elif table := analysis.tables.get(key):
        analysis.tables_read.add(key)
        stored = map(quote_name, column_names(table.schema))
        source = table.relation
        fields = [(sql, field.name, field.type) for sql, field in zip(stored, table.schema, strict=True)]
    else:
        known = [*outer.ctes, *analysis.tables]
        hint = did_you_mean(name, known) or (f"the tables are {', '.join(known)}" if known else None)
        raise UnknownName(f'unknown table "{name}"', hint=hint)
    columns = [
        Column(own, kind, analysis.new_name(own, sql.endswith(MARK)), key) for sql, own, kind in fields
    ]
    if trace := analysis.trace:
        for position, column in enumerate(columns):
            if cte:
                trace.derive(column.sql, [fields[position][0]])
            else:
                trace.stored[column.sql] = key, position
    outputs = ", ".join(f"{field[0]} AS {column.sql}" for field, column in zip(fields, columns, strict=True))
    return Relation(f"(SELECT {outputs or 1} FROM {source})", columns)


def renamed(relation: Relation, alias: exp.Expr | None) -> Relation:
    """Applies `AS name(column, …)`."""
    if alias is None:
        return relation
    columns, qualifier = relation.visible, alias.name.lower() or None
    names = [name.name for name in alias.args.get("columns") or ()]
    if not names:
        return Relation(relation.sql, [column._replace(qualifier=qualifier) for column in columns])
    if len(names) != len(columns):
        with located(alias):
            raise SqlError(f'"{alias.name}" has {len(columns)} columns, but {len(names)} names are given')
    named = zip(columns, names, strict=True)
    return Relation(
        relation.sql, [c._replace(name=name, qualifier=qualifier, copy_of=None) for c, name in named]
    )


def is_range(node: exp.Anonymous) -> bool:
    """A call in FROM is `range` or a generator. Any other is refused."""
    if node.name.lower() != "range" and kind_of(node) != "generator":
        hint = "a query reads its inputs by their names; it may also use range, explode and their like"
        raise SqlError(f'unknown table function "{node.name}"', hint=hint)
    return node.name.lower() == "range"


def _table_function(node: exp.Anonymous, outer: Scope) -> Relation:
    expressions = Expressions(outer.inner([]), "FROM")
    if is_range(node):
        return _range(node.expressions, expressions)
    found = generator(expressions, node, (), None)
    outputs = ", ".join(column.sql for column in found.columns)
    return Relation(f"(SELECT {outputs} FROM {found.applied_to(ONE_ROW.sql)})", found.columns)


def _range(arguments: Sequence[exp.Expr], expressions: Expressions) -> Relation:
    if not 1 <= len(arguments) <= 4:
        raise SqlError(f"range takes 1 to 4 arguments, not {len(arguments)}")
    given = [expressions.value(argument) for argument in arguments[:3]]
    if any(value.constant is None for value in given) or (given[2:] and given[2].constant == 0):
        raise SqlError("range takes no null, and no step of 0")
    if any("(SELECT " in value.sql for value in given):
        raise Unsupported("a subquery in range")
    bounds = ", ".join(cast(value, t.BIGINT, expressions.settings).sql for value in given)
    column = expressions.scope.analysis.new_column("id", t.BIGINT)
    expressions.scope.analysis.derive(column.sql, bounds)
    return Relation(f"(SELECT range AS {column.sql} FROM range({bounds}))", [column])


def values(node: exp.Expr, outer: Scope) -> Relation:
    analysis = outer.analysis
    expressions = Expressions(outer.inner([]), "VALUES")
    rows = []
    for row in node.expressions:
        rows.append([expressions.value(cell) for cell in row.expressions])
        if len(rows[-1]) != len(rows[0]) or not rows[0]:
            with located(row):
                raise SqlError(f"this row has {len(rows[-1])} values, but the first has {len(rows[0])}")
    columns = []
    for position, cells in enumerate(zip(*rows, strict=True), 1):
        common: t.DataType = t.VOID
        for data_type in dict.fromkeys(cell.type for cell in cells):
            wider = wider_type(common, data_type, analysis.settings.ansi, strings=False)
            if wider is None:
                raise SqlError(
                    f"column {position} of VALUES mixes {common} and {data_type}", hint="add a CAST"
                )
            common = wider
        columns.append(analysis.new_column(f"col{position}", common))
        analysis.derive(columns[-1].sql, *(cell.sql for cell in cells))
    written = (
        ", ".join(
            cast(cell, column.type, analysis.settings).sql for cell, column in zip(row, columns, strict=True)
        )
        for row in rows
    )
    names = ", ".join(column.sql for column in columns)
    return Relation(f"(SELECT * FROM (VALUES ({'), ('.join(written)})) AS v({names}))", columns)

"""PIVOT and UNPIVOT."""

from sqlglot import exp

from sdl.sql import types as t
from sdl.sql.analysis.calls import has_aggregate
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.grouping import Grouping
from sdl.sql.analysis.scope import Column, Relation, Scope
from sdl.sql.analysis.stages import Stages, filtered, with_columns
from sdl.sql.duckdb_names import quote_text
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.positions import span_of
from sdl.sql.rules.casts import cast
from sdl.sql.rules.coercion import common_type, wider_type
from sdl.sql.rules.value import Value


def pivot(source: Relation, node: exp.Expr, outer: Scope) -> Relation:
    fields = node.args.get("fields") or []
    if len(fields) != 1 or not isinstance(fields[0], exp.In) or not fields[0].expressions:
        raise SqlError("syntax error: PIVOT and UNPIVOT take one FOR … IN (…) with a list")
    expressions = Expressions(outer.inner(source.columns), "PIVOT")
    return (_unpivot if node.args.get("unpivot") else _pivot)(source, node, fields[0], expressions)


def _parts(node: exp.Expr) -> list[exp.Expr]:
    node = node.this if isinstance(node, exp.Paren) else node
    return node.expressions if isinstance(node, exp.Tuple) else [node]


def _alias_and_parts(node: exp.Expr) -> tuple[str | None, list[exp.Expr]]:
    if isinstance(node, exp.Alias):
        return node.args["alias"].name, _parts(node.this)
    return None, _parts(node)


def _pivot(source: Relation, node: exp.Expr, listed: exp.In, plain: Expressions) -> Relation:
    analysis, mark = plain.scope.analysis, len(plain.references)
    stages = Stages(analysis)
    pivoted = [plain.value(part) for part in _parts(listed.this)]
    for aggregate in node.expressions:
        if not has_aggregate(aggregate):
            raise SqlError("PIVOT takes aggregates, such as sum(amount)", span_of(aggregate))
    # A trial without grouping finds the columns that the aggregates read; all others are grouped by.
    names = [name for aggregate in node.expressions for name in aggregate.find_all(exp.Column)]
    for name in names:
        if not name.is_star:
            plain.value(name)
    read = plain.read_since(mark)
    columns = [column for column in source.visible if column.sql not in read]
    grouping = Grouping(plain.scope, stages)
    grouping.group_by_all_of([column.value for column in columns])

    cells: list[tuple[str, Value, Value]] = []
    for choice in listed.expressions:
        label, condition = _choice(choice, pivoted, plain)
        expressions = plain.but(stages=stages, aggregate_filter=condition)
        for aggregate in node.expressions:
            mark = len(plain.references)
            value = expressions.value(aggregate.unalias())
            grouping.check(plain.references[mark:])
            suffix = aggregate.alias or plain.but(stages=Stages(analysis)).value(aggregate).name
            cells.append((label if len(node.expressions) == 1 else f"{label}_{suffix}", value, condition))
    # When all results are numbers, Spark leaves a cell without rows null, even for count.
    leaves_null = all(t.is_numeric(value.type) or value.type == t.BOOLEAN for _, value, _ in cells)
    outputs = [f"{stages.keys[column.value.sql]} AS {column.sql}" for column in columns]
    for name, value, condition in cells:
        columns.append(analysis.new_column(name, value.type))
        sql = value.sql
        analysis.derive(columns[-1].sql, sql)
        if leaves_null:
            sql = f"CASE WHEN {stages.aggregate(f'count(*) FILTER (WHERE {condition})')} > 0 THEN {sql} END"
        outputs.append(f"{sql} AS {columns[-1].sql}")
    return Relation(f"(SELECT {', '.join(outputs)} FROM {grouping.applied_to(source.sql)})", columns)


def _choice(node: exp.Expr, pivoted: list[Value], plain: Expressions) -> tuple[str, Value]:
    """The name of one listed value, and the condition for its rows."""
    alias, parts = _alias_and_parts(node)
    if len(parts) != len(pivoted):
        raise SqlError(f"PIVOT needs {len(pivoted)} values here, not {len(parts)}", span_of(node))
    values = [Expressions(Scope(plain.scope.analysis), "PIVOT").value(part) for part in parts]
    tests = [
        plain.apply("<=>", column, cast(value, column.type, plain.settings)).sql
        for column, value in zip(pivoted, values, strict=True)
    ]
    if alias is None:
        texts = [_text(value, part) for value, part in zip(values, parts, strict=True)]
        alias = texts[0] if len(texts) == 1 else "{" + ", ".join(texts) + "}"
    return alias, Value(f"({' AND '.join(tests)})", t.BOOLEAN)


def _text(value: Value, node: exp.Expr) -> str:
    if isinstance(node, exp.Null):
        return "null"
    if isinstance(node, exp.Literal | exp.Boolean | exp.Neg) and value.type in (t.DATE, t.TIMESTAMP):
        return value.name.split("'")[1]
    if isinstance(node, exp.Literal | exp.Boolean | exp.Neg) and value.is_constant and value.type != t.BINARY:
        return value.name
    raise Unsupported("a computed value without an alias in PIVOT", span_of(node), "add AS and a name")


def _unpivot(source: Relation, node: exp.Expr, listed: exp.In, plain: Expressions) -> Relation:
    analysis, mark = plain.scope.analysis, len(plain.references)
    names = [part.name for part in _parts(node.expressions[0])]
    labels, rows = [], []
    for choice in listed.expressions:
        alias, parts = _alias_and_parts(choice)
        if len(parts) != len(names):
            raise SqlError(f"UNPIVOT needs {len(names)} columns here, not {len(parts)}", span_of(choice))
        rows.append([plain.value(part) for part in parts])
        labels.append(alias or "_".join(value.label or value.name for value in rows[-1]))
    read = plain.read_since(mark)
    columns: list[Column] = [analysis.new_column(listed.this.name, t.STRING)]
    lists = [", ".join(map(quote_text, labels))]
    analysis.derive(columns[0].sql)
    for name, values in zip(names, zip(*rows, strict=True), strict=True):
        common = common_type((value.type for value in values), plain.settings.ansi)
        if common is None or any(wider_type(v.type, common, False, strings=False) is None for v in values):
            found = ", ".join(dict.fromkeys(str(value.type) for value in values))
            raise SqlError(f"the columns of UNPIVOT have no common type: {found}", hint="cast them first")
        columns.append(analysis.new_column(name, common))
        analysis.derive(columns[-1].sql, *(value.sql for value in values))
        lists.append(", ".join(cast(value, common, plain.settings).sql for value in values))
    sql = with_columns(
        source.sql, [f"unnest([{items}]) AS {c.sql}" for items, c in zip(lists, columns, strict=True)]
    )
    if not node.args.get("include_nulls"):
        sql = filtered(sql, " OR ".join(f"{column.sql} IS NOT NULL" for column in columns[1:]))
    return Relation(sql, [column for column in source.visible if column.sql not in read] + columns)

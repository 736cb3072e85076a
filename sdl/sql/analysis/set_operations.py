"""UNION, INTERSECT and EXCEPT."""

from sqlglot import exp

from sdl.sql import types as t
from sdl.sql.analysis.scope import Relation, Scope, located
from sdl.sql.errors import SqlError
from sdl.sql.rules.casts import cast
from sdl.sql.rules.coercion import comparison_type, wider_type

MODIFIERS = ("order", "sort", "cluster", "distribute", "limit", "offset")


def has_modifiers(query: exp.Expr) -> bool:
    """Whether it has a WITH, ORDER BY, LIMIT or the like of its own."""
    return any(map(query.args.get, ("with_", *MODIFIERS)))


def set_operation(node: exp.Expr, outer: Scope) -> Relation:
    """Follows a run of them in a loop, as it may be long."""
    run = [node]
    while isinstance(left := run[-1].this, exp.SetOperation) and not has_modifiers(left):
        run.append(left)
    query = outer.analysis.query
    result, previous = query(run[-1].this, outer), None
    for step in reversed(run):
        operator = step.key.upper() + ("" if step.args.get("distinct") else " ALL")
        right = query(step.expression, outer)
        with located(step.expression):
            data_types = common_types(result, right, operator, outer)
            widened, right = converted(result, data_types, outer), converted(right, data_types, outer)
        for own, other in zip(widened.columns, right.columns, strict=True) if outer.analysis.trace else ():
            if operator != "UNION ALL":
                outer.analysis.note_conditions(own.sql, other.sql)
            if not isinstance(step, exp.Except):
                outer.analysis.derive(own.sql, other.sql)
        continues = operator == previous and widened is result
        sql = f"{result.sql[:-1] if continues else '(' + widened.sql} {operator} {right.sql})"
        result, previous = Relation(sql, widened.columns), operator
    return Relation(result.sql, [column._replace(copy_of=None) for column in result.columns])


def common_types(left: Relation, right: Relation, operator: str, outer: Scope) -> list[t.DataType]:
    if len(left.columns) != len(right.columns):
        raise SqlError(f"{operator} joins {len(left.columns)} columns with {len(right.columns)}")
    ansi, common = outer.analysis.settings.ansi, []
    for one, other in zip(left.columns, right.columns, strict=True):
        wider = wider_type(one.type, other.type, ansi)
        if wider is None and t.is_nested(one.type) and operator.startswith("UNION"):
            wider = comparison_type(one.type, other.type, ansi)
        if wider is None:
            raise SqlError(f'{operator} mixes {one.type} and {other.type} in "{one.name}"', hint="add a CAST")
        if operator != "UNION ALL" and t.has_map(wider):
            raise SqlError(f'{operator} cannot compare "{one.name}", which holds a map')
        common.append(wider)
    return common


def converted(relation: Relation, data_types: list[t.DataType], outer: Scope) -> Relation:
    pairs = list(zip(relation.columns, data_types, strict=True))
    if all(column.type == data_type and column.value.sql == column.sql for column, data_type in pairs):
        return relation
    columns, outputs = [], []
    for column, data_type in pairs:
        columns.append(outer.analysis.new_column(column.name, data_type, column.qualifier))
        outer.analysis.derive(columns[-1].sql, column.sql)
        outputs.append(f"{cast(column.value, data_type, outer.analysis.settings)} AS {columns[-1].sql}")
    return Relation(f"(SELECT {', '.join(outputs)} FROM {relation.sql})", columns)

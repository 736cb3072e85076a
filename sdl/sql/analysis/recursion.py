"""WITH RECURSIVE."""

from sqlglot import exp

from sdl.sql.analysis.relations import renamed
from sdl.sql.analysis.scope import Relation, Scope, located
from sdl.sql.analysis.set_operations import common_types, converted, has_modifiers
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.parse import table_names
from sdl.sql.rules.templates import failure

MAX_LEVELS = 100
"""Spark's default."""


def reads_itself(cte: exp.Expr) -> bool:
    return any(table.name.lower() == cte.alias.lower() for table in table_names(cte.this))


def recursive(cte: exp.Expr, outer: Scope) -> Relation:
    analysis, union = outer.analysis, cte.this
    while isinstance(union, exp.Subquery) and not has_modifiers(union):
        union = union.this
    with located(cte.args["alias"]):
        if not isinstance(union, exp.Union) or union.args.get("distinct"):
            raise SqlError(
                "a recursive query is a first query, UNION ALL, and a query that reads the rows so far"
            )
        if has_modifiers(union):
            raise Unsupported("WITH, ORDER BY or LIMIT around a recursive UNION ALL")
        first = renamed(analysis.query(union.this, outer), cte.args["alias"])
        data_types = [column.type for column in first.columns]
        first = converted(first, data_types, outer)
        name, level = analysis.new_name(cte.alias), analysis.new_name("level")
        ctes = {**outer.ctes, cte.alias.lower(): Relation(name, first.columns)}
        step = analysis.query(union.expression, Scope(analysis, (), outer, ctes))
        if common_types(first, step, "UNION ALL", outer) != data_types:
            raise SqlError(
                "the recursive part gives wider types than the first query", hint="add a CAST to the first"
            )
    for own, other in zip(first.columns, step.columns, strict=True):
        analysis.derive(own.sql, other.sql)
    too_deep = failure(f'the recursive query "{cte.alias}" goes deeper than {MAX_LEVELS} levels')
    following = f"SELECT max({level}) + 1 FROM {name}"
    rows = (
        f"SELECT *, 1 AS {level} FROM {first.sql} UNION ALL "
        f"SELECT * FROM (SELECT *, ({following}) AS {level}n FROM {converted(step, data_types, outer).sql}) "
        f"WHERE CASE WHEN {level}n > {MAX_LEVELS} THEN {too_deep} ELSE true END"
    )
    outputs = ", ".join(column.sql for column in first.columns)
    return Relation(f"(WITH RECURSIVE {name} AS ({rows}) SELECT {outputs} FROM {name})", first.columns)

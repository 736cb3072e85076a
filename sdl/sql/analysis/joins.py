"""Joins of every kind."""

from sqlglot import exp

from sdl.errors import did_you_mean
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.scope import Column, Relation, Scope, located
from sdl.sql.analysis.stages import with_columns
from sdl.sql.errors import SqlError, UnknownName

_KINDS = {
    "": "",
    "INNER": "",
    "CROSS": "",
    **{f"{side}{outer}": f"{side} " for side in ("LEFT", "RIGHT", "FULL") for outer in ("", " OUTER")},
    **{f"{left}{kind}": f"{kind} " for kind in ("SEMI", "ANTI") for left in ("", "LEFT ")},
}


def join(left: Relation, right: Relation, node: exp.Join, outer: Scope) -> Relation:
    written = f"{node.side} {node.kind}".strip()
    kind = _KINDS.get(written)
    if kind is None or node.method not in ("", "NATURAL"):
        raise SqlError(f"Spark SQL has no {node.method or written} JOIN")
    is_lateral = isinstance(node.this, exp.Lateral)
    if is_lateral and (kind not in ("", "LEFT ") or node.method or node.args.get("using")):
        raise SqlError("a LATERAL join is inner, left or cross, and has neither USING nor NATURAL")
    start = f"{left.sql} {kind}JOIN {'LATERAL ' if is_lateral else ''}{right.sql} ON "
    expressions = Expressions(outer.inner(left.columns + right.columns), "ON")
    if node.method or node.args.get("using"):
        return _join_by_name(left, right, node, kind, start, expressions)
    condition = expressions.condition(node.args["on"]).sql if node.args.get("on") else "true"
    outer.analysis.note_conditions(condition)
    return Relation(start + condition, left.columns + ([] if kind in ("SEMI ", "ANTI ") else right.columns))


def _join_by_name(
    left: Relation, right: Relation, node: exp.Join, kind: str, start: str, expressions: Expressions
) -> Relation:
    """USING and NATURAL. Each key appears once, ahead of the other columns."""
    lefts, rights = _first_by_name(left), _first_by_name(right)
    pairs = [(column, rights[name]) for name, column in lefts.items() if node.method and name in rights]
    for key in node.args.get("using") or ():
        with located(key):
            pairs.append((_key(lefts, key.name, "left"), _key(rights, key.name, "right")))
    tests = [expressions.apply("=", one.value, other.value).sql for one, other in pairs]
    expressions.scope.analysis.note_conditions(*tests)
    sql = start + (" AND ".join(tests) or "true")
    keys = [pair[kind == "RIGHT "] for pair in pairs]
    if kind == "FULL ":
        merged = [expressions.apply("coalesce", one.value, other.value) for one, other in pairs]
        new_column = expressions.scope.analysis.new_column
        keys = [new_column(key.name, value.type) for key, value in zip(keys, merged, strict=True)]
        for key, value in zip(keys, merged, strict=True):
            expressions.scope.analysis.derive(key.sql, value.sql)
        sql = with_columns(sql, [f"{value} AS {key.sql}" for key, value in zip(keys, merged, strict=True)])
    joined = {column.sql for pair in pairs for column in pair}
    rest = left.columns + ([] if kind in ("SEMI ", "ANTI ") else right.columns)
    unseen = set(rest) - set(keys)
    hidden = [column._replace(is_hidden=True) for pair in pairs for column in pair if column in unseen]
    return Relation(sql, keys + hidden + [column for column in rest if column.sql not in joined])


def _first_by_name(relation: Relation) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for column in relation.visible:
        columns.setdefault(column.name.lower(), column)
    return columns


def _key(columns: dict[str, Column], name: str, side: str) -> Column:
    if name.lower() in columns:
        return columns[name.lower()]
    hint = did_you_mean(name, [column.name for column in columns.values()])
    raise UnknownName(f'the {side} side of the join has no column "{name}"', hint=hint)

"""The expressions that keyed loads are made of."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from sdl.sql import build
from sdl.sql.convert import comparable
from sdl.sql.types import DataType, Field

NEW = "new"
EXISTING = "existing"
"""The two sides of every join, named as in users' conditions."""


def new(name: str) -> exp.Column:
    return build.column(name, NEW)


def existing(name: str) -> exp.Column:
    return build.column(name, EXISTING)


def all_of(conditions: Iterable[exp.Expr]) -> exp.Expr:
    return _balanced(exp.And, list(conditions) or [exp.true()])


def any_of(conditions: Iterable[exp.Expr]) -> exp.Expr:
    return _balanced(exp.Or, list(conditions) or [exp.false()])


def _balanced(operator: type[exp.And | exp.Or], operands: Sequence[exp.Expr]) -> exp.Expr:
    """A chain would be as deep as the table is wide."""
    if len(operands) == 1:
        return operands[0]
    middle = len(operands) // 2
    left, right = _balanced(operator, operands[:middle]), _balanced(operator, operands[middle:])
    return operator(this=exp.Paren(this=left), expression=exp.Paren(this=right))


def negated(condition: exp.Expr) -> exp.Expr:
    return exp.Not(this=exp.Paren(this=condition))


def is_null(value: exp.Expr) -> exp.Expr:
    return build.call("isnull", value)


def is_true(condition: exp.Expr) -> exp.Expr:
    return build.call("coalesce", condition, exp.false())


def when(condition: exp.Expr, value: exp.Expr, otherwise: exp.Expr | None = None) -> exp.Expr:
    return build.call("if", condition, value, otherwise or exp.Null())


def comparables(fields: Iterable[Field]) -> list[exp.Expr]:
    return [comparable(build.column(field.name), field.type) for field in fields]


def same(left: exp.Expr, right: exp.Expr, data_type: DataType) -> exp.Expr:
    """Null equals null, and NaN equals NaN."""
    return exp.NullSafeEQ(this=comparable(left, data_type), expression=comparable(right, data_type))


def sides_agree(fields: Iterable[Field]) -> exp.Expr:
    return all_of(same(new(field.name), existing(field.name), field.type) for field in fields)


def over(function: exp.Expr, partition_by: Sequence[exp.Expr], order_by: exp.Expr) -> exp.Expr:
    order = exp.Order(expressions=[exp.Ordered(this=order_by, nulls_first=True)])
    return exp.Window(this=function, partition_by=list(partition_by), order=order, over="OVER")


def joined(columns: Iterable[exp.Expr], kind: str, on: exp.Expr) -> exp.Select:
    """`kind` is LEFT, FULL, SEMI or ANTI."""
    side, filtering = ("LEFT", kind) if kind in ("SEMI", "ANTI") else (kind, None)
    query = build.select(columns, NEW)
    query.set("joins", [exp.Join(this=build.table(EXISTING), side=side, kind=filtering, on=on)])
    return query

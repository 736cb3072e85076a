"""Builds trees from names and values, which are never read as SQL.

Operators are sqlglot's own nodes, such as `exp.EQ(this=a, expression=b)` or `exp.and_`. Functions come
from `call`, never from sqlglot's function classes. A node has one parent: `.copy()` it to use it twice.
"""

from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal

from sqlglot import exp

from sdl.sql import types
from sdl.sql.ddl import type_ddl
from sdl.sql.types import DataType

Scalar = bool | int | float | Decimal | str | bytes | date | None


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def column(name: str, table: str | None = None) -> exp.Column:
    return exp.Column(this=identifier(name), table=identifier(table) if table else None)


def star(table: str | None = None) -> exp.Expr:
    return exp.Column(this=exp.Star(), table=identifier(table)) if table else exp.Star()


def alias(expression: exp.Expr, name: str) -> exp.Alias:
    return exp.Alias(this=expression.unalias(), alias=identifier(name))


def call(name: str, *arguments: exp.Expr) -> exp.Anonymous:
    return exp.Anonymous(this=name, expressions=list(arguments))


def count_all() -> exp.Anonymous:
    return call("count", literal(1))


def cast(expression: exp.Expr, data_type: DataType, *, safe: bool = False) -> exp.Cast:
    """With `safe`, it is TRY_CAST."""
    to = exp.DataType(this=exp.DType.USERDEFINED, kind=type_ddl(data_type))
    return exp.TryCast(this=expression, to=to, safe=True) if safe else exp.Cast(this=expression, to=to)


def literal(value: Scalar, data_type: DataType | None = None) -> exp.Expr:
    """The value, cast to the type if one is given. A datetime without a zone is a timestamp_ntz."""
    if data_type is not None:
        return cast(literal(value), data_type)
    match value:
        case None:
            return exp.Null()
        case bool():
            return exp.Boolean(this=value)
        case str():
            return exp.Literal(this=value, is_string=True)
        case float():
            return cast(literal(repr(value)), types.DOUBLE)
        case int():
            spelling = str(value)
        case Decimal():
            spelling = f"{value:f}BD"
        case bytes():
            spelling = f"X'{value.hex()}'"
        case datetime():
            spelling = f"{'TIMESTAMP' if value.tzinfo else 'TIMESTAMP_NTZ'} '{value.isoformat(' ')}'"
        case date():
            spelling = f"DATE '{value.isoformat()}'"
    return exp.Literal(this=spelling, is_string=False)


def table(name: str, alias: str | None = None) -> exp.Table:
    return exp.Table(this=identifier(name), alias=exp.TableAlias(this=identifier(alias)) if alias else None)


def select(
    columns: Iterable[exp.Expr], source: str | exp.Expr | None = None, where: exp.Expr | None = None
) -> exp.Select:
    """`source` is a table's name, a `table`, or a query."""
    if isinstance(source, str):
        source = table(source)
    elif isinstance(source, exp.Select | exp.SetOperation):
        source = exp.Subquery(this=source)
    return exp.Select(
        expressions=list(columns),
        from_=exp.From(this=source) if source else None,
        where=exp.Where(this=where) if where else None,
    )

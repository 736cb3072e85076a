"""Sort keys, LIMIT and OFFSET."""

from sqlglot import exp

from sdl.sql import types as t
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.scope import Scope
from sdl.sql.errors import SqlError
from sdl.sql.positions import span_of
from sdl.sql.rules.call import SortKey
from sdl.sql.rules.value import Value


def sort_key(value: Value, node: exp.Expr) -> SortKey:
    """`node` is the key as written. Nulls sort as the smallest values unless it says otherwise."""
    if t.has_map(value.type):
        raise SqlError(f"values of {value.type} cannot be sorted", span_of(node))
    descending, nulls_first = bool(node.args.get("desc")), node.args.get("nulls_first")
    return SortKey(value, descending, not descending if nulls_first is None else nulls_first)


def order_by(keys: list[SortKey]) -> str:
    written = [str(key) for key in keys if not key.value.is_constant]
    return f" ORDER BY {', '.join(written)}" if written else ""


def limit_and_offset(node: exp.Expr, scope: Scope) -> str:
    sql = ""
    for word in ("limit", "offset"):
        clause = node.args.get(word)
        if clause is None or (isinstance(clause.expression, exp.Var) and clause.expression.name == "ALL"):
            continue
        count = Expressions(Scope(scope.analysis), word.upper()).value(clause.expression)
        if count.type != t.INT or (count.is_constant and (count.constant is None or count.constant < 0)):
            raise SqlError(f"{word.upper()} takes an int that is not negative", span_of(clause))
        sql += f" {word.upper()} {count}"
    return sql

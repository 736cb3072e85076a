"""Computes once what WHERE tests and the select list also gives out, as a cleaning step often does."""

import re
from collections.abc import Sequence

from msgspec.structs import replace
from sqlglot import exp

from sdl.sql import types as t
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.select_list import Item
from sdl.sql.analysis.stages import filtered, with_columns
from sdl.sql.rules.value import Value

_OPENING = re.compile(r"(\(|NOT )*")
_NOT_REPEATABLE = re.compile(r"random\(|uuid\w*\(|\(SELECT ")


def share_tested(
    source: str, where: Value, node: exp.Expr, expressions: Expressions, items: Sequence[Item]
) -> tuple[str, Value]:
    """The source with such items as columns, which they then refer to, and the rest of the condition.

    An item is computed after the tests to its left, so it fails on no row that these drop.
    """
    costly = [item for item in items if item.value.sql.startswith("invoke(") and item.value.sql in where.sql]
    if not costly or _NOT_REPEATABLE.search(where.sql):
        return source, where
    node = node.unnest()
    tests = [expressions.value(test) for test in (node.flatten() if isinstance(node, exp.And) else [node])]
    if any(test.type != t.BOOLEAN for test in tests):
        return source, where
    waiting: list[str] = []
    columns: dict[str, str] = {}
    for test in tests:
        shared = next((item.value.sql for item in costly if _gains(test.sql, item.value.sql)), None)
        if shared and shared not in columns:
            columns[shared] = expressions.scope.analysis.new_name("tested")
            # DuckDB would copy the expression back into the filter, unless it is volatile, as `error` is.
            pinned = shared if "error(" in shared else f"if(random() < 2, {shared}, NULL)"
            source = filtered(source, " AND ".join(waiting)) if waiting else source
            source, waiting = with_columns(source, [f"{pinned} AS {columns[shared]}"]), []
        waiting.append(test.sql.replace(shared, columns[shared], 1) if shared else test.sql)
    for item in costly:
        item.value = replace(item.value, sql=columns.get(item.value.sql, item.value.sql))
    return source, Value(f"({' AND '.join(waiting)})", t.BOOLEAN)


def _gains(test: str, operand: str) -> bool:
    """The operand must open the test, so that it is evaluated for each row anyway.

    DuckDB moves a test without `error` into a scan, which is worth more unless it keeps most rows.
    """
    before, found, _ = test.partition(operand)
    return bool(found and _OPENING.fullmatch(before)) and ("error(" in operand or "NOT" in before)

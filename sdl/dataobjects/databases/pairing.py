"""Turns rows to remove and rows to add into deletes, updates and inserts.

Where one of each has the same key, that becomes an update: deleting the row would set off foreign keys and
triggers.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from sdl.dataobjects.databases.columns import Column
from sdl.engines.base import Engine, Frame
from sdl.engines.demand import Comparison, Condition, all_of, any_of
from sdl.sql import build, types
from sdl.sql.convert import convert
from sdl.sql.types import Field

_MOST_KEYS = 5000


class Split(NamedTuple):
    deletes: Frame
    """The locator."""
    updates: Frame
    """The new values, and the locator."""
    inserts: Frame


def split(engine: Engine, removed: Frame, added: Frame, copies: Sequence[tuple[str, Field]]) -> Split:
    """`copies` pairs the locator's copy of each key column with that column of `added`."""

    def keys(view: str) -> list[exp.Expr]:
        if view == "added":
            return [build.column(field.name, view) for _, field in copies]
        own = {field.name: field.type for field in removed.schema}
        return [convert(build.column(copy, view), own[copy], field.type) for copy, field in copies]

    def single(view: str) -> exp.Select:
        named = [build.alias(value, f"key{at}") for at, value in enumerate(keys(view))]
        return build.select(named, view).group_by(*keys(view)).having(build.count_all().eq(1))

    def joined(columns: Sequence[exp.Expr], view: str, kind: str, other: str) -> exp.Select:
        theirs = (
            [build.column(f"key{at}", other) for at in range(len(copies))]
            if other == "paired"
            else keys(other)
        )
        same = exp.and_(
            *(exp.NullSafeEQ(this=a, expression=b) for a, b in zip(keys(view), theirs, strict=True))
        )
        query = build.select(columns, view)
        query.set("joins", [exp.Join(this=build.table(other), side="LEFT", kind=kind, on=same)])
        return query

    views = {"removed": removed, "added": added}
    both = exp.Intersect(this=single("removed"), expression=single("added"), distinct=True)
    views["paired"], _ = engine.materialize(engine.query(both, views))
    replaced = engine.query(joined([build.star("removed")], "removed", "SEMI", "paired"), views)
    updates = joined([build.star("added"), build.star("removed")], "removed", "OUTER", "added")
    return Split(
        engine.query(joined([build.star("removed")], "removed", "ANTI", "paired"), views),
        engine.query(updates, {"removed": replaced, "added": added}),
        engine.query(joined([build.star("added")], "added", "ANTI", "paired"), views),
    )


def value_counts(engine: Engine, frame: Frame, columns: Sequence[Column]) -> dict[Column, int]:
    """Nulls do not count."""
    if not columns:
        return {}
    counts = [build.call("count", build.column(column.name)) for column in columns]
    [found] = engine.rows(engine.query(build.select(counts, "rows"), {"rows": frame}))
    return dict(zip(columns, found, strict=True))


def near_keys(engine: Engine, keys: Frame, columns: Sequence[Column]) -> Condition:
    """Admits every stored row that has one of these keys, and as few others as is cheap to tell."""
    found = []
    for column in columns:
        field = keys.schema.find(column.name)
        if not (field and field.type == column.type and field.type in (types.STRING, *types.INTEGRALS)):
            continue
        query = build.select([build.column(field.name)], "rows").distinct().limit(_MOST_KEYS + 1)
        values = tuple(value for (value,) in engine.rows(engine.query(query, {"rows": keys})))
        is_null = Comparison(column.name, "IS NULL")
        if len(values) <= _MOST_KEYS:
            known = tuple(value for value in values if value is not None)
            cases = [Comparison(column.name, "IN", known)] * bool(known) + [is_null] * (
                known != values or not known
            )
            found.append(any_of(cases))
        elif field.type != types.STRING:
            ends = build.select([build.call(end, build.column(field.name)) for end in ("min", "max")], "rows")
            [(low, high)] = engine.rows(engine.query(ends, {"rows": keys}))
            between = all_of([Comparison(column.name, ">=", (low,)), Comparison(column.name, "<=", (high,))])
            found.append(any_of([between, is_null]))
    return all_of(found)

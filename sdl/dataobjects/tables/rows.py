"""The queries that a table runs on its own rows."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from sdl.dataobjects.changes import Bound
from sdl.dataobjects.tables.store import FILE_NUMBER, LOCATOR, RowRule
from sdl.engines.base import Engine, Frame
from sdl.errors import SdlError
from sdl.sql import build


def _where(engine: Engine, frame: Frame, condition: exp.Expr) -> Frame:
    return engine.query(build.select([build.star()], "rows", condition), {"rows": frame})


def within(engine: Engine, frame: Frame, bound: Bound) -> Frame:
    return _where(
        engine, frame, exp.GTE(this=build.column(bound.column), expression=build.literal(bound.start))
    )


def outside(engine: Engine, frame: Frame, bound: Bound) -> Frame:
    before = exp.LT(this=build.column(bound.column), expression=build.literal(bound.start))
    return _where(engine, frame, exp.or_(before, build.call("isnull", build.column(bound.column))))


def rows_per_file(engine: Engine, located: Frame) -> dict[int, int]:
    columns = [build.column(FILE_NUMBER), build.call("count", build.literal(1))]
    query = build.select(columns, "rows").group_by(build.column(FILE_NUMBER))
    return dict(engine.rows(engine.query(query, {"rows": located})))


def by_locator(engine: Engine, located: Frame, chosen: Frame, kind: str) -> Frame:
    """The rows that `chosen` lists, for the kind SEMI, or the others, for ANTI."""
    same = [exp.EQ(this=build.column(c, "rows"), expression=build.column(c, "chosen")) for c in LOCATOR.names]
    query = build.select([build.star("rows")], "rows")
    query.set("joins", [exp.Join(this=build.table("chosen"), side="LEFT", kind=kind, on=exp.and_(*same))])
    return engine.query(query, {"rows": located, "chosen": chosen})


def broken_rules(engine: Engine, frame: Frame, rules: Sequence[RowRule]) -> Frame:
    """One row, with the number of rows that break each rule."""
    counts = [
        build.call("count", build.call("if", rule.holds.copy(), build.literal(None), build.literal(1)))
        for rule in rules
    ]
    named = [build.alias(count, f"rule{number}") for number, count in enumerate(counts)]
    return engine.query(build.select(named, "rows"), {"rows": frame})


def enforce(engine: Engine, frame: Frame, rules: Sequence[RowRule]) -> None:
    [counts] = engine.rows(broken_rules(engine, frame, rules))
    if broken := [f"{rule.name} ({count} rows)" for rule, count in zip(rules, counts, strict=True) if count]:
        raise SdlError(f"the new rows break the table's {', '.join(broken)}", hint="correct or filter them")

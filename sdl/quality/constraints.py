"""Finds the rows that break constraints, to fail on them or to set them aside."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from sdl.engines.base import Engine, Frame
from sdl.errors import SdlError
from sdl.quality.rules import Constraint, Subject
from sdl.quality.samples import plural, sample_lines, shown_columns
from sdl.sql import build
from sdl.sql.schemas import without
from sdl.sql.types import Schema

REASON_COLUMN = "dl_reject_reason"


def broken(engine: Engine, schema: Schema, constraint: Constraint) -> exp.Expr:
    """True for a failing row, and never null. Raises for a name or type that does not fit."""
    shown_columns(schema, (), constraint.error_msg_cols)
    return exp.not_(build.call("coalesce", constraint.expression.on(engine, schema), build.literal(True)))


def failure_count(engine: Engine, schema: Schema, constraint: Constraint) -> exp.Expr:
    return build.call("count_if", broken(engine, schema, constraint))


def violation(
    engine: Engine, constraint: Constraint, subject: Subject, failing: Frame, count: int, total: int
) -> SdlError:
    about = f" ({constraint.description})" if constraint.description else ""
    columns = shown_columns(failing.schema, subject.primary_key, constraint.error_msg_cols)
    error = SdlError(
        f'the constraint "{constraint.name}"{about} fails for {count:,} of {plural(total, "row")}:'
        + sample_lines(engine, failing, columns, subject.hides),
        constraint.expression.text.span,
    )
    error.rule = constraint.name
    return error


def rejection(constraint: Constraint, count: int, total: int) -> SdlError:
    error = SdlError(f'the constraint "{constraint.name}" has rejected {count:,} of {plural(total, "row")}')
    error.rule = constraint.name
    return error


class Tally(NamedTuple):
    rejected: int
    by_constraint: Sequence[int]


class Sieve:
    """Rows with a verdict for each constraint. Once `marked` is materialized, each row has one fate."""

    def __init__(self, engine: Engine, rows: Frame, constraints: Sequence[Constraint]) -> None:
        self._engine = engine
        self._schema = rows.schema
        self._constraints = constraints
        marks = [
            build.alias(broken(engine, rows.schema, constraint), self._mark(at).name)
            for at, constraint in enumerate(constraints)
        ]
        self.marked = engine.query(build.select([build.star(), *marks], "rows"), {"rows": rows})

    def _mark(self, position: int) -> exp.Column:
        return build.column(f"_sdl_broken_{position}")

    def _marks(self) -> list[exp.Column]:
        return [self._mark(at) for at in range(len(self._constraints))]

    def _select(self, columns: Sequence[exp.Expr], where: exp.Expr | None = None) -> Frame:
        return self._engine.query(build.select(columns, "rows", where), {"rows": self.marked})

    def rows(self, where: exp.Expr | None = None) -> Frame:
        return self._select([build.column(name) for name in self._schema.names], where)

    def tally(self) -> Tally:
        counts = [build.call("count_if", mark) for mark in (exp.or_(*self._marks()), *self._marks())]
        [(rejected, *by_constraint)] = self._engine.rows(self._select(counts))
        return Tally(rejected, by_constraint)

    def passing(self) -> Frame:
        return self.rows(exp.not_(exp.or_(*self._marks())))

    def failing(self, position: int | None = None) -> Frame:
        """The rows that break this constraint, or any."""
        return self.rows(exp.or_(*self._marks()) if position is None else self._mark(position))

    def with_reasons(self) -> Frame:
        names = [
            build.call("if", mark, build.literal(str(constraint.name)), build.literal(None))
            for mark, constraint in zip(self._marks(), self._constraints, strict=True)
        ]
        reasons = build.alias(build.call("concat_ws", build.literal("; "), *names), REASON_COLUMN)
        columns = [build.column(name) for name in without(self._schema, [REASON_COLUMN]).names]
        return self._select([*columns, reasons], exp.or_(*self._marks()))

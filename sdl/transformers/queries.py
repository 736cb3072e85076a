"""Queries over one frame, for the built-in transformers."""

from collections.abc import Iterable, Mapping

from sqlglot import exp

from sdl.engines.base import Frame
from sdl.errors import MissingColumn
from sdl.sql import build
from sdl.transformers.base import Step


def select(step: Step, frame: Frame, columns: Iterable[exp.Expr], where: exp.Expr | None = None) -> Frame:
    return step.context.engine.query(build.select(columns, "rows", where), {"rows": frame})


def with_columns(step: Step, frame: Frame, values: Mapping[str, exp.Expr]) -> Frame:
    """A value replaces the column of its name, in any letter case, or else comes last."""
    if not values:
        return frame
    columns: dict[str, exp.Expr] = {name.lower(): build.column(name) for name in frame.schema.names}
    columns |= {name.lower(): build.alias(value, str(name)) for name, value in values.items()}
    return select(step, frame, columns.values())


def without_columns(step: Step, frame: Frame, names: Iterable[str]) -> Frame:
    dropped = {name.lower() for name in names}
    kept = {at: name for at, name in enumerate(frame.schema.names) if name.lower() not in dropped}
    if not kept:
        raise MissingColumn("no column would be left")
    return select(step, numbered(step, frame), [build.alias(number(at), name) for at, name in kept.items()])


def numbered(step: Step, frame: Frame) -> Frame:
    """The frame with columns that `number` names, which no helper column and no twin can clash with."""
    return step.context.engine.renamed(frame, [str(at) for at in range(len(frame.schema.fields))])


def number(position: int) -> exp.Column:
    return build.column(str(position))

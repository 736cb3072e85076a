"""Rows for people to look at, with sensitive columns masked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sdl.config.masking import MASK
from sdl.context import Context
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.run import inspection
from sdl.run.columns import Masks
from sdl.run.pipeline import Pipeline
from sdl.sql import build, types
from sdl.sql.duckdb_names import column_names
from sdl.sql.translate import Table, examine
from sdl.sql.types import Schema


class Shown(NamedTuple):
    context: Context
    rows: Frame
    """With distinct names. A masked column is a string."""
    schema: Schema
    """The same names, with the types as they are."""
    masked: Sequence[str]


class Preview(NamedTuple):
    schema: Schema
    masked: Sequence[str]
    rows: Sequence[tuple[str | None, ...]]
    """As text; nested values as JSON."""
    has_more: bool


@contextmanager
def redacting(pipeline: Pipeline, ids: Sequence[str]) -> Iterator[None]:
    """For errors, while rows of these objects are read."""
    try:
        yield
    except SdlError as error:
        raise Masks(pipeline).redacted(error, ids) from None


@contextmanager
def shown_rows(pipeline: Pipeline, id: str) -> Iterator[Shown]:
    with redacting(pipeline, [id]), inspection.rows_of(pipeline, id) as (context, frame):
        yield _masked(context, frame, list(map(context.hidden_in(id), frame.schema.names)))


@contextmanager
def shown_result(pipeline: Pipeline, query: str) -> Iterator[Shown]:
    """The query sees the real values. What it makes of sensitive ones is masked."""
    tree, ids = inspection.read_query(pipeline, query)
    with redacting(pipeline, list(ids.values())), inspection.views_of(pipeline, ids) as (context, views):
        frame = inspection.result_of(context, tree, views)
        hidden = [False] * len(frame.schema.fields)
        if context.secrecy:
            tables = {name: Table(name, view.schema) for name, view in views.items()}
            hidden = [
                any(
                    context.hidden_in(ids[table])(views[table].schema.fields[at].name)
                    for table, at in sources
                )
                for sources in examine(tree, tables, context.engine.settings, traces=True).sources
            ]
        yield _masked(context, frame, hidden)


def _masked(context: Context, frame: Frame, hidden: Sequence[bool]) -> Shown:
    frame = context.engine.renamed(frame, column_names(frame.schema))  # A query may give one name twice.
    masked = [name for name, is_hidden in zip(frame.schema.names, hidden, strict=True) if is_hidden]
    if not masked:
        return Shown(context, frame, frame.schema, ())
    columns = (
        build.alias(build.literal(MASK), n) if n in masked else build.column(n) for n in frame.schema.names
    )
    return Shown(
        context, context.engine.query(build.select(columns, "rows"), {"rows": frame}), frame.schema, masked
    )


def first_rows(context: Context, frame: Frame, limit: int) -> Frame:
    return context.engine.query(build.select([build.star()], "rows").limit(limit), {"rows": frame})


def cells(context: Context, frame: Frame, all_as_text: bool) -> Frame:
    """Nested values become JSON."""
    columns = []
    for field in frame.schema:
        value = build.column(field.name).unalias()
        if types.is_nested(field.type):
            value = build.call("to_json", value)
        elif field.type == types.BINARY:
            value = build.call("hex", value)
        elif all_as_text:
            value = build.cast(value, types.STRING)
        columns.append(build.alias(value, field.name))
    return context.engine.query(build.select(columns, "rows"), {"rows": frame})


def preview_of(pipeline: Pipeline, id: str, limit: int = 100) -> Preview:
    with shown_rows(pipeline, id) as (context, frame, schema, masked):
        rows = context.engine.rows(cells(context, first_rows(context, frame, limit + 1), all_as_text=True))
    return Preview(schema, masked, rows[:limit], len(rows) > limit)

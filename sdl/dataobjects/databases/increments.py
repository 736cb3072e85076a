"""The rows that are new by `incrementalOutputExpr`.

A row may arrive after others with its value have been read. So the rows at the highest value, within the
lookback or without a value are read again, and the state holds a digest of those that were seen.
"""

from __future__ import annotations

from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING

import msgspec
from sqlglot import exp

from sdl.dataobjects.base import Reading
from sdl.dataobjects.cursors import COPY, DIGEST, CursorColumn, unmatched, with_digests
from sdl.dataobjects.increments import Increment
from sdl.dataobjects.lookback import check_cursor
from sdl.engines.base import Engine, Frame
from sdl.engines.frames import conform, filtered, union_by_name
from sdl.errors import SdlError
from sdl.sql import build
from sdl.sql.types import Schema
from sdl.stored import decode_stored

if TYPE_CHECKING:
    from sdl.dataobjects.databases.table import JdbcTableDataObject

FORMAT_VERSION = 1
_CURSOR = "_dl_cursor"


class _State(msgspec.Struct):
    version: int
    settings: str
    highest: str | None
    columns: list[str]
    """Those that the digests are made of."""
    digests: list[tuple[str, int]]
    lookback_time: timedelta | None
    lookback_number: Decimal | None


def with_cursor(engine: Engine, frame: Frame, table: JdbcTableDataObject) -> Frame:
    assert table.incremental_output_expr
    cursor = build.alias(table.incremental_output_expr.tree(), _CURSOR)
    rows = engine.query(build.select([build.star(), cursor], "rows"), {"rows": frame})
    check_cursor(table.incremental_output_expr.text, rows.schema.fields[-1].type, table.incremental_lookback)
    return rows


def increment(engine: Engine, frame: Frame, table: JdbcTableDataObject, stored: str | None) -> Increment:
    rows = with_cursor(engine, frame, table)
    lookback = table.incremental_lookback.length if table.incremental_lookback else None
    column = CursorColumn(engine, rows.schema.fields[-1], rows, lookback)
    assert table.incremental_output_expr
    settings = f"{' '.join(table.incremental_output_expr.text.split())} as {column.type}".lower()
    state = _decoded(stored, settings)

    reached, count = engine.materialize(
        filtered(engine, rows, column.in_reach(state.highest if state else None))
    )
    new = reached
    if state:
        known = Schema(tuple(field for field in frame.schema if field.name.lower() in state.columns))
        # What lies beyond the lookback of that time has no digest.
        then = CursorColumn(
            engine, rows.schema.fields[-1], rows, state.lookback_time or state.lookback_number
        )
        near = filtered(engine, reached, exp.and_(column.up_to(state.highest), then.in_reach(state.highest)))
        copies = [{DIGEST.name: digest, COPY.name: copy} for digest, copy in state.digests]
        late = unmatched(
            engine, with_digests(engine, near, known), engine.from_rows(copies, Schema((DIGEST, COPY)))
        )
        parts = [conform(engine, late, rows.schema), filtered(engine, reached, column.above(state.highest))]
        new, count = engine.materialize(union_by_name(engine, parts))
    highest = column.extent(reached, state.highest if state else None).highest
    seen = conform(
        engine,
        with_digests(engine, filtered(engine, reached, column.in_reach(highest)), frame.schema),
        Schema((DIGEST, COPY)),
    )
    names = [name.lower() for name in frame.schema.names]
    lengths = (lookback, None) if isinstance(lookback, timedelta) else (None, lookback)
    after = _State(FORMAT_VERSION, settings, highest, names, engine.rows(seen), *lengths)
    return Increment(
        Reading(conform(engine, new, frame.schema)) if count else None, msgspec.json.encode(after).decode()
    )


def _decoded(stored: str | None, settings: str) -> _State | None:
    if not stored:
        return None
    hint = "undo the change, or load all rows anew with --full-refresh"
    state = decode_stored(stored, _State, FORMAT_VERSION, "the incremental state", hint)
    if state.settings != settings and state.highest is not None:
        raise SdlError(f'the incremental state is for "{state.settings}", not for "{settings}"', hint=hint)
    return state

"""Which rows at or near the cursor have been loaded already.

Where the output holds the input's rows as they are, it is asked. Where it does not, because transformers
change them, later rows replace them or other actions add theirs, the state holds a digest of each input row
within reach.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

import msgspec
from msgspec.structs import replace
from sqlglot import exp

from sdl.dataobjects.base import FrameSource, Reading, Selection
from sdl.dataobjects.cursors import (
    COPY,
    DIGEST,
    CursorColumn,
    Extent,
    anti_join,
    same_column,
    unmatched,
    with_digests,
)
from sdl.engines.base import Frame
from sdl.engines.frames import conform, count_rows, filtered, union_by_name
from sdl.errors import SdlError
from sdl.modes.base import Choice, NoData, Task
from sdl.sql.schemas import require_column, without
from sdl.sql.types import Schema
from sdl.storage import kept_rows

if TYPE_CHECKING:
    from sdl.modes.cursor import DataFrameIncrementalMode


class Seen(msgspec.Struct, frozen=True):
    settings: str = ""
    output: Extent | None = None
    """After the load. If the output differs from it, something else has changed it, and this is void.
    None for a shared output."""
    cursor: str | None = None
    """The highest value that the output has ever held of this input."""
    highest: str | None = None
    """The highest value that was read."""
    file: str = ""
    """Parquet, in the state's folder: the cursor column, digest and copy number of each row."""


_NOTHING_LOADED = Seen()
VOID = Seen(settings="void")


class CursorLoad:
    def __init__(self, mode: DataFrameIncrementalMode, task: Task) -> None:
        self._mode, self._task, self._engine = mode, task, task.context.engine
        wiring = task.wiring
        self._source = cast(FrameSource, wiring.input)
        self._target = cast(FrameSource, mode.compared(wiring))
        rows = self._read(self._source)
        if rows is None:
            raise NoData(f"{self._source.label} has no data")
        self._rows = rows
        self._field = require_column(rows.schema, mode.compare_col, "compareCol")
        self._stored = None if task.rebuild else self._read(self._target)
        mode.check_columns(rows.schema, self._stored.schema if self._stored else None)
        lookback = mode.lookback.length if mode.lookback else None
        self._column = CursorColumn(self._engine, self._field, rows, lookback)
        self._settings = f"{self._field.name} {self._field.type} {self._column.type} {lookback}".lower()
        self._values = without(rows.schema, self._source.columns_added_on_read)
        holds_input = wiring.save_mode == "Append" and not (wiring.transforms or wiring.output.rejects_id)
        self._is_shared = task.shares_output and not mode.alternative_output_id
        self._remembers = self._is_shared or not (holds_input or mode.alternative_output_id)
        self._as_read = not (wiring.transforms or mode.alternative_output_id)

    def _read(self, source: FrameSource) -> Frame | None:
        with source.blamed():
            reading = source.read(self._task.context, Selection())
        return reading.frame if reading else None

    def choice(self) -> Choice:
        seen, cursor = self._position()
        if self._is_shared:  # Otherwise the output itself tells whether the state still holds.
            self._task.store.guard(self._task.wiring.save_modes)
        if self._source.is_live:  # The state must stand for the very rows that are loaded.
            self._rows, _ = self._engine.materialize(self._where(self._rows, self._column.in_reach(cursor)))
        if self._stored is None or seen == _NOTHING_LOADED:
            seen, increment, count = None, self._rows, count_rows(self._engine, self._rows)
        else:
            increment, count = self._engine.materialize(self._increment(self._stored, cursor, seen))
        if not count:
            if self._remembers and self._stored and not seen:  # So that the next tie is in no doubt.
                self._task.store.save(self._next_state(None, cursor, self._stored))
                self._remove_old_digests()
            raise NoData(f"{self._source.label} has no new rows")
        choice = Choice(readings={self._source.id: Reading(increment)}, partial=True)
        if not self._remembers:
            return choice
        state_after = partial(self._next_state, seen, cursor)
        return replace(choice, state_after=state_after, finish=self._remove_old_digests)

    def _position(self) -> tuple[Seen | None, str | None]:
        """The state, if it still holds, and the cursor. The values in a shared output may be of others."""
        if self._stored is None:
            return None, None
        extent = None if self._is_shared else self._top_of(self._stored)
        seen = self._task.store.load(Seen) if self._remembers else None
        if seen == _NOTHING_LOADED and self._is_shared and not self._key(self._stored.schema):
            return seen, None
        # A state from before the output was shared, whose cursor is still this input's, holds too.
        if seen and seen.settings == self._settings and (self._is_shared or seen.output == extent):
            return seen, seen.cursor
        return None, extent.highest if extent else None

    def _top_of(self, stored: Frame) -> Extent:
        """Counts only the rows within reach, so that the removal of old ones changes nothing."""
        extent = self._column.extent(stored)
        if not self._remembers:
            return extent
        return self._column.extent(self._where(stored, self._column.in_reach(extent.highest)))

    def _increment(self, stored: Frame, cursor: str | None, seen: Seen | None) -> Frame:
        highest = (seen and seen.highest) or cursor
        if self._is_shared:  # Below the values of others, a row may have to yield to one of its key.
            highest = self._column.extent(stored, highest).highest
        near = self._where(self._rows, exp.and_(self._column.in_reach(cursor), self._column.up_to(highest)))
        stored, key = self._where(stored, self._column.in_reach(cursor)), self._key(stored.schema)
        if seen:
            near = unmatched(
                self._engine, with_digests(self._engine, near, self._values), self._digests(seen)
            )
        if key:
            near = self._without_stored_keys(near, stored, key, seen is not None)
        elif not seen:
            near = self._without_stored_values(near, stored)
        above = self._where(self._rows, self._column.above(highest))
        return union_by_name(self._engine, [conform(self._engine, near, self._rows.schema), above])

    def _key(self, stored: Schema) -> Sequence[str]:
        shared = self._shared(stored)
        return self._target.primary_key if all(map(shared.find, self._target.primary_key)) else ()

    def _shared(self, stored: Schema) -> Schema:
        """The input's columns that the output has too, in the output's types."""
        pairs = ((field, stored.find(field.name)) for field in self._values)
        return Schema(
            tuple(other for own, other in pairs if other and (self._as_read or other.type == own.type))
        )

    def _without_stored_keys(self, near: Frame, stored: Frame, key: Sequence[str], are_new: bool) -> Frame:
        """A row that is known to be new still yields to a later one of its key, and on Append to a tie."""
        own, other = self._column.value("rows"), self._column.value("others")
        replaces_ties = are_new and self._task.wiring.save_mode != "Append"
        newer: exp.Expr = (exp.GT if replaces_ties else exp.GTE)(this=other, expression=own)
        if not are_new:
            newer = exp.or_(newer, exp.NullSafeEQ(this=other.copy(), expression=own.copy()))
        return anti_join(self._engine, near, stored, [*map(same_column, key), newer])

    def _without_stored_values(self, near: Frame, stored: Frame) -> Frame:
        shared = self._shared(stored.schema)
        numbered, others = (
            with_digests(self._engine, near, shared),
            with_digests(self._engine, stored, shared),
        )
        new = unmatched(self._engine, numbered, others)
        if self._as_read:
            return new
        # Stored rows that match no input row may be changed copies of those that look new.
        same_value = exp.NullSafeEQ(this=self._column.value("rows"), expression=self._column.value("others"))
        surely_new = anti_join(self._engine, new, unmatched(self._engine, others, numbered), [same_value])
        lacks_columns = len(shared.fields) < len(self._values.fields)
        if lacks_columns:  # Of several rows that look alike, any may be the stored one.
            surely_new = anti_join(self._engine, surely_new, others, [same_column(DIGEST.name)])
        # The columns that tell two rows apart may be stored under other names.
        may_rename = lacks_columns and len(shared.fields) < len(stored.schema.fields)
        unproven = numbered if may_rename and not self._mode.alternative_output_id else new
        doubtful = count_rows(self._engine, unmatched(self._engine, unproven, surely_new))
        if not doubtful or self._give_stored_rows(unmatched(self._engine, numbered, surely_new), stored):
            return surely_new
        if self._mode.if_state_is_missing == "Fail":
            raise SdlError(
                f"{doubtful:,} row(s) may or may not be loaded: {self._target.label} has rows with their "
                f"{self._field.name} that may be made from them, and no state tells",
                self._mode.origin.span,
                "give the --state-path and --env of the earlier runs, give the output a primary key, rebuild "
                "it with --full-refresh, or set ifStateIsMissing = SkipExisting or LoadAll",
            )
        if self._mode.if_state_is_missing == "SkipExisting":
            return surely_new
        return numbered if lacks_columns else new

    def _give_stored_rows(self, rows: Frame, stored: Frame) -> bool:
        """Whether the transformers make nothing of these rows that the output lacks."""
        made = self._task.transformed(conform(self._engine, rows, self._rows.schema))
        if made is None or not all(stored.schema.find(field.name) for field in made.schema):
            return False
        columns = Schema(tuple(field for field in stored.schema if made.schema.find(field.name)))
        lacking = unmatched(
            self._engine,
            with_digests(self._engine, made, columns),
            with_digests(self._engine, stored, columns),
        )
        return not count_rows(self._engine, lacking)

    def _where(self, frame: Frame, condition: exp.Expr) -> Frame:
        return filtered(self._engine, frame, condition)

    @property
    def _digest_schema(self) -> Schema:
        return Schema((self._field, DIGEST, COPY))

    def _digests(self, seen: Seen) -> Frame:
        folder = self._task.store.folder / seen.file
        if (digests := kept_rows.scan(self._engine, folder, self._digest_schema)) is None:
            raise SdlError(f"{folder} is gone", hint="restore it, or rebuild the target with --full-refresh")
        return digests

    def _next_state(self, before: Seen | None, cursor: str | None, after: Frame) -> Seen:
        """Writes its digests. `after` is the output after the load, which says nothing if it is shared."""
        stored = None if self._is_shared else after
        store, column = self._task.store, self._column
        highest = column.extent(self._rows, (before and before.highest) or cursor).highest
        # Transformers may raise values, or add rows, beyond what the input has reached.
        cursor = column.extent(stored, cursor, at_most=highest).highest if stored and highest else highest
        digests = with_digests(self._engine, self._where(self._rows, column.in_reach(cursor)), self._values)
        digests = conform(self._engine, digests, self._digest_schema)
        if before:
            earlier = self._where(self._digests(before), column.in_reach(cursor))
            digests = union_by_name(self._engine, [digests, unmatched(self._engine, earlier, digests)])
        self._new_digests = name = kept_rows.keep(self._engine, digests, store.folder)
        return Seen(self._settings, self._top_of(stored) if stored else None, cursor, highest, name)

    def _remove_old_digests(self) -> None:
        kept_rows.remove_all(self._task.store.folder, but=self._new_digests)

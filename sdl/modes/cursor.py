"""Increments by a column whose values grow, such as a time of change or a serial number."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from sdl.config.model import ConfigObject, Text
from sdl.dataobjects.base import FrameSource
from sdl.dataobjects.lookback import Lookback, check_cursor
from sdl.errors import SdlError
from sdl.modes.base import ApplyCondition, Choice, ComparingMode, IfStateIsMissing, Task, Wiring
from sdl.sql import types
from sdl.sql.schemas import require_column
from sdl.sql.types import Schema


class Condition(ConfigObject, frozen=True, kw_only=True):
    """When a mode applies."""

    expression: ApplyCondition
    """Over the run, `givenPartitionValues` and `isStartNode`."""
    description: str | None = None
    """What it means."""


class DataFrameIncrementalMode(ComparingMode, frozen=True, kw_only=True):
    """Takes the rows above the highest value of a column in the output, and those at it that it lacks."""

    incremental: ClassVar[bool] = True
    matches_loaded_rows: ClassVar[bool] = True
    keeps_given_partitions: ClassVar[bool] = False
    blank_state: ClassVar[Any] = {}

    compare_col: Text
    """The cursor: a number, date, timestamp or string column, of the same type in input and output."""
    lookback: Lookback | None = None
    """How far below the highest value late rows are looked for: a duration such as `2h`, or a number."""
    apply_condition: Condition | None = None
    """If it is false, the action reads as it would without a mode."""
    if_state_is_missing: IfStateIsMissing = "Fail"
    """What becomes of rows at the cursor if neither the state nor the output tells whether they are loaded,
    as with transformers and no primary key. `SkipExisting` takes them as loaded."""

    def wiring_problems(self, wiring: Wiring) -> Iterator[SdlError]:
        compared, span = self.compared(wiring), self.origin.span
        if wiring.copies_files:
            hint = "use a DataObjectStateIncrementalMode"
            yield SdlError("DataFrameIncrementalMode selects rows, but the action copies files", span, hint)
        elif not isinstance(compared, FrameSource) or compared.frame_problem():
            yield SdlError(f"the rows of {compared.label} cannot be read, to compare with them", span)
        if wiring.deletes_after_read:
            message = "deleteDataAfterRead would delete whole files, of which this mode takes only some rows"
            yield SdlError(message, span, "use a FileIncrementalMoveMode in place of both")

    def check_columns(self, read: Schema, written: Schema | None) -> None:
        found = require_column(read, self.compare_col, "compareCol").type
        check_cursor(self.compare_col, found, self.lookback)
        stored = require_column(written, self.compare_col, "output's compareCol").type if written else found
        if stored != found and not (types.is_numeric(stored) and types.is_numeric(found)):
            message = f'"{self.compare_col}" is a {found} in the input, but a {stored} in the output'
            raise SdlError(message, self.compare_col.span, "give the input a schema with the output's type")

    def choose(self, task: Task) -> Choice | None:
        from sdl.modes.cursor_rows import VOID, CursorLoad

        if self.apply_condition and not (task.rebuild or self.apply_condition.expression.holds(task)):
            # A shared output would not show that the state has missed this load.
            return Choice(partitions=task.given, as_given=True, state=VOID) if task.shares_output else None
        return CursorLoad(self, task).choice()

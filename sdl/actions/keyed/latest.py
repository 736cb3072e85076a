"""DeduplicateAction: the latest row of each key."""

from sqlglot import exp

from sdl.actions.keyed import trees
from sdl.actions.keyed.actions import DeduplicateAction
from sdl.actions.keyed.columns import START
from sdl.actions.keyed.loader import ONE_ROW_PER_KEY, Counts, Plan, Stored
from sdl.actions.keyed.rows import KeyedRows
from sdl.actions.keyed.stamps import StampedLoader, with_stamps
from sdl.actions.loaders import Load
from sdl.context import Context
from sdl.engines.base import Frame
from sdl.engines.frames import conform
from sdl.sql import build
from sdl.sql.schemas import without
from sdl.sql.types import Schema


def stamped(context: Context, frame: Frame) -> Frame:
    return with_stamps(context.engine, frame, {START: build.literal(context.run.started)}, [START])


class LatestLoader(StampedLoader):
    def __init__(self, action: DeduplicateAction) -> None:
        super().__init__(action)
        self._only_changes = action.update_captured_column_only_when_changed

    def columns(self, context: Context, stored: Schema | None, incoming: Schema) -> Schema:
        return self.evolved(stored, incoming, [START])

    def plan(self, context: Context, rows: KeyedRows, stored: Stored, load: Load) -> Plan:
        engine = context.engine
        incoming, loaded = rows.unique(conform(engine, load.frame, stored.schema), ONE_ROW_PER_KEY)
        stays: list[exp.Expr] = [exp.GT(this=trees.existing(START), expression=trees.new(START))]
        if self._only_changes:
            stays.append(trees.sides_agree(without(stored.schema, [START])))
        known = stored.rows(keys=incoming)
        newer = rows.unmatched(incoming, known, trees.any_of(stays))
        newer, written = engine.materialize(newer) if self._only_changes else (newer, rows.count(newer))
        located = rows.only(known, [*rows.key_names, *stored.locator.names])
        replaced, removed = engine.materialize(rows.matching(located, newer))
        updated = rows.count(rows.matching(newer, replaced))
        counts = Counts(loaded, written - updated, updated, removed - updated)
        return Plan(counts, incoming, replaced, [newer])

"""What the two ways to keep a history share: its columns, and which of them are compared."""

from collections.abc import Sequence

from sqlglot import exp

from sdl.actions.keyed import trees
from sdl.actions.keyed.actions import HistorizeAction
from sdl.actions.keyed.columns import DOOMSDAY, END, OF_HISTORY, REPEATS, SDLB_DUMMY, START
from sdl.actions.keyed.rows import KeyedRows
from sdl.actions.keyed.stamps import StampedLoader, with_stamps
from sdl.config.model import Text
from sdl.context import Context
from sdl.dataobjects.changes import OPEN_ROWS
from sdl.engines.base import Frame
from sdl.engines.frames import conform
from sdl.errors import MissingColumn, SdlError
from sdl.expressions import Expression
from sdl.sql import build, types
from sdl.sql.schemas import require_column, without
from sdl.sql.types import ArrayType, Field, Schema

LIVE = "_dl_live"
"""Of an incoming row: false for a delete."""
_RESERVED = "dl_operation"


def stamped(context: Context, frame: Frame, valid_from: Text | None) -> Frame:
    start = build.literal(context.run.started)
    if valid_from is not None:
        found = require_column(frame.schema, valid_from, "validFromColumn").type
        if found not in (*types.DATETIMES, types.STRING):
            hint = "make it a timestamp in a transformer, for instance with timestamp_millis"
            raise SdlError(f'the validFromColumn "{valid_from}" is a {found}', valid_from.span, hint)
        start = build.cast(build.column(valid_from), types.TIMESTAMP)
    return with_stamps(context.engine, frame, {START: start, END: doomsday()}, OF_HISTORY)


def doomsday() -> exp.Expr:
    return build.literal(DOOMSDAY, types.TIMESTAMP)


def is_open() -> exp.Expr:
    return exp.GTE(this=build.column(END), expression=build.literal(OPEN_ROWS.start))


class HistoryLoader(StampedLoader):
    def __init__(self, action: HistorizeAction) -> None:
        super().__init__(action)
        self.action = action
        self.takes_increment = action.reads_changes

    def columns(self, context: Context, stored: Schema | None, incoming: Schema) -> Schema:
        action, wanted = self.action, incoming
        if operation := action.cdc_column:
            wanted = without(incoming, [require_column(incoming, operation, "mergeModeCDCColumn").name])
        if wanted.find(_RESERVED):
            raise MissingColumn(f'the column name "{_RESERVED}" is reserved', hint="rename the column")
        if action.valid_from_column:
            wanted = Schema((*wanted.fields, Field(REPEATS, ArrayType(types.TIMESTAMP))))
        schema = self.evolved(stored, wanted, OF_HISTORY)
        if stored:
            added = without(schema, stored.names)
            old = without(schema, added.names).fields
            at = [field.name.lower() for field in old].index(START)
            schema = Schema(old[:at] + added.fields + old[at:])
        known = Schema(incoming.fields + without(stored or incoming, incoming.names).fields)
        for name in action.historize_blacklist:
            require_column(known, name, "historizeBlacklist column")
        for name in action.historize_whitelist or ():
            require_column(without(known, OF_HISTORY), name, "historizeWhitelist column")
        for condition in self.closing_conditions:
            query = build.select([condition.tree()], trees.EXISTING)
            found = context.engine.query(query, {trees.EXISTING: context.engine.empty(schema)}).schema
            condition.require_condition(found.fields[0].type)
        return schema

    @property
    def closing_conditions(self) -> list[Expression]:
        given = (self.action.filter_clause, self.action.merge_mode_additional_join_predicate)
        return [condition for condition in given if condition]

    def compared(self, schema: Schema) -> Sequence[Field]:
        action = self.action
        ignored = [*OF_HISTORY, *self.table.primary_key, *action.historize_blacklist]
        fields = without(schema, [*ignored, *filter(None, [action.valid_from_column])]).fields
        wanted = {name.lower() for name in action.historize_whitelist or ()}
        return [field for field in fields if not wanted or field.name.lower() in wanted]

    def incoming(self, rows: KeyedRows, frame: Frame, schema: Schema) -> Frame:
        """In the table's columns, then `LIVE`, which is null where the operation is."""
        values: dict[str, exp.Expr] = {LIVE: exp.true()}
        if operation := self.action.cdc_column:
            deleted = build.literal(self.action.cdc_deleted_value)
            values[LIVE] = exp.NEQ(this=build.cast(build.column(operation), types.STRING), expression=deleted)
        if schema.find(SDLB_DUMMY):
            values[SDLB_DUMMY] = exp.true()
        flagged = Schema((*schema.fields, Field(LIVE, types.BOOLEAN)))
        return conform(rows.engine, rows.extended(frame, values), flagged)

    def require_operations(self, rows: KeyedRows, incoming: Frame) -> None:
        if operation := self.action.cdc_column:
            rows.refuse(
                rows.where(incoming, trees.is_null(build.column(LIVE))),
                f'the mergeModeCDCColumn "{operation}" is null, so nothing says if these keys are deleted',
                f"say what null means in a transformer, as with coalesce({operation}, 'update')",
            )

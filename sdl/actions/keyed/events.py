"""HistorizeAction with `validFromColumn`: rebuilds the timeline of each key that the input names.

The stored versions turn back into the events that made them, the new events join those, and the
versions are derived again. So neither the order of arrival nor a replay changes the result.
A delete that ends no version shows in none, so the table keeps it as a tombstone.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from sqlglot import exp

from sdl.actions.keyed import trees
from sdl.actions.keyed.columns import END, GAP, REPEATS, START
from sdl.actions.keyed.history import LIVE, HistoryLoader, doomsday, is_open
from sdl.actions.keyed.loader import Counts, Plan, Stored
from sdl.actions.keyed.rows import KeyedRows
from sdl.actions.keyed.trees import existing, new, when
from sdl.actions.loaders import Load
from sdl.context import Context
from sdl.dataobjects.changes import OPEN_ROWS, Bound
from sdl.engines.base import Frame
from sdl.engines.frames import conform, union_by_name
from sdl.sql import build, types
from sdl.sql.build import alias, call, column
from sdl.sql.schemas import without
from sdl.sql.types import Field, Schema

_AT = "_dl_at"
_BEGAN = "_dl_began"
"""Whether a stored version starts with the event; null for a new event."""
_CLASHES = "_dl_clashes"
_OPENS = "_dl_opens"
_RUN = "_dl_run"
_LAST = "_dl_last"
_NEXT = "_dl_next"
_WAS_LIVE = "_dl_was_live"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


class EventLoader(HistoryLoader):
    def plan(self, context: Context, rows: KeyedRows, stored: Stored, load: Load) -> Plan:
        engine, schema = context.engine, stored.schema
        timed = KeyedRows(engine, [*rows.key, *(f for f in schema if f.name.lower() == START)], rows.hides)
        hint = "give each change of a key its own time, or choose one with a DeduplicateTransformer"
        events, loaded = timed.unique(self.incoming(rows, load.frame, schema), hint)
        if not loaded:
            return Plan(Counts(0), load.frame)
        self.require_operations(rows, events)
        rows.refuse(
            rows.where(events, trees.negated(trees.is_true(_can_start()))),
            f'the validFromColumn "{self.action.valid_from_column}" is null or out of range',
            "filter these rows out, or give them a time in a transformer",
        )
        [first] = rows.totals(events, call("min", _micros(column(START))))
        before, _ = engine.materialize(
            rows.matching(stored.rows(Bound(END, _EPOCH + first * _TICK - GAP)), events)
        )

        timeline = _Timeline(rows, schema, self.compared(schema), self.action.valid_from_column or "")
        tombstones = stored.tombstones(Schema(tuple(timed.key))) if self.action.cdc_column else None
        merged = timeline.merged(events, before, tombstones, load.frame.schema)
        after, _ = engine.materialize(timeline.versions(merged))
        decisive = [*timeline.compared, *(field for field in schema if field.name.lower() in (END, REPEATS))]
        removed, gone = engine.materialize(timed.unmatched(before, after, trees.sides_agree(decisive)))
        added, written = engine.materialize(timed.unmatched(after, before, trees.sides_agree(decisive)))
        updated = rows.count(timed.matching(added, removed))
        parts = [rows.where(added, is_open()), rows.where(added, trees.negated(is_open()))]
        counts = Counts(loaded, written - updated, updated, gone - updated)
        if tombstones:
            fresh, found = engine.materialize(timed.unmatched(timeline.idle_deletes(merged), tombstones))
            tombstones = union_by_name(engine, [tombstones, fresh]) if found else None
        return Plan(counts, load.frame, removed, parts, OPEN_ROWS, tombstones)


class _Timeline:
    """An event has the table's data columns, `LIVE`, and its time in microseconds as `_AT`."""

    def __init__(self, rows: KeyedRows, schema: Schema, compared: Sequence[Field], valid_from: str) -> None:
        self._rows = rows
        self._schema = schema
        self._data = without(schema, [START, END, REPEATS])
        self._valid_from = self._data.find(valid_from)
        self.compared = compared

    def merged(self, incoming: Frame, versions: Frame, tombstones: Frame | None, delivered: Schema) -> Frame:
        """The new and the stored events. At one instant, a new one may only fill in nulls."""
        rows = self._rows
        clashes = [
            trees.all_of([_is_set(existing(f.name)), trees.negated(trees.sides_agree([f]))])
            for f in self.compared
            if delivered.find(f.name)
        ]
        differs = trees.all_of([new(LIVE), trees.any_of(clashes)])
        clash = when(exp.EQ(this=new(LIVE), expression=existing(LIVE)), differs, exp.true())
        columns = [
            *(
                alias(call("coalesce", existing(f.name), new(f.name)), f.name)
                if f in self.compared
                else alias(when(_is_set(existing(_AT)), existing(f.name), new(f.name)), f.name)
                for f in self._data
            ),
            *(alias(call("coalesce", existing(name), new(name)), name) for name in (_AT, LIVE)),
            existing(_BEGAN),
            alias(trees.all_of([_is_set(new(_AT)), _is_set(existing(_AT)), clash]), _CLASHES),
        ]
        events = rows.extended(incoming, {_AT: _micros(column(START))})
        at_once = exp.EQ(this=new(_AT), expression=existing(_AT))
        known = self._events(versions)
        if tombstones:
            deletes = self._deletes(rows.matching(tombstones, incoming), _micros(column(START)))
            known = union_by_name(rows.engine, [known, rows.unmatched(deletes, known, at_once.copy())])
        merged, _ = rows.engine.materialize(rows.paired(events, known, "FULL", columns, at_once))
        timed = KeyedRows(rows.engine, [*rows.key, Field(START, types.TIMESTAMP)], rows.hides)
        timed.refuse(
            rows.extended(rows.where(merged, column(_CLASHES)), {START: _timestamp(column(_AT))}),
            "the history holds other values for these keys at the same time",
            "give each change a new time, or name the columns that change without one in historizeBlacklist",
        )
        return merged

    def _events(self, versions: Frame) -> Frame:
        """Those that the stored versions stand for: starts, repeats, and a delete before each gap."""
        rows, start, end = self._rows, _micros(column(START)), _micros(column(END))
        repeats = _each(call("coalesce", column(REPEATS), call("array")), _micros(column("item")))
        times = call("concat", call("array", start), repeats)
        live = rows.extended(versions, {_AT: call("explode", times)})
        began = exp.EQ(this=column(_AT), expression=start.copy())
        values: dict[str, exp.Expr] = {name: column(name) for name in (*self._data.names, _AT)}
        if source := self._valid_from:
            repeated = build.cast(_timestamp(column(_AT)), source.type)
            values[source.name] = when(began.copy(), column(source.name), repeated)
        values |= {LIVE: exp.true(), _BEGAN: began}
        live = rows.select(live, [alias(value, name) for name, value in values.items()])

        following = self._in_order(call("lead", start.copy()), column(START))
        followed = rows.extended(versions, {_NEXT: following, _LAST: call("array_max", times.copy())})
        seamless = trees.is_true(exp.LTE(this=column(_NEXT), expression=_plus(end.copy(), GAP)))
        # A version that lasted less than the gap ends at its last event, whenever the delete came.
        is_short = exp.EQ(this=column(_LAST), expression=end)
        deleted_at = when(is_short, _plus(end.copy(), _TICK), _plus(end.copy(), GAP))
        has_gap = trees.negated(trees.any_of([is_open(), seamless]))
        return union_by_name(rows.engine, [live, self._deletes(rows.where(followed, has_gap), deleted_at)])

    def _deletes(self, keys: Frame, time: exp.Expr) -> Frame:
        flags = [alias(time, _AT), alias(exp.false(), LIVE), alias(exp.false(), _BEGAN)]
        return self._rows.select(keys, [*self._key(), *flags])

    def idle_deletes(self, events: Frame) -> Frame:
        """The keys and times of those that end no version."""
        rows = self._rows
        events = rows.extended(events, {_WAS_LIVE: self._in_order(call("lag", column(LIVE)), column(_AT))})
        is_idle = trees.negated(trees.any_of([column(LIVE), trees.is_true(column(_WAS_LIVE))]))
        return rows.select(events, [*self._key(), alias(_timestamp(column(_AT)), START)], is_idle)

    def versions(self, events: Frame) -> Frame:
        """A run is an event that opens a version, or a delete, with the repeats that follow it."""
        rows = self._rows

        def previous(name: str) -> exp.Expr:
            return self._in_order(call("lag", column(name)), column(_AT))

        earlier = {f"_dl_earlier{at}": field for at, field in enumerate(self.compared)}
        events = rows.extended(events, {name: previous(field.name) for name, field in earlier.items()})
        repeats = [
            trees.same(column(field.name), column(name), field.type) for name, field in earlier.items()
        ]
        # Two stored versions stay two, even if they are equal in the columns that are compared today.
        stays_apart = trees.all_of([trees.is_true(column(_BEGAN)), _is_set(previous(_BEGAN))])
        is_repeat = trees.all_of(
            [column(LIVE), trees.is_true(previous(LIVE)), trees.negated(stays_apart), *repeats]
        )
        events = rows.extended(events, {_OPENS: trees.negated(is_repeat)})
        events = rows.extended(events, {_RUN: self._in_order(call("count_if", column(_OPENS)), column(_AT))})
        events, _ = rows.engine.materialize(rows.only(events, [*self._data.names, _AT, LIVE, _OPENS, _RUN]))

        times = call("sort_array", call("collect_list", _timestamp(column(_AT))))
        summary = [*self._key(), column(_RUN), alias(times, REPEATS), alias(call("max", column(_AT)), _LAST)]
        query = build.select(summary, "rows", trees.negated(column(_OPENS))).group_by(
            *self._key(), column(_RUN)
        )
        repeated = rows.engine.query(query, {"rows": events})
        following = self._in_order(call("lead", column(_AT)), column(_AT))
        runs = rows.where(rows.extended(rows.where(events, column(_OPENS)), {_NEXT: following}), column(LIVE))
        end = _timestamp(call("greatest", _plus(new(_NEXT), -GAP), new(_AT), existing(_LAST)))
        columns = [
            *map(new, self._data.names),
            alias(_timestamp(new(_AT)), START),
            alias(when(trees.is_null(new(_NEXT)), doomsday(), end), END),
            existing(REPEATS),
        ]
        same_run = exp.EQ(this=new(_RUN), expression=existing(_RUN))
        return conform(rows.engine, rows.paired(runs, repeated, "LEFT", columns, same_run), self._schema)

    def _key(self) -> list[exp.Expr]:
        return [column(name) for name in self._rows.key_names]

    def _in_order(self, function: exp.Expr, time: exp.Expr) -> exp.Expr:
        return trees.over(function, self._key(), time)


def _can_start() -> exp.Expr:
    earliest = build.literal(datetime(1, 1, 2, tzinfo=UTC))
    return trees.all_of(
        [
            exp.GTE(this=column(START), expression=earliest),
            exp.LT(this=column(START), expression=build.literal(OPEN_ROWS.start)),
        ]
    )


def _is_set(value: exp.Expr) -> exp.Expr:
    return call("isnotnull", value)


def _each(array: exp.Expr, body: exp.Expr) -> exp.Expr:
    return call("transform", array, exp.Lambda(this=body, expressions=[build.identifier("item")]))


def _micros(timestamp: exp.Expr) -> exp.Expr:
    return call("unix_micros", build.cast(timestamp, types.TIMESTAMP))


def _timestamp(micros: exp.Expr) -> exp.Expr:
    return call("timestamp_micros", micros)


def _plus(micros: exp.Expr, span: timedelta) -> exp.Expr:
    return exp.Add(this=micros, expression=build.literal(span // _TICK))

"""HistorizeAction at the run's time: compares a snapshot, or one change per key, with the open rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from sdl.actions.keyed import trees
from sdl.actions.keyed.columns import END, GAP, START
from sdl.actions.keyed.history import LIVE, HistoryLoader, doomsday, is_open
from sdl.actions.keyed.loader import ONE_ROW_PER_KEY, Counts, Plan, Stored
from sdl.actions.keyed.rows import KeyedRows
from sdl.actions.keyed.stamps import with_stamps
from sdl.actions.keyed.trees import EXISTING, NEW, existing, new
from sdl.actions.loaders import Load
from sdl.context import Context
from sdl.dataobjects.changes import OPEN_ROWS, Bound
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.logs import log
from sdl.sql import build, types
from sdl.sql.schemas import without
from sdl.sql.types import Field, Schema
from sdl.storage.partitions import Partition

_SENT = "_dl_sent"
_CAN_GO = "_dl_can_go"
_CHANGED = "_dl_changed"
_ROWS = "_dl_rows"
_SEVERAL_CHANGES = "if these are successive changes, name their timestamp in validFromColumn"


class _Gone(NamedTuple):
    """Whether a stored key that the input lacks has left the source."""

    condition: exp.Expr
    views: dict[str, Frame]


class _Comparison(NamedTuple):
    counts: Counts
    differing: Frame
    """The incoming rows that no open row equals."""
    closing: Frame | None = None
    """The open rows that end."""
    has_unique_keys: bool = True


class SnapshotLoader(HistoryLoader):
    def plan(self, context: Context, rows: KeyedRows, stored: Stored, load: Load) -> Plan:
        now, engine = context.run.started, context.engine
        gone = self._gone(rows, stored, load)
        incoming = self.incoming(rows, load.frame, without(stored.schema, [START, END]))
        found = self._find_changes(context, rows, stored, incoming, gone)
        if gone and not found.counts.loaded:
            self._check_empty(rows, load)
        self.require_operations(rows, found.differing)
        opened = rows.where(found.differing, build.column(LIVE))
        stamps = {START: build.literal(now), END: doomsday()}
        added = [rows.extended(opened, stamps)] if found.counts.inserted else []
        if found.closing:
            is_fresh = exp.GT(this=build.column(START), expression=build.literal(now - GAP))
            rows.refuse(
                rows.where(found.closing, is_fresh),
                "these keys got their version at this run's time already, so they cannot get another",
                "let one action write each key, or run this one again",
            )
            added.append(with_stamps(engine, found.closing, {END: build.literal(now - GAP)}, [END]))
        return Plan(found.counts, load.frame, found.closing, added, OPEN_ROWS)

    def _find_changes(
        self, context: Context, rows: KeyedRows, stored: Stored, incoming: Frame, gone: _Gone | None
    ) -> _Comparison:
        open_count = self._count_open(context, rows, stored)
        compare = partial(
            _compare, rows, stored.rows(OPEN_ROWS), open_count, self.compared(stored.schema), gone
        )
        if open_count and (found := compare(incoming)).has_unique_keys:
            return found
        incoming, loaded = rows.unique(
            incoming, _SEVERAL_CHANGES if self.action.reads_changes else ONE_ROW_PER_KEY
        )
        if open_count:
            return compare(incoming)
        return _Comparison(Counts(loaded, rows.count(rows.where(incoming, build.column(LIVE)))), incoming)

    def _count_open(self, context: Context, rows: KeyedRows, stored: Stored) -> int:
        """Also makes sure that nothing has happened to the table after this run's time."""
        now = context.run.started
        recent = stored.rows(Bound(END, now))
        starts_later = exp.GT(this=build.column(START), expression=build.literal(now))
        is_later = trees.any_of([starts_later, trees.negated(is_open())])
        count, later = rows.totals(recent, build.count_all(), build.call("count_if", is_later))
        if later:
            rows.refuse(
                rows.where(recent, is_later.copy()),
                f"the history has changes after this run's time, {now:%Y-%m-%d %H:%M:%S.%f} UTC",
                "if a run that started later wrote first, run this one again; otherwise check the clock",
            )
        return count

    def _gone(self, rows: KeyedRows, stored: Stored, load: Load) -> _Gone | None:
        """None if the input cannot tell of any key."""
        if self.action.reads_changes:
            return None
        conditions = [trees.is_true(condition.tree().unalias()) for condition in self.closing_conditions]
        views: dict[str, Frame] = {}
        if not self.action.complete_snapshot and (load.partial or load.read_partitions):
            parts = [] if load.partial else _parts(rows, load, stored.schema)
            if not parts:
                log.info(
                    "%s: only a part of the input is read, so missing keys stay open; "
                    "completeSnapshot = true would close them",
                    self.action.typed_label,
                )
                return None
            views = {f"part{number}": part for number, part in enumerate(parts)}
            conditions.append(trees.any_of(_lists(view, part.schema) for view, part in views.items()))
        if load.withheld:
            key = Schema(tuple(rows.key))
            views["withheld"] = rows.select(load.withheld, map(_as_stored, key))
            conditions.append(trees.negated(_lists("withheld", key)))
        return _Gone(trees.all_of(conditions), views)

    def _check_empty(self, rows: KeyedRows, load: Load) -> None:
        if not (self.action.allow_empty_snapshot or (load.withheld and rows.count(load.withheld))):
            raise SdlError(
                "the input has no rows, which as a snapshot would close every key",
                self.action.span_of("input_id"),
                "if the source can really be empty, set allowEmptySnapshot = true",
            )


def _compare(
    rows: KeyedRows,
    open_rows: Frame,
    open_count: int,
    compared: Sequence[Field],
    gone: _Gone | None,
    incoming: Frame,
) -> _Comparison:
    """Reads the input once and keeps only the changes. Counting the rest proves that no key repeats."""
    engine = rows.engine
    grouped, _ = engine.materialize(_collapsed(rows, _pairs(rows, incoming, open_rows, compared, gone)))
    changes = rows.where(grouped, build.column(_CHANGED))
    differing = rows.only(changes, incoming.schema.names, build.column(_SENT))
    size = build.column(_ROWS)
    pairs, loaded = rows.totals(
        grouped,
        build.call("sum", size.copy()),
        build.call("sum", trees.when(build.column(_SENT), size.copy())),
    )
    changed, changed_keys, inserted = rows.totals(
        changes,
        build.call("sum", size),
        build.count_all(),
        build.call("count_if", build.column(LIVE)),
    )
    closing, closed = engine.materialize(rows.matching(open_rows, changes)) if changed else (None, 0)
    # Each open row is closed or in one unchanged pair. A second incoming row for its key is a pair too many.
    is_unique = changed == changed_keys and pairs - changed + closed == open_count
    return _Comparison(Counts(loaded, inserted, closed), differing, closing if closed else None, is_unique)


def _pairs(
    rows: KeyedRows, incoming: Frame, open_rows: Frame, compared: Sequence[Field], gone: _Gone | None
) -> Frame:
    """The incoming rows and the open keys that they lack, each with whether it changes the history."""
    can_go = build.alias(gone.condition.copy() if gone else exp.false(), _CAN_GO)
    views = {EXISTING: open_rows, **(gone.views if gone else {})}
    open_rows = rows.engine.query(build.select([build.star(), can_go], EXISTING), views)
    is_stored = trees.negated(trees.is_null(existing(_CAN_GO)))
    stays = trees.all_of([is_stored, trees.is_true(new(LIVE)), trees.sides_agree(compared)])
    columns = [
        *(build.alias(build.call("coalesce", new(name), existing(name)), name) for name in rows.key_names),
        *map(new, [*without(incoming.schema, rows.key_names).names, _SENT]),
        build.alias(trees.when(new(_SENT), trees.negated(stays), existing(_CAN_GO)), _CHANGED),
    ]
    return rows.paired(rows.extended(incoming, {_SENT: exp.true()}), open_rows, "FULL", columns)


def _collapsed(rows: KeyedRows, pairs: Frame) -> Frame:
    """One row for each changed key, and at most two for all the rest. `_ROWS` tells how many they were."""
    groups = {name: trees.when(build.column(_CHANGED), build.column(name)) for name in rows.key_names}
    groups |= {name: build.column(name) for name in (_SENT, _CHANGED)}
    values = {name: build.call("first", build.column(name)) for name in without(pairs.schema, groups).names}
    columns = {**groups, **values, _ROWS: build.count_all()}
    query = build.select([build.alias(value.copy(), name) for name, value in columns.items()], "rows")
    return rows.engine.query(query.group_by(*groups.values()), {"rows": pairs})


def _parts(rows: KeyedRows, load: Load, schema: Schema) -> list[Frame]:
    """The partition values that were read, as far as the stored rows show which they belong to."""
    by_columns: dict[tuple[str, ...], list[Partition]] = {}
    for partition in load.read_partitions:
        by_columns.setdefault(tuple(partition), []).append(partition)
    parts = []
    for names, partitions in by_columns.items():
        fields = [field for name in names if load.frame.schema.find(name) and (field := schema.find(name))]
        if len(fields) == len(names):
            texts = rows.engine.from_rows(partitions, Schema(tuple(Field(n, types.STRING) for n in names)))
            fits = trees.all_of(
                exp.EQ(this=trees.is_null(build.column(f.name)), expression=trees.is_null(_as_stored(f).this))
                for f in fields
            )
            parts.append(rows.select(texts, map(_as_stored, fields), fits))
    return parts


def _as_stored(field: Field) -> exp.Alias:
    return build.alias(build.cast(build.column(field.name), field.type, safe=True), field.name)


def _lists(view: str, columns: Schema) -> exp.Expr:
    """Whether the view has a row with the stored row's values."""
    return exp.Exists(
        this=build.select([build.literal(1)], build.table(view, NEW), trees.sides_agree(columns))
    )

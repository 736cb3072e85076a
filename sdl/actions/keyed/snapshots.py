"""HistorizeAction at the run's time: compares a snapshot, or one change per key, with the open rows."""

from __future__ import annotations

from typing import NamedTuple

from sqlglot import exp

from sdl.actions.keyed import trees
from sdl.actions.keyed.columns import END, GAP, OF_HISTORY, START
from sdl.actions.keyed.history import LIVE, OPEN_ROWS, HistoryLoader, doomsday, is_open
from sdl.actions.keyed.loader import ONE_ROW_PER_KEY, Counts, Plan, Stored
from sdl.actions.keyed.rows import KeyedRows
from sdl.actions.keyed.stamps import with_stamps
from sdl.actions.keyed.trees import EXISTING, NEW, existing, new
from sdl.actions.loaders import Load
from sdl.context import Context, log
from sdl.dataobjects.changes import Bound
from sdl.engines.base import Frame
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.schemas import without
from sdl.sql.types import Field, Schema
from sdl.storage.partitions import Partition

_SENT = "_dl_sent"
_STORED = "_dl_stored"
_CHANGED = "_dl_changed"
_ROWS = "_dl_rows"
_SEVERAL_CHANGES = "if these are successive changes, name their timestamp in validFromColumn"


class _Gone(NamedTuple):
    """Whether a stored key that the input lacks has left the source."""

    condition: exp.Expr
    views: dict[str, Frame]


class _Comparison(NamedTuple):
    changes: Frame
    """The incoming rows that differ, and the keys that are gone, whose `LIVE` is null."""
    closing: Frame
    """The open rows of those keys."""
    counts: Counts
    has_unique_keys: bool


class SnapshotLoader(HistoryLoader):
    def plan(self, context: Context, rows: KeyedRows, stored: Stored, load: Load) -> Plan:
        now, engine = context.run.started, context.engine
        open_count = self._count_open(context, rows, stored)
        incoming, gone = self.incoming(rows, load.frame, stored.schema), self._gone(rows, stored, load)
        found = self._compare(rows, stored, incoming, gone, open_count)
        if not found.has_unique_keys:
            incoming, _ = rows.unique(
                incoming, _SEVERAL_CHANGES if self.action.reads_changes else ONE_ROW_PER_KEY
            )
            found = self._compare(rows, stored, incoming, gone, open_count)
        if gone and not found.counts.loaded:
            self._check_empty(rows, load)
        self.require_operations(rows, rows.where(found.changes, build.column(_SENT)))
        added = []
        if found.counts.inserted:
            opened = rows.where(found.changes, build.column(LIVE))
            added.append(with_stamps(engine, opened, {START: build.literal(now), END: doomsday()}, ()))
        if found.counts.updated:
            rows.refuse(
                rows.where(
                    found.closing, exp.GT(this=build.column(START), expression=build.literal(now - GAP))
                ),
                "these keys got their version at this run's time already, so they cannot get another",
                "let one action write each key, or run this one again",
            )
            added.append(with_stamps(engine, found.closing, {END: build.literal(now - GAP)}, [END]))
        return Plan(found.counts, load.frame, found.closing, added, OPEN_ROWS)

    def _count_open(self, context: Context, rows: KeyedRows, stored: Stored) -> int:
        """Also makes sure that nothing has happened to the table after this run's time."""
        now = context.run.started
        recent = stored.rows(Bound(END, now))
        starts_later = exp.GT(this=build.column(START), expression=build.literal(now))
        is_later = trees.any_of([starts_later, trees.negated(is_open())])
        count, later = rows.totals(
            recent, build.call("count", build.literal(1)), build.call("count_if", is_later)
        )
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
        gone = _Gone(trees.all_of(trees.is_true(c.tree().unalias()) for c in self.closing_conditions), {})
        conditions = [gone.condition]
        if not self.action.complete_snapshot and (load.partial or load.read_partitions):
            parts = [] if load.partial else _parts(rows, load, stored.schema)
            if not parts:
                log.info(
                    "%s: only a part of the input is read, so missing keys stay open; "
                    "completeSnapshot = true would close them",
                    self.action.typed_label,
                )
                return None
            listed = {f"part{number}": part for number, part in enumerate(parts)}
            conditions.append(trees.any_of(_lists(view, part.schema) for view, part in listed.items()))
            gone.views.update(listed)
        if load.withheld:
            key = Schema(tuple(rows.key))
            gone.views["withheld"] = rows.select(load.withheld, map(_as_stored, key))
            conditions.append(trees.negated(_lists("withheld", key)))
        return _Gone(trees.all_of(conditions), gone.views)

    def _compare(
        self, rows: KeyedRows, stored: Stored, incoming: Frame, gone: _Gone | None, open_count: int
    ) -> _Comparison:
        """Reads the input once and keeps only the changes. Counting the rest proves that no key repeats."""
        engine, open_rows = rows.engine, stored.rows(OPEN_ROWS)
        grouped, _ = engine.materialize(
            self._differences(rows, incoming, open_rows, gone or _Gone(exp.false(), {}))
        )
        changed, unchanged, loaded, inserted, distinct = rows.totals(
            grouped,
            *(
                build.call("sum", trees.when(condition, build.column(_ROWS)))
                for condition in (
                    build.column(_CHANGED),
                    trees.negated(build.column(_CHANGED)),
                    build.column(_SENT),
                )
            ),
            build.call("count_if", build.column(LIVE)),
            build.call("count_if", build.column(_CHANGED)),
        )
        changes = rows.where(grouped, build.column(_CHANGED))
        closing, closed = engine.materialize(rows.matching(open_rows, changes)) if changed else (open_rows, 0)
        # A second row for an unchanged key, or an unchanged row beside a changed one, is a row too many.
        is_unique = unchanged + closed == open_count and changed == distinct
        is_unique = is_unique and not rows.count(rows.repeated(changes))
        closing = closing if changed else engine.empty(open_rows.schema)
        return _Comparison(changes, closing, Counts(loaded, inserted, closed), is_unique)

    def _differences(self, rows: KeyedRows, incoming: Frame, open_rows: Frame, gone: _Gone) -> Frame:
        """All that stays as it is collapses into rows of nulls, whose `_ROWS` tell how many they were."""
        flag = build.alias(gone.condition.copy(), _STORED)
        flagged = build.select([build.star(), flag], EXISTING)
        open_rows = rows.engine.query(flagged, {EXISTING: open_rows, **gone.views})
        schema = without(incoming.schema, [START, END])
        stays = trees.all_of(
            [
                trees.negated(trees.is_null(existing(_STORED))),
                trees.is_true(new(LIVE)),
                trees.sides_agree(self.compared(without(schema, [LIVE, *OF_HISTORY]))),
            ]
        )
        key = [build.alias(build.call("coalesce", new(f.name), existing(f.name)), f.name) for f in rows.key]
        columns = [
            *key,
            *map(new, without(schema, (field.name for field in rows.key)).names),
            new(_SENT),
            build.alias(trees.when(new(_SENT), trees.negated(stays), existing(_STORED)), _CHANGED),
        ]
        pairs = rows.paired(rows.extended(incoming, {_SENT: exp.true()}), open_rows, "FULL", columns)
        blanked = [build.alias(trees.when(build.column(_CHANGED), build.column(n)), n) for n in schema.names]
        return _counted(rows, rows.select(pairs, [*blanked, build.column(_SENT), build.column(_CHANGED)]))

    def _check_empty(self, rows: KeyedRows, load: Load) -> None:
        if not (self.action.allow_empty_snapshot or (load.withheld and rows.count(load.withheld))):
            raise SdlError(
                "the input has no rows, which as a snapshot would close every key",
                self.action.span_of("input_id"),
                "if the source can really be empty, set allowEmptySnapshot = true",
            )


def _counted(rows: KeyedRows, frame: Frame) -> Frame:
    """One row for those that look alike, with their number. Grouping would alter -0.0 and maps."""
    exact = [
        f.name
        for f in frame.schema
        if f in rows.key or not (types.is_nested(f.type) or f.type in types.FLOATS)
    ]
    others = [
        build.alias(build.call("first", build.column(n)), n) for n in without(frame.schema, exact).names
    ]
    count = build.alias(build.call("count", build.literal(1)), _ROWS)
    query = build.select([*map(build.column, exact), *others, count], "rows").group_by(
        *map(build.column, exact)
    )
    return rows.engine.query(query, {"rows": frame})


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

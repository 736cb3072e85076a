"""What all keyed loads share: the table's columns, its stored rows, and staging the change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

from sdl.actions.keyed.rows import KeyedRows
from sdl.actions.loaders import Load
from sdl.context import Context
from sdl.dataobjects.base import FrameWrite, Metrics
from sdl.dataobjects.changes import Bound, Change, TableWrite, TransactionalTable
from sdl.engines.base import Engine, Frame
from sdl.engines.frames import conform, union_by_name
from sdl.errors import SdlError
from sdl.sql import types
from sdl.sql.schemas import require_column
from sdl.sql.types import ArrayType, DataType, Field, MapType, Schema, StructType

ONE_ROW_PER_KEY = "complete table.primaryKey, or choose one row for each key with a DeduplicateTransformer"


class Stored(NamedTuple):
    """The table's rows, in the columns that it is going to have."""

    engine: Engine
    schema: Schema
    write: TableWrite | None = None
    """None while there is no table, and where only the columns count."""

    @property
    def locator(self) -> Schema:
        return self.write.locator if self.write else Schema(())

    def rows(self, bound: Bound | None = None, keys: Frame | None = None) -> Frame:
        """With the locator."""
        if self.write is None:
            return self.engine.empty(self.schema)
        return conform(
            self.engine, self.write.existing(bound, keys), Schema(self.schema.fields + self.locator.fields)
        )

    def tombstones(self, schema: Schema) -> Frame:
        return self.write.tombstones(schema) if self.write else self.engine.empty(schema)


class Counts(NamedTuple):
    loaded: int
    inserted: int = 0
    updated: int = 0
    deleted: int = 0

    @property
    def metrics(self) -> Metrics:
        return {
            "count": self.loaded,
            "rows_inserted": self.inserted,
            "rows_updated": self.updated,
            "rows_deleted": self.deleted,
        }


class Plan(NamedTuple):
    counts: Counts
    rows: Frame
    """Those of the load, as checks and successors get them."""
    removed: Frame | None = None
    """Materialized, with the locator among its columns."""
    added: Sequence[Frame] = ()
    bound: Bound | None = None
    tombstones: Frame | None = None


class KeyedLoader:
    takes_increment = True
    passes_increment = False

    def __init__(self, table: TransactionalTable) -> None:
        self.table = table

    def columns(self, context: Context, stored: Schema | None, incoming: Schema) -> Schema:
        """Those of the table after the load. Raises for names and conditions that do not fit."""
        raise NotImplementedError

    def plan(self, context: Context, rows: KeyedRows, stored: Stored, load: Load) -> Plan:
        raise NotImplementedError

    def key(self, schema: Schema) -> list[Field]:
        key = [require_column(schema, name, "primary key column") for name in self.table.primary_key]
        for name, field in zip(self.table.primary_key, key, strict=True):
            if types.has_map(field.type):
                raise SdlError(f'the primary key column "{name}" holds a map', name.span)
        return key

    def check(self, context: Context, load: Load) -> Schema:
        schema = self.columns(
            context, None if load.rebuild else self.table.stored_schema(context), load.frame.schema
        )
        self.key(schema)
        if load.rebuild:
            return self.table.schema_after(context, schema, load.request)
        return self.table.check_change(context, schema)

    def stage(self, context: Context, write: FrameWrite, load: Load) -> Frame:
        write = cast(TableWrite, write)
        withheld = load.withheld and write.as_stored(load.withheld, are_valid=False)
        load = load._replace(frame=write.as_stored(load.frame), withheld=withheld)
        rows, stored, plan = self._planned(
            context, write if write.stored_schema and not load.rebuild else None, load
        )
        if load.rebuild:
            write.stage(_all_added(stored, plan), load.request)
        else:
            removed = rows.only(plan.removed, stored.locator.names) if plan.removed and stored.write else None
            change = Change(
                stored.schema, removed, plan.added, load.frame.schema, plan.bound, plan.tombstones
            )
            write.stage_change(change)
        write.metrics.update(plan.counts.metrics)
        return plan.rows

    def simulate(self, context: Context, load: Load) -> Frame:
        return _all_added(*self._planned(context, None, load)[1:])

    def _planned(
        self, context: Context, write: TableWrite | None, load: Load
    ) -> tuple[KeyedRows, Stored, Plan]:
        engine = context.engine
        schema = self.columns(context, write.stored_schema if write else None, load.frame.schema)
        rows = KeyedRows(engine, self.key(schema), context.hidden_in(self.table.id))
        stored = Stored(engine, schema, write)
        plan = self.plan(context, rows, stored, load)
        return rows, stored, plan._replace(added=[conform(engine, frame, schema) for frame in plan.added])


def _all_added(stored: Stored, plan: Plan) -> Frame:
    return union_by_name(stored.engine, plan.added or [stored.engine.empty(stored.schema)])


def without_vanished(evolved: Schema, wanted: Schema, columns: bool, fields: bool) -> Schema:
    """Drops the columns, or the struct fields within them, that `wanted` lacks."""
    kept = []
    for field in evolved:
        if found := wanted.find(field.name):
            kept.append(Field(field.name, _pruned(field.type, found.type)) if fields else field)
        elif not columns:
            kept.append(field)
    return Schema(tuple(kept))


def _pruned(evolved: DataType, wanted: DataType) -> DataType:
    match evolved, wanted:
        case StructType(), StructType():
            return without_vanished(evolved, wanted, columns=True, fields=True)
        case ArrayType(), ArrayType():
            return ArrayType(_pruned(evolved.element, wanted.element))
        case MapType(), MapType():
            return MapType(evolved.key, _pruned(evolved.value, wanted.value))
    return evolved

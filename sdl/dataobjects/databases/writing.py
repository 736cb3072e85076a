"""An open write to a database's table. Its rows wait outside the table until the commit applies them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from sdl.config.model import Text
from sdl.context import Context
from sdl.dataobjects import metrics, save_modes
from sdl.dataobjects.base import Metrics, WriteRequest
from sdl.dataobjects.changes import OPEN_ROWS, Bound, Change
from sdl.dataobjects.databases import conditions, layout
from sdl.dataobjects.databases.catalog import Found
from sdl.dataobjects.databases.changes import Batch, Statement, TableChange
from sdl.dataobjects.databases.columns import Column, decoded, encoded, find, schema_of
from sdl.dataobjects.databases.commit import Commit
from sdl.dataobjects.databases.dialects.base import ROW_ID, Database, StoredTable
from sdl.dataobjects.databases.fitting import require_unharmed, respelled
from sdl.dataobjects.databases.layout import Layout
from sdl.dataobjects.databases.ledger import Ledger
from sdl.dataobjects.databases.locking import drop_tables, staging_tables, tombstones_of
from sdl.dataobjects.databases.options import JdbcOptions
from sdl.dataobjects.databases.pairing import near_keys, split, value_counts
from sdl.dataobjects.databases.reading import Source, partitions_of
from sdl.dataobjects.databases.sessions import connected
from sdl.dataobjects.databases.transfer import transfer_for
from sdl.dataobjects.partition_values import canonical
from sdl.dataobjects.tables import rows
from sdl.engines.base import Frame
from sdl.engines.demand import Comparison, Condition, Demand
from sdl.engines.frames import conform, count_rows, union_by_name
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.schemas import by_name, without
from sdl.sql.types import Field, Schema
from sdl.storage import decisions
from sdl.storage.partitions import Partition, Partitions
from sdl.storage.stamps import Stamp

if TYPE_CHECKING:
    from sdl.dataobjects.databases.table import JdbcTableDataObject

_START = "dl_ts_captured"


class DatabaseWrite:
    added = None

    def __init__(self, context: Context, table: JdbcTableDataObject, found: Found) -> None:
        self.metrics: Metrics = {}
        self.table = table
        self.transfer = transfer_for(context, table.connection, table.jdbc_options)
        self.request = WriteRequest("Append")
        self.changes: list[TableChange] = []
        self.closing_sql: Text | None = None
        self.stamping: list[Statement] = []
        self.is_first = not found.exists
        self._context, self._engine, self._found = context, context.engine, found
        self._commit = Commit.of(context, table.connection)
        self._stored: StoredTable | None = None
        self._new = self._engine.empty(Schema(()))
        self._removed: Frame | None = None
        self._replaced: Partitions | None = None
        """Of an Overwrite; empty for all."""
        self._near_keys: Condition = None
        self._pinned: list[tuple[Bound | None, Frame]] = []
        with self._connected() as database:
            self.ledger = Ledger(database, found)
            self._undoes_ddl = database.has_transactional_ddl
            self._has_temporary_tables = database.temporary_schema is not None

    def _connected(self) -> AbstractContextManager[Database]:
        return connected(self._context, self.table.connection)

    def begin(self) -> None:
        table = self.table
        if self.is_first and table.create_sql:
            if self._undoes_ddl:
                self._commit.open_with(table.create_sql, self)
            else:
                with self._commit.apart():
                    self._commit.run_soon(table.create_sql)
        if table.pre_write_sql:
            self._commit.open_with(table.filled(self._context, table.pre_write_sql, ()), self)
        with self._connected() as database:
            found = table.find(database) if table.create_sql or table.pre_write_sql else self._found
            self._stored = table.described(database, found)
        if table.create_sql and self._stored is None:
            raise SdlError(f"createSql has not created the table {found.name}", table.create_sql.span)

    def close(self) -> None:
        """Removes what had to be committed apart."""
        commit = self._commit
        creates = self.is_first and (self.changes or self.table.create_sql)
        may_be_half_made = creates and not (commit.is_published or self._undoes_ddl)
        if commit.is_in_session and self._has_temporary_tables and not may_be_half_made:
            return
        with self._connected() as database:
            database.rollback()
            if (prepared := commit.prepared) and not commit.is_published:
                if decisions.is_committed(prepared.decision):
                    return
                self.ledger.drop(prepared.write_id)
            found = self.table.find(database)
            drop_tables(database, staging_tables(found))
            if may_be_half_made and found.exists:
                if not int(database.rows(f"SELECT count(*) FROM {database.qualified(found.name)}")[0][0]):
                    drop_tables(database, [found.name])

    @property
    def id(self) -> str:
        return self._commit.id

    def follows(self, write_id: str) -> bool:
        with self._connected() as database:
            return database.was_committed(write_id) or self.ledger.has(write_id)

    def stamped_at(self, key: str) -> int | None:
        with self._connected():
            return self.ledger.stamped_at(key)

    def stamp(self, stamp: Stamp) -> bool:
        with self._connected():
            self.stamping = self.ledger.stamping(stamp) if self.changes else []
        return bool(self.stamping)

    @property
    def stored_schema(self) -> Schema | None:
        return schema_of(self._stored.columns) if self._stored else None

    @property
    def _schema(self) -> Schema:
        return schema_of(self.changes[0].layout.columns)

    @cached_property
    def staged_partitions(self) -> Sequence[Partition]:
        names = self.table.virtual_partitions
        return partitions_of(self._engine, self._new, names) if names else ()

    def _source(self, stored: StoredTable, *extra: Column) -> Source:
        return Source(self._context, self.table, stored.name, [*stored.columns, *extra])

    @cached_property
    def _row_id(self) -> str | None:
        assert self._stored
        by_value = self.table.allow_schema_evolution or not self._commit.is_in_session
        with self._connected() as database:
            return database.row_id(self._stored, by_value or not self.transfer.in_session)

    @cached_property
    def _key_copies(self) -> dict[str, Column]:
        """By their name in the locator. In a history, the start is part of a row's key."""
        columns = self._stored.columns if self._stored else ()
        names = [*self.table.primary_key, *[_START] * bool(find(columns, OPEN_ROWS.column))]
        return {f"_dl_key{at}": column for at, name in enumerate(names) if (column := find(columns, name))}

    @property
    def locator(self) -> Schema:
        copies = (Field(name, column.type) for name, column in self._key_copies.items())
        return Schema((*[Field(ROW_ID, types.STRING)] * bool(self._row_id), *copies))

    def as_stored(self, frame: Frame, are_valid: bool = True) -> Frame:
        return self._respelled(frame, frame.schema.names, are_valid)

    def _respelled(self, frame: Frame, names: Sequence[str], are_valid: bool = True) -> Frame:
        wanted = {name.lower() for name in names}
        columns = [c for c in self._stored.columns if c.name.lower() in wanted] if self._stored else []
        return respelled(self.transfer, frame, columns, are_valid)

    def existing(self, bound: Bound | None = None, keys: Frame | None = None) -> Frame:
        if keys and not bound:
            self._near_keys = near_keys(self._engine, keys, list(self._key_copies.values()))
            return self._located(self._near_keys) if self._near_keys else self.existing()
        reaching = (f for b, f in self._pinned if b is None or (bound and b[0] == bound[0] and b <= bound))
        if (frame := next(reaching, None)) is None:
            # A column without a zone is in some local time, which a day covers.
            reach = bound and Comparison(
                bound.column, ">=", (bound.start.replace(tzinfo=None) - timedelta(days=1),)
            )
            self._pinned.append((bound, frame := self._located(reach)))
        return rows.within(self._engine, frame, bound) if bound else frame

    def _located(self, reach: Condition) -> Frame:
        assert self._stored
        selected = (self._row_id or "").replace("{", "{{").replace("}", "}}")
        source = self._source(
            self._stored, *[Column(ROW_ID, types.STRING, selected=selected)] * bool(selected)
        )
        frame = source.pinned(Demand(tuple(column.name for column in source.columns), reach))
        copies = (build.alias(build.column(column.name), name) for name, column in self._key_copies.items())
        return self._engine.query(build.select([build.star(), *copies], "rows"), {"rows": frame})

    @cached_property
    def _stored_tombstones(self) -> StoredTable | None:
        name = tombstones_of(self._found.name)
        with self._connected() as database:
            return database.describe(name) if name.name in self._found.neighbours else None

    def tombstones(self, schema: Schema) -> Frame:
        stored = self._stored_tombstones
        if (
            self.is_first
            or stored is None
            or by_name(schema_of(stored.columns)).keys() != by_name(schema).keys()
        ):
            return self._engine.empty(schema)
        frame = self._source(stored).pinned(Demand(tuple(column.name for column in stored.columns)))
        return conform(self._engine, frame, schema)

    def _batch(self, frame: Frame, columns: Sequence[Column]) -> tuple[Batch, Frame]:
        """With the rows as they are kept."""
        engine = self._engine
        kept = self.transfer.keep(encoded(engine, conform(engine, frame, schema_of(columns)), columns))
        frame = decoded(engine, kept.frame, columns)
        require_unharmed(engine, frame, columns)
        return Batch(columns, kept), frame

    def stage(self, frame: Frame, request: WriteRequest) -> None:
        with self._connected() as database:
            planned = layout.after_write(
                database, self.table, self._found.name, self._stored, frame.schema, request
            )
        schema = schema_of(planned.columns)
        self.request = request._replace(partitions=tuple(canonical(p, schema) for p in request.partitions))
        columns = [c for c in planned.columns if frame.schema.find(c.name) and not c.is_computed]
        batch, self._new = self._batch(self._respelled(frame, self.table.virtual_partitions), columns)
        change = TableChange(self._found.name, planned, inserts=batch if batch.rows.total else None)
        if self._stored and not planned.is_new:
            clears = self._overwritten(self._stored)
            with self._connected() as database:
                cascades = () if clears is None else database.cascades(self._stored.name)
            change = change._replace(clears=clears, cascades=cascades, is_plain=self._stored.is_plain)
        self._staged(change, batch.rows.total, 0)

    def _overwritten(self, stored: StoredTable) -> str | None:
        request, written = self.request, tuple(self.staged_partitions)
        if not request.save_mode.startswith("Overwrite"):
            return None
        replaces = save_modes.replaces(request, self.table.virtual_partitions, written)
        self.table.spare_writes_of_run(self._context, request, replaces)
        if not self.table.virtual_partitions or not (request.partitions or request.save_mode == "Overwrite"):
            self._replaced = ()
            return ""
        if others := tuple(partition for partition in written if not replaces(partition)):
            save_modes.check_within_given(request, others, self._source(stored).within(others).partitions())
        self._replaced = request.partitions or written or None
        if self._replaced is None:
            return None
        with self._connected() as database:
            return conditions.in_partitions(database, stored.columns, self._replaced)

    def stage_change(self, change: Change) -> None:
        engine, stored = self._engine, self._stored
        self._new, inserted = engine.materialize(
            union_by_name(engine, change.added or [engine.empty(change.schema)])
        )
        required = (
            [c for c in stored.columns if not c.is_nullable and change.schema.find(c.name)] if stored else []
        )
        counts = value_counts(engine, self._new, [c for c in required if not change.delivered.find(c.name)])
        given = without(change.schema, (column.name for column, count in counts.items() if count < inserted))
        with self._connected() as database:
            planned = layout.holding(database, self.table, self._found.name, stored, change.schema, given)
        schema = schema_of(planned.columns)
        result = TableChange(self._found.name, planned, is_plain=not stored or stored.is_plain)
        inserts, deleted = self._new, count_rows(engine, change.removed) if change.removed else 0
        if change.removed and deleted:
            self._removed = change.removed
            copies = [(name, field) for name, c in self._key_copies.items() if (field := schema.find(c.name))]
            # Unless a history is kept, a row's key is the primary key alone.
            copies = copies if change.bound else copies[: len(self.table.primary_key)]
            deletes, updates, inserts = split(engine, change.removed, self._new, copies)
        # The database fills in what has a default and is not delivered, such as a serial number.
        defaults = [c for c in planned.columns if c.has_default and not change.delivered.find(c.name)]
        counts = value_counts(engine, inserts, [c for c in defaults if not c.name.lower().startswith("dl_")])
        columns = [c for c in planned.columns if not c.is_computed and counts.get(c) != 0]
        if self._removed:
            result = self._with_replacements(result, columns, deletes, updates)
        self._staged(result._replace(inserts=self._unless_empty(inserts, columns)), inserted, deleted)
        if change.tombstones:
            self._stage_tombstones(change.tombstones)

    def _unless_empty(self, frame: Frame, columns: Sequence[Column]) -> Batch | None:
        batch, _ = self._batch(frame, columns)
        return batch if batch.rows.total else None

    def _with_replacements(
        self, change: TableChange, columns: Sequence[Column], deletes: Frame, updates: Frame
    ) -> TableChange:
        key = [name.lower() for name in self.table.primary_key]
        assigned = [column for column in columns if column.name.lower() not in key] or columns
        with self._connected() as database:
            if self._row_id:
                finders, match = [database.new_column(ROW_ID, types.STRING)], database.same_row(self._row_id)
            else:
                finders = [column._replace(name=name) for name, column in self._key_copies.items()]
                table, quoted = database.qualified(change.name), database.quoted
                pairs = [
                    (f"{table}.{quoted(c.name)}", f"s.{quoted(name)}") for name, c in self._key_copies.items()
                ]
                match = " AND ".join(f"({a} = {b} OR {a} IS NULL AND {b} IS NULL)" for a, b in pairs)
            if near := conditions.where(database, list(self._key_copies.values()), self._near_keys):
                match = f"{near} AND {match}"  # So that an index finds the rows.
        return change._replace(
            deletes=self._unless_empty(deletes, finders),
            updates=self._unless_empty(updates, [*assigned, *finders]),
            match=match,
            assigned=assigned,
        )

    def _stage_tombstones(self, frame: Frame) -> None:
        name, stored = tombstones_of(self._found.name), self._stored_tombstones
        with self._connected() as database:
            planned = layout.created(database, name, frame.schema, JdbcOptions.parse({}))
            drop = [f"DROP TABLE {database.qualified(name)}"] if stored else []
        if stored and schema_of(stored.columns) == schema_of(planned.columns):
            planned = Layout(stored.columns)
        else:
            planned = planned._replace(before=[*drop, *planned.before])
        if (batch := self._unless_empty(frame, planned.columns)) or stored:
            self.changes.append(TableChange(name, planned, clears="", inserts=batch))

    def _staged(self, change: TableChange, inserted: int, deleted: int) -> None:
        self.changes.append(change)
        self._commit.writes.append(self)
        if sql := self.table.post_write_sql:
            self.closing_sql = self.table.filled(self._context, sql, self.request.partitions)
        self.metrics = metrics.of_rows(inserted, deleted)

    def staged_rows(self) -> Frame:
        return conform(self._engine, self._new, self._schema)

    def rows_after(self) -> Frame:
        stored = self._stored
        if stored is None or self._replaced == () or self.changes[0].layout.is_new:
            return self.staged_rows()
        if self._removed:
            kept = rows.by_locator(self._engine, self.existing(), self._removed, "ANTI")
        else:
            source = self._source(stored)
            kept = (source.within(self._replaced, inside=False) if self._replaced else source).frame()
        return union_by_name(self._engine, [conform(self._engine, kept, self._schema), self.staged_rows()])

    def prepare(self, decision: str) -> None:
        self._commit.prepare(decision)

    def publish(self) -> None:
        written = self.staged_partitions
        self._commit.publish()
        self.table.note_write(self._context, self.request, written)

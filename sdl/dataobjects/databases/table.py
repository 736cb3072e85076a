"""A table, a view or a query of a database."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar

from sdl.config.model import Ref, Text
from sdl.connections.jdbc import JdbcTableConnection
from sdl.context import Context
from sdl.dataobjects.base import Reading, SaveMode, Selection, WriteRequest
from sdl.dataobjects.changes import TransactionalTable
from sdl.dataobjects.databases import conditions, layout
from sdl.dataobjects.databases.catalog import Found, find_table
from sdl.dataobjects.databases.columns import Column, decoded, encoded, schema_of
from sdl.dataobjects.databases.commit import Commit
from sdl.dataobjects.databases.dialects.base import Database, StoredTable, TableName
from sdl.dataobjects.databases.layout import Layout
from sdl.dataobjects.databases.ledger import Ledger
from sdl.dataobjects.databases.locking import settled
from sdl.dataobjects.databases.options import JdbcOptions
from sdl.dataobjects.databases.reading import Source
from sdl.dataobjects.databases.sessions import Sessions, connected
from sdl.dataobjects.databases.statements import Statements
from sdl.dataobjects.databases.transfer import transfer_for
from sdl.dataobjects.expected_partitions import (
    PartitionCondition,
    note_written_in_run,
    require_listed,
    written_in_run,
)
from sdl.dataobjects.increments import Increment, IncrementalSource, Partitioned, PartitionListing
from sdl.dataobjects.key_columns import repeated_columns, with_required_columns
from sdl.dataobjects.lookback import Lookback
from sdl.dataobjects.partition_values import canonical
from sdl.dataobjects.schemas import DeclaredSchema
from sdl.dataobjects.tables.base import Table
from sdl.dataobjects.tables.evolution import evolve_if_allowed
from sdl.engines.base import Frame
from sdl.errors import MissingColumn, SdlError, did_you_mean
from sdl.expressions import Expression
from sdl.sql import types
from sdl.sql.schemas import require_column, require_distinct_names
from sdl.sql.types import Schema
from sdl.storage import decisions
from sdl.storage.partitions import Partition, Partitions, describe

if TYPE_CHECKING:
    from sdl.dataobjects.databases.writing import DatabaseWrite

_SAVE_MODES = ("Overwrite", "Append", "Merge", "OverwriteOptimized")


class JdbcTable(Table, frozen=True, kw_only=True):
    """A table's name and keys."""

    db: Text | None = None
    """Its SQL schema; otherwise the connection's `db`."""
    query: Text | None = None
    """SQL of the database, whose rows are read in place of the table's. The object cannot be written."""


class JdbcTableDataObject(TransactionalTable, IncrementalSource, Partitioned, frozen=True, kw_only=True):
    """A table, a view or a query of a database."""

    is_live: ClassVar[bool] = True

    connection_id: Ref[JdbcTableConnection]
    """The database."""
    table: JdbcTable
    """The table's name and keys."""
    save_mode: SaveMode = "Overwrite"
    """What a write does to the stored rows: Overwrite, Append, Merge or OverwriteOptimized."""
    schema_min: DeclaredSchema | None = None
    """Columns that must be present, with these types, on read and write."""
    allow_schema_evolution: bool = False
    """Lets a write add columns, leave some out and widen types. Otherwise it must have the table's."""
    virtual_partitions: tuple[Text, ...] = ()
    """Plain columns that are treated as partitions."""
    expected_partitions_condition: PartitionCondition | None = None
    """Over the map `elements`: whether that partition must exist when it is asked for."""
    incremental_output_expr: Expression | None = None
    """For DataObjectStateIncrementalMode: a column, or Spark SQL over the columns, whose values grow."""
    incremental_lookback: Lookback | None = None
    """How far below the highest value late rows are looked for: a duration such as `2h`, or a number."""
    create_sql: Text | None = None
    """Creates the table when a write finds none. Otherwise it gets the columns of the rows, and no key."""
    pre_read_sql: Statements | None = None
    """Run and committed before an action reads. Here and in the next three, `%{expression}` is filled in."""
    post_read_sql: Statements | None = None
    """Run once that action has published its outputs."""
    pre_write_sql: Statements | None = None
    """Run before an action computes its rows, and committed with them."""
    post_write_sql: Statements | None = None
    """Run after the rows are written, and committed with them."""
    jdbc_options: Mapping[str, Text] = {}
    """Spark's `createTableColumnTypes`, `createTableOptions` and `customSchema`, and on Spark its options for
    several connections."""

    @property
    def connection(self) -> JdbcTableConnection:
        return self.connection_id.target

    @cached_property
    def options(self) -> JdbcOptions:
        return JdbcOptions.parse(self.jdbc_options)

    @property
    def db(self) -> Text | None:
        return self.table.db or self.connection.db

    @property
    def subject(self) -> str:
        return (
            f"the query of {self.id}"
            if self.table.query
            else ".".join(filter(None, (self.db, self.table.name)))
        )

    @property
    def place(self) -> str:
        return f"{self.connection.address}/{'.'.join(filter(None, (self.db, self.table.name)))}"

    @property
    def home(self) -> str:
        return f"{self.connection.url} {self.db} {self.table.name}".lower()

    @property
    def partition_columns(self) -> Sequence[str]:
        return self.virtual_partitions

    @property
    def primary_key(self) -> Sequence[Text]:
        return self.table.primary_key

    @property
    def default_save_mode(self) -> SaveMode:
        return self.save_mode

    @property
    def commit_domain(self) -> Hashable:
        return self.connection.login

    def problems(self) -> Iterator[SdlError]:
        yield from repeated_columns(self.virtual_partitions, self.primary_key)
        if self.save_mode not in _SAVE_MODES:
            yield self._unknown_save_mode(self.save_mode)
        if self.max_age:
            hint = "check the newest time in one of its columns with a SQLExpectation"
            yield SdlError("a database does not tell when a table was changed", self.span_of("max_age"), hint)
        try:
            JdbcOptions.parse(self.jdbc_options)
        except SdlError as error:
            yield error

    def _unknown_save_mode(self, mode: str) -> SdlError:
        hint = f"use one of {', '.join(_SAVE_MODES)}"
        return SdlError(f"a database's table does not take saveMode {mode}", self.span_of("save_mode"), hint)

    def write_problem(self) -> str | None:
        return "it has a table.query, which can only be read" if self.table.query else None

    def incremental_problem(self) -> str | None:
        return None if self.incremental_output_expr else "it has no incrementalOutputExpr"

    def assumed_schema(self) -> Schema | None:
        return self.schema_min.columns if self.schema_min else None

    def find(self, database: Database) -> Found:
        if (catalog := self.table.catalog_name) and catalog.lower() != database.address.database.lower():
            message = f'the catalog "{catalog}" is not the database of {self.connection.label}'
            raise SdlError(message, self.table.span_of("catalog_name"), "give it a connection of its own")
        return find_table(database, self.db, self.table.name)

    def described(self, database: Database, found: Found) -> StoredTable | None:
        if not found.exists:
            return None
        stored = database.describe(found.name)
        return stored._replace(columns=self._customised(stored.columns))

    def _customised(self, columns: Sequence[Column]) -> Sequence[Column]:
        require_distinct_names(schema_of(columns))
        for name, data_type in self.options.custom_schema.items():
            if (field := require_column(schema_of(columns), name, "customSchema column")).type != data_type:
                if types.is_nested(data_type) and not isinstance(field.type, types.ArrayType):
                    raise SdlError(
                        f'cannot read "{name}" as {data_type}', name.span, "parse its text with from_json"
                    )
                columns = [
                    column.read_as(data_type) if column.name == field.name else column for column in columns
                ]
        return columns

    def _look_up(self, context: Context) -> tuple[Found, StoredTable | None]:
        """Nothing changes before exec, so until then the database is asked once."""
        if context.phase != "Exec" and (known := context.memo.get((StoredTable, self.id))):
            return known  # type: ignore[no-any-return]
        with connected(context, self.connection) as database:
            found = self.find(database)
            prepared = Ledger(database, found).prepared()
        if prepared and decisions.is_committed(prepared.decision):
            Sessions.of(context).end_snapshots()
            with context.apart() as own, settled(own, self) as found:
                pass
        with connected(context, self.connection) as database:
            context.memo[StoredTable, self.id] = found, (stored := self.described(database, found))
        return found, stored

    def _source(self, context: Context) -> Source | None:
        if query := self.table.query:
            origin: TableName | str = f"(\n{query.rstrip().rstrip(';')}\n)"
            with connected(context, self.connection, at=query.span) as database:
                columns = self._customised(database.describe_query(f"{origin} t"))
        elif stored := self._look_up(context)[1]:
            origin, columns = stored.name, stored.columns
        else:
            return None
        if self.schema_min:
            self.schema_min.require_in(schema_of(columns), "schemaMin", exactly=False)
        self._check_partition_columns(context, columns)
        return Source(context, self, origin, columns)

    def _check_partition_columns(self, context: Context, columns: Sequence[Column]) -> None:
        for name in self.virtual_partitions:
            field = require_column(schema_of(columns), name, "partition column")
            is_local_time = field.type == types.TIMESTAMP and context.engine.settings.time_zone != "UTC"
            if is_local_time or not any(
                c.name == field.name and conditions.can_partition_by(c) for c in columns
            ):
                message = f'cannot partition by "{name}", which is a {field.type}'
                raise SdlError(message, name.span, "partition by a whole number, a date or a string")

    def prepare_read(self, context: Context) -> None:
        source = self._source(context)
        if source is None:
            if self.create_sql:
                return
            found, _ = self._look_up(context)
            hint = did_you_mean(found.name.name, found.neighbours) or "also select the action that writes it"
            message = f"the database {self.connection.address} has no table {found.name}"
            raise SdlError(message, self.table.name.span, hint)
        for name in self.primary_key:
            require_column(schema_of(source.columns), name, "primary key column")
        if self.incremental_output_expr:
            from sdl.dataobjects.databases.increments import with_cursor

            with_cursor(context.engine, context.engine.empty(schema_of(source.columns)), self)
        source.check_access()

    def prepare_write(self, context: Context) -> None:
        found, stored = self._look_up(context)
        with connected(context, self.connection) as database:
            if problem := database.write_problem(found.name, found.exists):
                raise SdlError(problem, self.table.name.span)
        for name in self.primary_key if stored else ():
            require_column(schema_of(stored.columns if stored else ()), name, "primary key column")

    def prepare_engine(self, context: Context) -> None:
        transfer = transfer_for(context, self.connection, self.jdbc_options)
        if (key := (type(transfer), self.connection.id)) not in context.memo:
            transfer.check()
            context.memo[key] = True

    @property
    def runs_sql_first(self) -> bool:
        return bool(self.pre_read_sql or self.pre_write_sql)

    def begin_read(self, context: Context, partitions: Partitions) -> None:
        Sessions.of(context).join(context, self.connection)
        if self.pre_read_sql:
            Commit.of(context, self.connection).run_soon(self.filled(context, self.pre_read_sql, partitions))

    def end_read(self, context: Context, partitions: Partitions) -> None:
        if self.post_read_sql:
            sql, commit = (
                self.filled(context, self.post_read_sql, partitions),
                Commit.of(context, self.connection),
            )
            context.transaction.after_commit(self.blamed()(partial(commit.run_soon, sql)))

    def filled(self, context: Context, sql: Statements, partitions: Partitions) -> Text:
        with connected(context, self.connection) as database:
            has_standard_quotes = database.has_standard_quotes
        return sql.filled(context, partitions, has_standard_quotes)

    def read(self, context: Context, selection: Selection) -> Reading | None:
        source = self._source(context)
        if source is None:
            return None
        if wanted := tuple(
            canonical(partition, schema_of(source.columns)) for partition in selection.partitions
        ):
            source = source.within(wanted)
            existing = [*source.partitions(), *written_in_run(context, self.id)]
            columns, condition = self.virtual_partitions, self.expected_partitions_condition
            require_listed(context, self.subject, columns, wanted, existing, condition)
        return Reading(source.frame(selection.for_several_queries))

    def read_since(self, context: Context, state: str | None, partitions: Partitions) -> Increment:
        from sdl.dataobjects.databases.increments import increment

        source = self._source(context)
        return (
            increment(context.engine, source.frame(), self, state) if source else Increment(None, state or "")
        )

    def list_partitions(self, context: Context) -> PartitionListing:
        source = self._source(context) if self.virtual_partitions else None
        if source is None:
            return PartitionListing((), (), Schema(()))
        return PartitionListing(source.partitions(), (), schema_of(source.columns))

    def note_written(self, context: Context, partitions: Partitions) -> None:
        note_written_in_run(context, self.id, self.partition_columns, partitions)

    def _writers(self, context: Context) -> list[tuple[str, Partition]]:
        writers: list[tuple[str, Partition]] = context.memo.setdefault(
            ("writers", self.id, context.run.run_id), []
        )
        return writers

    def note_write(self, context: Context, request: WriteRequest, written: Sequence[Partition]) -> None:
        self.note_written(context, request.partitions)
        self._writers(context).extend((request.action_id, partition) for partition in written)

    def spare_writes_of_run(
        self, context: Context, request: WriteRequest, replaces: Callable[[Partition], bool]
    ) -> None:
        for writer, partition in self._writers(context):
            if writer != request.action_id and replaces(partition):
                message = f"it would replace {describe(partition)}, which {writer} has written in this run"
                raise SdlError(message, hint="unite the rows in one action, or give each its own partitions")

    def accept(self, context: Context, frame: Frame) -> Frame:
        if reserved := next((name for name in frame.schema.names if name.lower().startswith("_dl_")), None):
            raise MissingColumn(f'the column name "{reserved}" is reserved', hint="rename the column")
        return with_required_columns(
            context, frame, self.schema_min, self.primary_key, self.virtual_partitions
        )

    def stored_schema(self, context: Context) -> Schema | None:
        stored = self._look_up(context)[1]
        return schema_of(stored.columns) if stored else None

    def evolved(self, stored: Schema | None, wanted: Schema) -> Schema:
        if stored is None:
            return wanted
        allowed, span = self.allow_schema_evolution, self.span_of("allow_schema_evolution")
        return evolve_if_allowed(stored, layout.fitted(stored, wanted), allowed, span)

    def schema_after(self, context: Context, schema: Schema, request: WriteRequest) -> Schema:
        if request.save_mode not in _SAVE_MODES:
            raise self._unknown_save_mode(request.save_mode)
        found, stored = self._look_up(context)
        with connected(context, self.connection) as database:
            return self._checked(
                context, layout.after_write(database, self, found.name, stored, schema, request)
            )

    def check_change(self, context: Context, schema: Schema) -> Schema:
        found, stored = self._look_up(context)
        with connected(context, self.connection) as database:
            return self._checked(context, layout.holding(database, self, found.name, stored, schema, schema))

    def _checked(self, context: Context, planned: Layout) -> Schema:
        """Raises for nested values that JSON cannot hold."""
        engine, columns = context.engine, planned.columns
        self._check_partition_columns(context, columns)
        return decoded(engine, encoded(engine, engine.empty(schema_of(columns)), columns), columns).schema

    @contextmanager
    def open_write(self, context: Context) -> Iterator[DatabaseWrite]:
        from sdl.dataobjects.databases.writing import DatabaseWrite

        with settled(context, self) as found:
            write = DatabaseWrite(context, self, found)
            try:
                write.begin()
                yield write
            finally:
                write.close()

"""The rows of a table or query as a frame, which fetches what each query needs of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sdl.context import Context
from sdl.dataobjects.databases import conditions
from sdl.dataobjects.databases.columns import Column, carried_schema, decoded, find, schema_of
from sdl.dataobjects.databases.dialects.base import Database, TableName
from sdl.dataobjects.databases.sessions import Sessions, connected
from sdl.dataobjects.databases.transfer import Transfer, session_transfer, transfer_for
from sdl.dataobjects.partition_values import canonical
from sdl.engines.base import Engine, Frame
from sdl.engines.demand import Demand
from sdl.sql import types
from sdl.storage.partitions import Partitions, restrict

if TYPE_CHECKING:
    from sdl.dataobjects.databases.table import JdbcTableDataObject


class Source:
    def __init__(
        self,
        context: Context,
        table: JdbcTableDataObject,
        origin: TableName | str,
        columns: Sequence[Column],
        where: str | None = None,
    ) -> None:
        """`origin` is a table, or a query in parentheses."""
        self._context, self._table = context, table
        self._origin, self._where = origin, where
        self.columns = columns
        self._fetched: list[tuple[Demand, Frame]] = []

    def within(self, partitions: Partitions, inside: bool = True) -> Source:
        with connected(self._context, self._table.connection) as database:
            listed = conditions.in_partitions(database, self.columns, partitions)
        where = listed if inside else f"CASE WHEN {listed} THEN 1 ELSE 0 END = 0"
        return Source(self._context, self._table, self._origin, self.columns, where)

    def _from(self, database: Database) -> str:
        return f"{self._origin if isinstance(self._origin, str) else database.qualified(self._origin)} t"

    def check_access(self) -> None:
        with connected(self._context, self._table.connection) as database:
            database.rows(f"SELECT 1 FROM {self._from(database)} WHERE 1 = 0")

    def frame(self, for_several_queries: bool = False) -> Frame:
        engine = self._context.engine
        if self._context.phase == "Init":
            return engine.empty(schema_of(self.columns))
        fetch = self._fetch_all if for_several_queries and not self._sees_one_snapshot() else self._fetch
        return decoded(engine, engine.on_demand(carried_schema(self.columns), fetch), self.columns)

    @property
    def _transfer(self) -> Transfer:
        return transfer_for(self._context, self._table.connection, self._table.jdbc_options)

    def _sees_one_snapshot(self) -> bool:
        with connected(self._context, self._table.connection) as database:
            return self._transfer.sees_one_snapshot(database)

    def _fetch_all(self, _: Demand) -> Frame:
        """So that no later query needs another fetch, which might find the rows changed."""
        return self._fetch(Demand(tuple(column.name for column in self.columns)))

    def pinned(self, demand: Demand) -> Frame:
        """Fetched now, once for all queries."""
        engine = self._context.engine
        return decoded(engine, engine.materialize(self._fetch(demand))[0], self.columns)

    def _fetch(self, demand: Demand) -> Frame:
        for earlier, frame in self._fetched:
            if earlier.covers(demand):
                return frame
        if self._table.has_checks:  # Their query comes first, and must see the rows that the next one gets.
            demand = demand._replace(columns=tuple(column.name for column in self.columns))
        columns = [column for column in self.columns if column.name in demand.columns]
        columns = columns or [Column("_dl_one", types.INT, selected="1")]
        with self._table.blamed():
            with connected(self._context, self._table.connection) as database:
                pushed = conditions.where(database, self.columns, demand.condition)
                select = self._select(database, columns, pushed)
                select = select if demand.limit is None else database.limited(select, demand.limit)
            is_whole = not (pushed or self._where) and demand.limit is None
            whole = self._origin if is_whole and isinstance(self._origin, TableName) else None
            frame = self._transfer.read(select, columns, self._table.subject, whole)
        self._fetched.append((demand, frame))
        Sessions.of(self._context).at_end.callback(self._fetched.clear)
        return frame

    def _select(self, database: Database, columns: Sequence[Column], where: str | None = None) -> str:
        names = [database.quoted(column.name) for column in columns]
        values = (column.selected.format(name) for column, name in zip(columns, names, strict=True))
        listed = ", ".join(
            v if v == name else f"{v} AS {name}" for v, name in zip(values, names, strict=True)
        )
        filters = " AND ".join(filter(None, (self._where, where)))
        return f"SELECT {listed} FROM {self._from(database)}" + (f" WHERE {filters}" if filters else "")

    def partitions(self) -> Partitions:
        columns = [column for name in self._table.virtual_partitions if (column := find(self.columns, name))]
        with connected(self._context, self._table.connection) as database:
            names = [database.quoted(column.name) for column in columns]
            select = self._select(database, columns)
        exact = ((column.compared or "{}").format(name) for column, name in zip(columns, names, strict=True))
        select += f" GROUP BY {', '.join(dict.fromkeys([*names, *exact]))}"
        listed = session_transfer(self._context, self._table.connection).read(
            select, columns, self._table.subject
        )
        return partitions_of(self._context.engine, listed, self._table.virtual_partitions)


def partitions_of(engine: Engine, frame: Frame, names: Sequence[str]) -> Partitions:
    from sdl.sql import build

    texts = [build.alias(build.cast(build.column(name), types.STRING), name) for name in names]
    found = engine.rows(engine.query(build.select(texts, "rows").distinct(), {"rows": frame}))
    return restrict((canonical(dict(zip(names, row, strict=True)), frame.schema) for row in found), names)

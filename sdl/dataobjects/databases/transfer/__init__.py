"""How rows get between a database and the engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sdl.config.model import Text
from sdl.connections.jdbc import JdbcTableConnection
from sdl.context import Context
from sdl.dataobjects.databases.columns import Column, carried_schema
from sdl.dataobjects.databases.dialects.base import Database, TableName
from sdl.dataobjects.databases.sessions import connected
from sdl.engines.base import Frame
from sdl.logs import log

_BATCH_ROWS = 10_000


class Rows(NamedTuple):
    """Computed once, and kept for loading and for checks."""

    frame: Frame
    total: int
    file: str | None = None


class Transfer:
    """Over the action's own session, in batches. Frames have the `carried_schema` of their columns."""

    in_session = True
    """Whether rows travel over the action's own session. If not, they are loaded only into staging tables
    that are committed."""

    def __init__(
        self, context: Context, config: JdbcTableConnection, options: Mapping[str, Text] = {}
    ) -> None:
        self.context = context
        self.config = config
        self.tuning = {key.lower(): value for key, value in options.items()}
        """The table's `jdbcOptions`."""

    def check(self) -> None:
        """In prepare: raises if rows cannot travel this way."""

    def sees_one_snapshot(self, database: Database) -> bool:
        """Whether all reads of an action see the same rows."""
        return bool(database.snapshot_start)

    def on_parts(self, frame: Frame, task: Callable[[Transfer, Frame], Frame]) -> Frame:
        """Runs the task on each part of the rows, with a transfer of a session where that part is."""
        return task(self, frame)

    def read(
        self, select: str, columns: Sequence[Column], subject: str, whole: TableName | None = None
    ) -> Frame:
        """`subject` names the table in errors. With `whole`, the query ends in that table, named `t`."""
        from sdl.dataobjects.databases.transfer.batches import fetched

        with (
            connected(self.context, self.config, for_rows=True) as database,
            database.streaming(select) as cursor,
        ):
            batches = fetched(self.context, cursor, columns, subject)
            return self.context.engine.from_batches(batches, carried_schema(columns))

    def keep(self, frame: Frame) -> Rows:
        return Rows(*self.context.engine.materialize(frame))

    def load(self, rows: Rows, table: TableName, columns: Sequence[Column]) -> None:
        from sdl.dataobjects.databases.transfer.batches import without_zone

        with connected(self.context, self.config) as database:
            for batch in self.context.engine.batches(rows.frame, _BATCH_ROWS):
                self.context.stop_if_cancelled()
                values = map(database.parameters, columns, map(without_zone, batch.columns))
                database.insert(database.qualified(table), columns, list(zip(*values, strict=True)))


def transfer_for(context: Context, config: JdbcTableConnection, options: Mapping[str, Text]) -> Transfer:
    if context.engine.name != "spark":
        return session_transfer(context, config)
    if not config.address.is_on_network:
        note_detour(context, config, "only its machine can reach that file or socket")
        return session_transfer(context, config)
    from sdl.dataobjects.databases.transfer.executors import ExecutorTransfer

    if config.address.dialect == "postgres":
        from sdl.dataobjects.databases.transfer.postgres_jdbc import JdbcTransfer

        if (transfer := JdbcTransfer(context, config, options)).has_driver():
            return transfer
    return ExecutorTransfer(context, config, options)


def note_detour(context: Context, config: JdbcTableConnection, reason: str) -> None:
    if context.memo.setdefault((note_detour, config.id, reason), mine := object()) is mine:
        log.info("Rows of %s pass through Spark's driver, as %s", config.label, reason)


def session_transfer(context: Context, config: JdbcTableConnection) -> Transfer:
    if config.address.dialect == "postgres":
        from sdl.dataobjects.databases.transfer.postgres_copy import CopyTransfer

        return CopyTransfer(context, config)
    return Transfer(context, config)

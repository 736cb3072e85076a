"""How rows get between a database and the engine."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sdl.connections.jdbc import JdbcTableConnection
from sdl.context import Context
from sdl.dataobjects.databases.columns import Column, carried_schema
from sdl.dataobjects.databases.dialects.base import TableName
from sdl.dataobjects.databases.sessions import Sessions, connected
from sdl.engines.base import Frame

_BATCH_ROWS = 10_000


class Rows(NamedTuple):
    """Computed once, and kept for loading and for checks."""

    frame: Frame
    total: int
    file: str | None = None


class Transfer:
    """Through the driver, in batches. Frames have the `carried_schema` of their columns."""

    in_session = True
    """Whether rows travel over the action's own session. If not, they are loaded only into staging tables
    that are committed."""

    def __init__(
        self, context: Context, config: JdbcTableConnection, options: Mapping[str, str] = {}
    ) -> None:
        self.context = context
        self.config = config
        self.tuning = {key.lower(): str(value) for key, value in options.items()}
        """The table's `jdbcOptions`."""

    def check(self) -> None:
        """In prepare: raises if rows cannot travel this way."""

    def read(
        self, select: str, columns: Sequence[Column], subject: str, whole: TableName | None = None
    ) -> Frame:
        """`subject` names the table in errors. With `whole`, the query ends in that table, named `t`."""
        from sdl.dataobjects.databases.batches import fetched

        with (
            connected(self.context, self.config, for_rows=True) as database,
            database.streaming(select) as cursor,
        ):
            batches = fetched(self.context, cursor, columns, subject)
            return self.context.engine.from_batches(batches, carried_schema(columns))

    def keep(self, frame: Frame) -> Rows:
        return Rows(*self.context.engine.materialize(frame))

    def load(self, rows: Rows, table: str, columns: Sequence[Column]) -> None:
        """Adds the rows to the table, whose name is given as SQL."""
        from sdl.dataobjects.databases.batches import without_zone

        with connected(self.context, self.config) as database:
            for batch in self.context.engine.batches(rows.frame, _BATCH_ROWS):
                self.context.stop_if_cancelled()
                values = map(database.parameters, columns, map(without_zone, batch.columns))
                database.insert(table, columns, list(zip(*values, strict=True)))

    def spool_folder(self) -> Path:
        """For rows that are read, which no later action needs."""
        folder = self.context.scratch.new_folder()
        Sessions.of(self.context).at_end.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder


def transfer_for(context: Context, config: JdbcTableConnection, options: Mapping[str, str]) -> Transfer:
    address = config.address
    if address.dialect == "postgres" and context.engine.name == "spark" and address.host[:1] not in ("", "/"):
        from sdl.dataobjects.databases.dialects.postgres_spark import SparkTransfer

        return SparkTransfer(context, config, options)
    return session_transfer(context, config)


def session_transfer(context: Context, config: JdbcTableConnection) -> Transfer:
    if config.address.dialect == "postgres":
        from sdl.dataobjects.databases.dialects.postgres_copy import CopyTransfer

        return CopyTransfer(context, config)
    return Transfer(context, config)

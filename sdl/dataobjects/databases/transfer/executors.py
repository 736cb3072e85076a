"""Rows travel between a database and Spark's executors.

Each task opens a session of its own, and reads or writes as the embedded engine does.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import cast

from sdl.config.model import Text
from sdl.connections.auth import BasicAuthMode
from sdl.connections.jdbc import JdbcTableConnection
from sdl.context import ConfigFacts, Context, RunFacts
from sdl.dataobjects.databases.columns import Column
from sdl.dataobjects.databases.dialects.base import Database, TableName
from sdl.dataobjects.databases.sessions import Sessions, connected
from sdl.dataobjects.databases.transfer import Rows, Transfer, note_detour, session_transfer, splitting
from sdl.engines.base import Engine, Frame
from sdl.engines.spark.engine import SparkEngine
from sdl.engines.spark.executors import part_number
from sdl.errors import SdlError, TransientError
from sdl.logs import log
from sdl.sql import types

Task = Callable[[Transfer, Frame], Frame]


class ExecutorTransfer(Transfer):
    in_session = False

    @property
    def engine(self) -> SparkEngine:
        return cast(SparkEngine, self.context.engine)

    def _on_executors(self, frame: Frame, task: Task) -> Frame:
        return self.engine.spread(frame, partial(_run, _Login(self.config), task)).frames[0]

    def _bound_to_session(self, database: Database) -> Transfer | None:
        if not database.has_private_state:
            return None
        note_detour(self.context, self.config, "only its session sees what the action's SQL has done")
        return session_transfer(self.context, self.config)

    def sees_one_snapshot(self, database: Database) -> bool:
        return database.can_share_snapshot

    def check(self) -> None:
        try:
            self._on_executors(self.engine.numbers(1), _as_it_is)
        except SdlError as error:
            error.message = f"on an executor: {error.message}"
            error.hint = "; ".join(filter(None, (error.hint, "or give the action engine = duckdb")))
            raise

    def on_parts(self, frame: Frame, task: Task) -> Frame:
        with connected(self.context, self.config) as database:
            own = self._bound_to_session(database)
        return task(own, frame) if own else self._on_executors(frame, task)

    def read(
        self, select: str, columns: Sequence[Column], subject: str, whole: TableName | None = None
    ) -> Frame:
        with connected(self.context, self.config, for_rows=True) as database:
            if own := self._bound_to_session(database):
                return own.read(select, columns, subject, whole)
            log.debug("%s, on executors: %s", self.config.label, select)
            joining = database.share_snapshot()
            if "partitioncolumn" in self.tuning and not joining:
                log.info("%s is read by one task, as several could not share a snapshot", subject)
            split = splitting.split(database, self.tuning, select, columns) if joining else None
            return self.fetch(database, select, columns, subject, joining, split)

    def fetch(
        self,
        database: Database,
        select: str,
        columns: Sequence[Column],
        subject: str,
        joining: str | None,
        split: splitting.Split | None,
    ) -> Frame:
        """`joining` is the statement that lets a session see the action's snapshot."""
        selects = [f"SELECT * FROM ({select}) q WHERE {part}" for part in split.parts] if split else [select]
        task = partial(_fetch, selects, columns, subject, joining)
        return self._on_executors(self.engine.numbers(len(selects)), task)

    def load(self, rows: Rows, table: TableName, columns: Sequence[Column]) -> None:
        frame = rows.frame
        if most := splitting.most_connections(self.tuning):
            frame = self.engine.in_parts(frame, most)
        with connected(self.context, self.config) as database:
            database.commit()  # Nothing is pending, and what follows must be seen by the executors.
            self.send(database, frame, table, columns)
            [(count,)] = database.rows(f"SELECT count(*) FROM {database.qualified(table)}")
        if int(count) != rows.total:
            raise TransientError(f"Spark has staged {int(count):,} rows in the database, not {rows.total:,}")

    def send(self, database: Database, frame: Frame, table: TableName, columns: Sequence[Column]) -> None:
        """Once this returns, no task can add a row, not even one that Spark has given up."""
        claims = table.beside(f"{table.name}_parts")
        # A task of an earlier try finds tables of the same names, but not its column.
        key = Column(f"part_{os.urandom(8).hex()}", types.INT, "INTEGER NOT NULL PRIMARY KEY")
        for statement in database.creating(claims, [key]):
            database.execute(statement)
        self._on_executors(frame, partial(_send, table, columns, claims, key.name))
        database.execute(f"DROP TABLE {database.qualified(claims)}")


class _Login:
    """What a task needs of a connection: no more of the config, and no `repr` that shows the password."""

    def __init__(self, config: JdbcTableConnection) -> None:
        address, opening = config.address, config.connection_init_sql
        self._id, self._url, self._opening = str(config.id), str(config.url), opening and str(opening)
        self._credentials = config.auth_mode and (str(address.user), str(address.password))

    def config(self) -> JdbcTableConnection:
        given = self._credentials
        return JdbcTableConnection(
            id=self._id,
            url=Text(self._url),
            auth_mode=BasicAuthMode(user=Text(given[0]), password=Text(given[1])) if given else None,
            connection_init_sql=Text(self._opening) if self._opening else None,
        )


@contextmanager
def _own_session(engine: Engine, config: JdbcTableConnection) -> Iterator[Transfer]:
    """The rows that it has read stay until the task ends."""
    run = RunFacts(feed="", application="", started=datetime.now(UTC))
    context = Context(
        engine=engine, scratch=engine.embedded.scratch, run=run, phase="Exec", config=ConfigFacts()
    )
    Sessions.of(context).join(context, config)
    with connected(context, config) as database, closing(database):
        yield session_transfer(context, config)


def _run(login: _Login, task: Task, engine: Engine, part: Frame) -> tuple[Frame, None]:
    with _own_session(engine, login.config()) as transfer:
        return task(transfer, part), None


def _as_it_is(_: Transfer, part: Frame) -> Frame:
    return part


def _fetch(
    selects: Sequence[str],
    columns: Sequence[Column],
    subject: str,
    joining: str | None,
    transfer: Transfer,
    _: Frame,
) -> Frame:
    if joining:
        with connected(transfer.context, transfer.config, for_rows=True) as database:
            database.execute(joining)
    return transfer.read(selects[part_number()], columns, subject)


def _send(
    table: TableName, columns: Sequence[Column], claims: TableName, key: str, transfer: Transfer, part: Frame
) -> Frame:
    """A part's rows commit together with its number, so only one attempt of the task can add them."""
    rows, number = transfer.keep(part), part_number()
    with connected(transfer.context, transfer.config) as database:
        database.begin_writing()
        try:
            database.execute(f"INSERT INTO {database.qualified(claims)} ({key}) VALUES ({number})")
        except database.errors:
            database.rollback()
            if not database.rows(f"SELECT 1 FROM {database.qualified(claims)} WHERE {key} = {number}"):
                raise
        else:
            transfer.load(rows, table, columns)
            database.commit()
    return transfer.context.engine.empty(part.schema)

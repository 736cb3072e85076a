"""Who uses which connection.

An action's transaction has one session for each login, from its first read or write to its end. So its
reads see one snapshot, its writes commit as one, and closing the session undoes whatever is left. Anything
else borrows an idle connection for a moment.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from importlib import import_module

from sdl.config.extras import needing_extra
from sdl.config.model import Text
from sdl.connections.jdbc import JdbcTableConnection
from sdl.context import Context
from sdl.dataobjects.databases.dialects.base import Database
from sdl.errors import SdlError
from sdl.source import Span

_DIALECTS = {
    "generic": ("Generic", None),
    "mariadb": ("MariaDb", "mysql"),
    "postgres": ("Postgres", "postgres"),
    "sqlite": ("Sqlite", None),
}
"""By module: the class, and the extra with its driver."""


@contextmanager
def _guarded(context: Context, database: Database, at: Span | None = None) -> Iterator[Database]:
    database.cancelled = context.cancelled
    try:
        with context.cancelled.breaking(database.interrupt):
            context.stop_if_cancelled()
            yield database
    except database.errors as error:
        context.stop_if_cancelled()
        raise _failure(database, error, at) from error


def _failure(database: Database, error: Exception, at: Span | None) -> SdlError:
    failure = database.explained(error)
    failure.span = failure.span or at
    return failure


def run_script(database: Database, sql: Text) -> None:
    """A failure points at the place where the statements were typed."""
    try:
        database.script(sql)
    except database.errors as error:
        raise _failure(database, error, sql.span) from error
    if not database.is_in_transaction():
        database.state = "idle"


def connect(context: Context, config: JdbcTableConnection, creates: bool = False) -> Database:
    name, extra = _DIALECTS[config.address.dialect]
    with needing_extra(extra, config.url.span) if extra else nullcontext():
        module = import_module(f"{__package__}.dialects.{config.address.dialect}")
    database: Database = getattr(module, name)(config, context.cancelled, creates)
    with ExitStack() as on_failure:
        on_failure.callback(database.close)
        if config.connection_init_sql:
            with _guarded(context, database):
                run_script(database, config.connection_init_sql)
        on_failure.pop_all()
    return database


class _Idle(list[Database]):
    def take(self) -> Database | None:
        with suppress(IndexError):
            while not (database := self.pop()).is_usable():
                database.close()
            return database
        return None

    def close(self) -> None:
        for database in self:
            database.close()


def _idle(context: Context, config: JdbcTableConnection) -> _Idle:
    return context.resources.shared((_Idle, config.login), lambda: closing(_Idle()))


class Sessions:
    """Those of one transaction, whose actions may run in several threads."""

    def __init__(self) -> None:
        self._open: dict[object, tuple[Database, threading.RLock]] = {}
        self._joining = threading.Lock()
        self.at_end = ExitStack()

    @staticmethod
    def of(context: Context) -> Sessions:
        return context.transaction.shared(Sessions, lambda: closing(Sessions()))

    def join(self, context: Context, config: JdbcTableConnection, creates: bool = False) -> None:
        with self._joining:
            if config.login not in self._open:
                database = _idle(context, config).take() or connect(context, config, creates)
                self._open[config.login] = database, threading.RLock()
                self.at_end.callback(database.close)

    def has(self, config: JdbcTableConnection) -> bool:
        return config.login in self._open

    @contextmanager
    def using(self, context: Context, config: JdbcTableConnection, at: Span | None) -> Iterator[Database]:
        database, lock = self._open[config.login]
        with lock, _guarded(context, database, at):
            yield database

    def end_snapshots(self) -> None:
        """Their locks would hold up the transaction's own writes."""
        for database, lock in list(self._open.values()):
            with lock, suppress(*database.errors):
                database.end_snapshot()

    def close(self) -> None:
        self._open.clear()
        self.at_end.close()


@contextmanager
def connected(
    context: Context, config: JdbcTableConnection, for_rows: bool = False, at: Span | None = None
) -> Iterator[Database]:
    """The driver's errors inside become errors for users. `for_rows` asks for the action's snapshot.

    `at` is where the SQL was typed.
    """
    sessions = Sessions.of(context)
    if sessions.has(config):
        with sessions.using(context, config, at) as database:
            if for_rows:
                database.begin_snapshot()
            yield database
        return
    idle = _idle(context, config)
    database = idle.take() or connect(context, config)
    with ExitStack() as on_failure:
        on_failure.callback(database.close)
        with _guarded(context, database, at):
            yield database
            database.release()
        on_failure.pop_all()
    idle.append(database)

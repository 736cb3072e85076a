"""The runner's database: SQLite, or a PostgreSQL that several instances share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from sdl.config.extras import needing_extra
from sdl.errors import SdlError, TransientError
from sdl.jobs import schema
from sdl.run.runner_settings import RunnerSettings

Row = Mapping[str, Any]
SQLITE_FILE = "queue.db"
_NOW = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "cast(extract(epoch from clock_timestamp()) as double precision)",
}
_MIGRATION_LOCK = 0x73646C
_PATIENCE_SECONDS = 30


class Conflict(Exception):
    """A rule of the queue has refused a change."""


class Session:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def __call__(self, statement: str, **values: object) -> Sequence[Row]:
        """`NOW` is the database's clock in seconds, which all instances agree on."""
        text = sa.text(statement.replace("NOW", _NOW[self._connection.dialect.name]))
        result = self._connection.execute(text, values)
        return [dict(row) for row in result.mappings()] if result.returns_rows else ()


class Database:
    def __init__(self, settings: RunnerSettings, folder: Path) -> None:
        self._span = settings.database.span if settings.database else None
        self.is_shared = settings.database is not None
        pool = {"pool_size": settings.pool_size, "max_overflow": 0, "isolation_level": "AUTOCOMMIT"}
        if settings.database:
            try:
                url = sa.make_url(str(settings.database)).set(drivername="postgresql+psycopg")
            except (sa.exc.ArgumentError, ValueError):
                raise SdlError("this is no URL of a database", self._span) from None
            # A server that has gone must not hang a thread, nor a frozen instance keep its locks.
            limits = {
                "connect_timeout": 10,
                "tcp_user_timeout": _PATIENCE_SECONDS * 1000,
                "keepalives_idle": _PATIENCE_SECONDS,
            }
            with needing_extra("postgres", self._span):
                self._engine = sa.create_engine(url, connect_args=limits, pool_pre_ping=True, **pool)
        else:
            folder.mkdir(parents=True, exist_ok=True)
            url = sa.URL.create("sqlite", database=str(folder / SQLITE_FILE))
            self._engine = sa.create_engine(url, connect_args={"timeout": _PATIENCE_SECONDS}, **pool)
        try:
            self._migrate(folder)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _session(self) -> Iterator[Session]:
        try:
            with self._engine.connect() as connection:
                yield Session(connection)
        except sa.exc.IntegrityError as error:
            raise Conflict from error
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            is_passing = isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError)
            cause = " ".join(str(getattr(error, "orig", error)).split())
            raise (TransientError if is_passing else SdlError)(
                f"the runner's database: {cause}", self._span
            ) from error

    def __call__(self, statement: str, **values: object) -> Sequence[Row]:
        """One statement, which commits by itself."""
        with self._session() as run:
            return run(statement, **values)

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        with self._session() as run:
            run("begin" if self.is_shared else "begin immediate")
            try:
                if self.is_shared:
                    run(f"set local idle_in_transaction_session_timeout = '{_PATIENCE_SECONDS}s'")
                yield run
                run("commit")
            except sa.exc.DBAPIError as error:
                if not error.connection_invalidated:
                    run("rollback")
                raise
            except BaseException:
                run("rollback")
                raise

    def _migrate(self, folder: Path) -> None:
        if not self.is_shared:
            from filelock import FileLock

            with FileLock(folder / f"{SQLITE_FILE}.lock"):  # SQLite does not wait for others to do this.
                self("pragma journal_mode = wal")
        with self.transaction() as run:
            if self.is_shared:
                run(f"select pg_advisory_xact_lock({_MIGRATION_LOCK})")
            run("create table if not exists sdl_queue_versions (version integer primary key)")
            version = run("select count(*) as version from sdl_queue_versions")[0]["version"]
            if version > len(schema.MIGRATIONS):
                raise SdlError("the runner's database was written by a newer sdl", self._span, "upgrade sdl")
            for number, statements in enumerate(schema.MIGRATIONS[version:], version + 1):
                for statement in statements:
                    run(statement.format(id=schema.ID_COLUMN[self._engine.dialect.name]))
                run("insert into sdl_queue_versions values (:number)", number=number)

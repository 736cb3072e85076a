"""Publishes all that one transaction writes through one login, in one transaction of the database."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, partial
from typing import TYPE_CHECKING

from sdl.config.model import Text
from sdl.connections.jdbc import JdbcTableConnection
from sdl.context import Context
from sdl.dataobjects.databases.changes import Load, Statement, steps_of
from sdl.dataobjects.databases.dialects.base import ROW_ID, Database
from sdl.dataobjects.databases.ledger import Prepared
from sdl.dataobjects.databases.sessions import Sessions, connected, run_script
from sdl.errors import SdlError, TransientError

if TYPE_CHECKING:
    from sdl.dataobjects.databases.writing import DatabaseWrite

Step = tuple["DatabaseWrite | None", Statement | Load]
"""With the write that a failure is blamed on."""
_CUSTOMISES_SESSION = re.compile(
    r"(?is)(?:\A|;)(?:\s|(?:--|#)[^\n]*|/\*.*?\*/)*+(?:set|use|call|do|exec|execute|alter\s+session)\b"
    r"|\b(?:temp|temporary|set_config)\b|(?<![\w@])@\w"
)
"""It errs on the safe side."""


def script(sql: Text) -> Statement:
    return Statement(sql, is_script=True)


def run(database: Database, statement: Statement) -> bool:
    """Whether it matched as many rows as it should."""
    if statement.is_script:
        run_script(database, statement.sql if isinstance(statement.sql, Text) else Text(statement.sql))
        return True
    return database.execute(statement.sql) in (statement.rows, -1) or statement.rows is None


def complete(database: Database, prepared: Prepared) -> None:
    """Publishes what is decided. Rows that others have changed since cannot stop that any more."""
    database.begin_writing()
    claim, *rest = prepared.statements
    if not run(database, claim):
        return database.rollback()
    for statement in rest:
        run(database, statement)
    database.commit()


class Commit:
    def __init__(self, context: Context, config: JdbcTableConnection) -> None:
        self._context, self._config = context, config
        self.writes: list[DatabaseWrite] = []
        """Those that are staged, in that order."""
        self._opening: list[tuple[Text, DatabaseWrite | None]] = []
        """The users' statements that the open transaction has run, each with the write that it is for."""
        self._ledger_id = os.urandom(12).hex()
        self.prepared: Prepared | None = None
        self.is_published = False

    @staticmethod
    def of(context: Context, config: JdbcTableConnection) -> Commit:
        return context.transaction.shared(
            (Commit, config.login), lambda: nullcontext(Commit(context, config))
        )

    @contextmanager
    def _session(self) -> Iterator[Database]:
        Sessions.of(self._context).end_snapshots()
        with connected(self._context, self._config) as database:
            yield database

    def open_with(self, sql: Text, write: DatabaseWrite | None = None) -> None:
        """Runs it now, so that the writes see its effect. It is committed with them."""
        with self._session() as database:
            database.begin_writing()
            database.is_customised |= bool(_CUSTOMISES_SESSION.search(sql))
            run_script(database, sql)
            self._opening = [*self._opening, (sql, write)] if database.state == "writing" else []

    def run_soon(self, sql: Text) -> None:
        """Commits it at once, unless that would commit a part of the writes."""
        with self._session() as database:
            is_alone = database.state != "writing"
            self.open_with(sql)
            if is_alone:
                database.commit()
                self._opening = []

    @contextmanager
    def apart(self) -> Iterator[None]:
        """What happens inside commits by itself."""
        with self._session() as database:
            earlier = self._undo(database)
            yield
            for sql, write in earlier:
                self.open_with(sql, write)

    def _undo(self, database: Database) -> list[tuple[Text, DatabaseWrite | None]]:
        """Gives what has to be run again."""
        database.rollback()
        earlier, self._opening = self._opening, []
        return earlier

    @property
    def is_in_session(self) -> bool:
        is_distributed = self._context.transaction.is_distributed
        return not is_distributed and all(write.transfer.in_session for write in self.writes)

    @cached_property
    def id(self) -> str:
        """Where the database can tell the fate of a transaction, only stamps need a ledger."""
        self._forget_skipped()
        if not self.is_in_session:
            return self._ledger_id
        with self._session() as database:
            ledgers = [write.ledger for write in self.writes if write.stamping and not write.ledger.exists]
            if ledgers and database.transaction_id():  # Creating them later would end that transaction.
                with self.apart():
                    for ledger in ledgers:
                        ledger.create()
            return database.transaction_id() or self._ledger_id

    def _forget_skipped(self) -> None:
        """An action of a group that had no data must not leave, say, the delete that was to precede it."""
        wanted = [(sql, write) for sql, write in self._opening if write is None or write in self.writes]
        if wanted != self._opening:
            self._opening = wanted
            with self.apart():
                pass

    def publish(self) -> None:
        if self.is_published:
            return
        with self._session() as database:
            if self.prepared:
                complete(database, self.prepared)
            else:
                steps = self._arrange(database)
                if self.id == self._ledger_id:
                    steps[:0] = [(w, note) for w in self.writes for note in w.ledger.noting(self.id)]
                self._apply(database, steps)
                database.commit()
            self.is_published = True

    def prepare(self, decision: str) -> None:
        if self.prepared:
            return
        with self._session() as database:
            steps = self._arrange(database)
            self._apply(database, steps)
            database.check_deferred_rules()
            database.rollback()
            statements = [write.ledger.claiming(self.id) for write in self.writes]
            statements += [step for _, step in steps if isinstance(step, Statement)]
            self.prepared = Prepared(self.id, decision, statements)
            self._apply(
                database, [(w, s) for w in self.writes for s in w.ledger.noting(self.id, self.prepared)]
            )
            database.commit()

    def _arrange(self, database: Database) -> list[Step]:
        """Does what cannot be part of the transaction, and gives the steps that are."""
        is_temporary = self.is_in_session and database.temporary_schema is not None
        changes = [(write, change) for write in self.writes for change in write.changes]
        parts = [(write, steps_of(database, change, is_temporary)) for write, change in changes]
        staging = [
            (write, step)
            for write, steps in parts
            for load in steps.staging
            for step in _filling(database, load, is_temporary)
        ]
        before: list[Step] = [(w, Statement(sql)) for w, change in changes for sql in change.layout.before]
        after: list[Step] = [(w, Statement(sql)) for w, change in changes for sql in change.layout.after]
        # Rows that refer to others are staged after those, so they have to go first.
        steps: list[Step] = [(write, step) for write, part in reversed(parts) for step in part.removals]
        steps += [(write, step) for write, part in parts for step in part.additions]
        closing: list[Step] = [(w, script(w.closing_sql)) for w in self.writes if w.closing_sql]

        apart: list[Step] = []
        if not database.has_transactional_ddl:
            apart, before = before, []
            late, after = after, []
            if self._context.transaction.is_distributed:  # They might commit the trial.
                late, closing = late + closing, []
            if late:
                self._context.transaction.after_commit(partial(self._follow_up, late))
        if not is_temporary:
            apart, staging = apart + staging, []
        ledgers = [w.ledger for w in self.writes if self.id == self._ledger_id and not w.ledger.exists]
        opening: list[Step] = []
        if apart or ledgers or not is_temporary:
            opening = [(write, script(sql)) for sql, write in self._undo(database)]
            for ledger in ledgers:
                ledger.create()
            for step in apart:
                self._apply(database, [step])
                database.commit()
        stamps: list[Step] = [(write, step) for write in self.writes for step in write.stamping]
        return [*opening, *staging, *before, *stamps, *steps, *after, *closing]

    def _follow_up(self, steps: Sequence[Step]) -> None:
        with self._session() as database:
            self._apply(database, steps)
            database.commit()

    def _apply(self, database: Database, steps: Iterable[Step]) -> None:
        database.begin_writing()
        for write, step in steps:
            blamed: AbstractContextManager[None] = write.table.blamed() if write else nullcontext()
            with blamed, connected(self._context, self._config):
                if isinstance(step, Load):
                    assert write
                    write.transfer.load(step.batch.rows, step.table, step.batch.columns)
                elif not run(database, step):
                    if step.refusal:
                        hint = "use saveMode = Merge, or delete those rows in preWriteSql"
                        raise SdlError(step.refusal, hint=hint)
                    raise TransientError(
                        "another writer has changed rows that this load replaces",
                        hint="if there is none, a trigger or a policy keeps these rows from being changed",
                    )


def _filling(database: Database, load: Load, is_temporary: bool) -> Iterator[Statement | Load]:
    yield from map(Statement, database.creating_staging(load.table, load.batch.columns, is_temporary))
    yield load
    if any(column.name == ROW_ID for column in load.batch.columns):
        yield from map(Statement, database.after_staging(load.table))

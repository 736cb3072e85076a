"""One open connection to a database, and how that database spells things."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from sdl.cancellation import Cancellation
from sdl.connections.jdbc import Address, JdbcTableConnection
from sdl.dataobjects.databases.columns import Column, note_of
from sdl.engines.demand import Comparison, Value
from sdl.errors import SdlError, TransientError, did_you_mean
from sdl.logs import log
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType

if TYPE_CHECKING:
    import pyarrow as pa

ROW_ID = "_dl_row"
"""Tells a stored row from all that have other values."""


class TableName(NamedTuple):
    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name

    @property
    def digest(self) -> str:
        return hashlib.sha256("\0".join(self).encode()).hexdigest()[:15]

    def beside(self, name: str) -> TableName:
        return TableName(self.schema, name)


class StoredTable(NamedTuple):
    name: TableName
    columns: Sequence[Column]
    is_plain: bool = True
    """False for a view and the like, whose rows have no place of their own."""


class Cascade(NamedTuple):
    """A foreign key whose rows are deleted or changed with those that they refer to."""

    table: TableName
    columns: list[str]
    referred: list[str]


class Database:
    """Statements commit by themselves, except within a snapshot or after `begin_writing`."""

    errors: ClassVar[tuple[type[Exception], ...]]
    """What the driver raises."""
    type_names: ClassVar[Mapping[DataType, str]]
    decimal_name: ClassVar[str] = "DECIMAL"
    json_name: ClassVar[str]
    longest_name: ClassVar[int] = 128
    has_transactional_ddl: ClassVar[bool] = True
    has_standard_quotes: ClassVar[bool] = True
    """Whether a backslash is an ordinary character in a string."""
    temporary_schema: ClassVar[str | None] = None
    """None if there are no temporary tables."""
    placeholder = "%s"
    snapshot_start: ClassVar[Sequence[str]] = ()
    can_share_snapshot: ClassVar[bool] = False
    writing_start: ClassVar[Sequence[str]] = ()
    insert_clause: ClassVar[str] = ""

    def __init__(self, config: JdbcTableConnection, cancelled: Cancellation, creates: bool) -> None:
        """`creates` says whether a database that is a file may be made."""
        self.config = config
        self.address: Address = config.address
        self.cancelled = cancelled
        self.state: Literal["idle", "snapshot", "writing"] = "idle"
        self.is_customised = False
        """Whether an action's SQL may have left settings, variables or temporary tables in the session."""
        try:
            self.connection: Any = self.connect(creates)
        except self.errors as error:
            raise self.not_connected(error) from error

    def connect(self, creates: bool) -> Any:
        raise NotImplementedError

    def not_connected(self, error: Exception) -> SdlError:
        raise NotImplementedError

    def explained(self, error: Exception) -> SdlError:
        raise NotImplementedError

    def unreachable(self, reason: object) -> SdlError:
        hint = "check that the server runs, and the host and port in the url"
        return TransientError(
            f"cannot reach the database {self.address}: {reason}", self.config.url.span, hint
        )

    def login_refused(self, reason: object) -> SdlError:
        span = self.config.span_of("auth_mode" if self.config.auth_mode else "url")
        return SdlError(f"{self.address} refused the login: {reason}", span, "check the user and password")

    def no_such_database(self) -> SdlError:
        message = f'the server has no database "{self.address.database}"'
        return SdlError(message, self.config.url.span, "correct the url, or create the database")

    def unknown_option(self, key: str, known: Sequence[str]) -> SdlError:
        hint = did_you_mean(key, known) or f"the options are {', '.join(known)}"
        return SdlError(f'sdl does not support the URL option "{key}"', self.config.url.span, hint)

    def interrupt(self) -> None:
        """From another thread."""

    def close(self) -> None:
        with suppress(*self.errors):
            self.connection.close()

    def release(self) -> None:
        """Before it lies idle."""

    def is_usable(self) -> bool:
        with suppress(*self.errors):
            return bool(self.rows("SELECT 1"))
        return False

    def cursor(self, sql: str) -> Any:
        """One that has run the statement."""
        log.debug("%s: %s", self.config.label, sql)
        cursor = self.connection.cursor()
        cursor.execute(sql)
        return cursor

    def execute(self, sql: str) -> int:
        """Gives the number of rows that it matched, or -1."""
        with closing(self.cursor(sql)) as cursor:
            return int(cursor.rowcount)

    def script(self, sql: str) -> None:
        """A user's statements."""
        self.execute(sql)

    def rows(self, sql: str) -> list[Any]:
        with closing(self.cursor(sql)) as cursor:
            return list(cursor.fetchall())

    def streaming(self, sql: str) -> AbstractContextManager[Any]:
        """A cursor that holds only the rows that are fetched."""
        return closing(self.cursor(sql))

    def parameters(self, column: Column, values: pa.Array) -> list[Any]:
        """Timestamps arrive without a zone."""
        return list(values.to_pylist())

    def would_not_keep(self, column: Column, value: object) -> SdlError:
        message = (
            f'the database would not keep "{value}" in the column "{column.name}" of type {column.declared}'
        )
        return SdlError(message, hint="replace or round such values, or store them in a column of type TEXT")

    def insert(self, table: str, columns: Sequence[Column], rows: Sequence[tuple[Any, ...]]) -> None:
        head = f"INSERT INTO {table} ({self.listed(columns)})"
        head = head.replace("%", "%%") if self.placeholder == "%s" else head
        marks = ", ".join(self.placeholder.format(at) for at in range(1, len(columns) + 1))
        log.debug("%s: %s, with %d rows", self.config.label, head, len(rows))
        self.execute_many(f"{head} VALUES ({marks})", rows)

    def execute_many(self, sql: str, rows: Sequence[tuple[Any, ...]]) -> None:
        with closing(self.connection.cursor()) as cursor:
            cursor.executemany(sql, rows)

    def is_in_transaction(self) -> bool:
        """A user's statement may have ended it."""
        return self.state != "idle"

    def begin_snapshot(self) -> None:
        if self.state == "idle":
            for statement in self.snapshot_start:
                self.execute(statement)
            self.state = "snapshot"

    def share_snapshot(self) -> str | None:
        """The statement by which another session, at the start of its snapshot, takes this one's."""
        return None

    @property
    def has_private_state(self) -> bool:
        """Whether a query may give other rows here than in a new session."""
        return self.state == "writing" or self.is_customised

    def end_snapshot(self) -> None:
        if self.state == "snapshot":
            self.rollback()

    def begin_writing(self) -> None:
        self.end_snapshot()
        if self.state == "idle":
            for statement in self.writing_start:
                self.execute(statement)
            self.state = "writing"

    def check_deferred_rules(self) -> None:
        """Raises what a commit would."""

    def commit(self) -> None:
        if self.is_in_transaction():
            self.execute("COMMIT")
        self.state = "idle"

    def rollback(self) -> None:
        if self.is_in_transaction():
            self.execute("ROLLBACK")
        self.state = "idle"

    def transaction_id(self) -> str | None:
        """Of the writing transaction, which it begins, if `was_committed` can tell its fate later."""
        return None

    def was_committed(self, transaction_id: str) -> bool:
        return False

    def try_lock(self, table: TableName) -> bool:
        """It lasts as long as the connection."""
        raise NotImplementedError

    def lock(self, table: TableName) -> AbstractContextManager[object]:
        """Keeps other `sdl` writers out."""
        if not self.try_lock(table):
            log.info("Waiting for another writer of %s", table)
            while not self.try_lock(table):
                if self.cancelled.wait(0.1):
                    raise SdlError(f"interrupted while waiting for another writer of {table}")
        return nullcontext()

    def default_schema(self) -> str | None:
        raise NotImplementedError

    def schemas(self) -> list[str]:
        raise NotImplementedError

    def tables(self, schema: str) -> list[str]:
        """Views too."""
        raise NotImplementedError

    def describe(self, table: TableName) -> StoredTable:
        raise NotImplementedError

    def describe_query(self, source: str) -> Sequence[Column]:
        """`source` can follow FROM."""
        raise NotImplementedError

    def cascades(self, table: TableName) -> list[Cascade]:
        found: dict[tuple[str, ...], Cascade] = {}
        for schema, name, key, own, referred in self.cascading_columns(table):
            cascade = found.setdefault((schema, name, key), Cascade(TableName(schema, name), [], []))
            cascade.columns.append(own)
            cascade.referred.append(referred)
        return list(found.values())

    def cascading_columns(self, table: TableName) -> list[Any]:
        """Each one's schema, table, foreign key and name, and the column of `table` that it refers to."""
        return []

    def may_read(self, table: TableName) -> bool:
        return True

    def may_keep(self, table: TableName, exists: bool) -> bool:
        """Whether the user may create a table of `sdl`'s own, or else read, add and remove its rows."""
        return True

    def write_problem(self, table: TableName, exists: bool) -> str | None:
        return None

    def quoted(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def qualified(self, table: TableName) -> str:
        return ".".join(self.quoted(part) for part in table if part)

    def listed(self, columns: Sequence[Column]) -> str:
        return ", ".join(self.quoted(column.name) for column in columns)

    def folded(self, name: str) -> str:
        """What the name becomes if it is written without quotes."""
        return name

    def new_name(self, name: str) -> str:
        if len(name.encode()) > self.longest_name or not name or "\0" in name:
            message = f'"{name}" cannot be a name in this database'
            raise SdlError(message, hint=f"use one of 1 to {self.longest_name} bytes")
        return self.folded(name) if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) else name

    def text(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def literal(self, value: Value, column: Column) -> str:
        if isinstance(value, date):
            return self.text(value.isoformat(" ") if isinstance(value, datetime) else value.isoformat())
        if isinstance(value, str):
            return self.text(value)
        return f"{value:f}" if isinstance(value, Decimal) else str(value).upper()

    def comparison(self, column: Column, test: Comparison) -> str:
        assert column.compared
        literals = ", ".join(self.literal(value, column) for value in test.values)
        name = self.quoted(column.name)
        exact = f"{column.compared.format(name)} {test.operator} ({literals})"
        return f"({name} {test.operator} ({literals}) AND {exact})" if self.narrows(column, test) else exact

    def narrows(self, column: Column, test: Comparison) -> bool:
        """Whether to compare the column itself too: it matches no fewer rows, and only it has an index."""
        return False

    def limited(self, select: str, limit: int) -> str:
        return f"{select} LIMIT {limit}"

    def new_column(self, name: str, data_type: DataType) -> Column:
        if isinstance(data_type, DecimalType):
            return Column(name, data_type, f"{self.decimal_name}({data_type.precision},{data_type.scale})")
        if types.is_nested(data_type):
            return Column(name, data_type, self.json_name, compared=None, is_json=True)
        if data_type not in self.type_names:
            hint = "cast it to a string or a number"
            raise SdlError(f'a database cannot hold the column "{name}" of type {data_type}', hint=hint)
        return Column(name, data_type, self.type_names[data_type])

    def note(self, column: Column) -> str | None:
        """What is written beside a new column whose type the database would not give back."""
        return note_of(column.type) if column.is_json else None

    def definition(self, column: Column) -> str:
        return f"{self.quoted(column.name)} {column.declared}"

    def noting(self, table: TableName, column: Column) -> list[str]:
        """Where the note is not part of the definition."""
        return []

    def creating(self, table: TableName, columns: Sequence[Column], options: str = "") -> list[str]:
        create = (
            f"CREATE TABLE {self.qualified(table)} ({', '.join(map(self.definition, columns))}) {options}"
        )
        return [create.rstrip(), *(sql for column in columns for sql in self.noting(table, column))]

    def creating_staging(self, table: TableName, columns: Sequence[Column], is_temporary: bool) -> list[str]:
        listed = ", ".join(f"{self.quoted(column.name)} {self.staged_type(column)}" for column in columns)
        return [f"CREATE {'TEMPORARY ' * is_temporary}TABLE {self.qualified(table)} ({listed})"]

    def staged_type(self, column: Column) -> str:
        """One that takes every value, and that can be assigned to the column."""
        return self.new_column(column.name, column.carried).declared

    def after_staging(self, table: TableName) -> list[str]:
        """What makes joins on its `ROW_ID` quick."""
        return []

    def adding(self, table: TableName, column: Column) -> list[str]:
        return [
            f"ALTER TABLE {self.qualified(table)} ADD {self.definition(column)}",
            *self.noting(table, column),
        ]

    def dropping(self, table: TableName, column: Column) -> list[str]:
        return [f"ALTER TABLE {self.qualified(table)} DROP COLUMN {self.quoted(column.name)}"]

    def retyping(self, table: TableName, old: Column, new: Column) -> list[str]:
        raise SdlError(
            f'sdl cannot change the column "{old.name}" from {old.type} to {new.type} in this database',
            hint=f"cast the new rows' column to {old.type}, or change the table yourself",
        )

    def allowing_null(self, table: TableName, column: Column) -> list[str]:
        raise SdlError(
            f'the new rows lack the column "{column.name}", and sdl cannot let it be null in this database',
            hint="add the column to the rows, or change the table yourself",
        )

    def row_id(self, table: StoredTable, by_value: bool) -> str | None:
        """SQL for the `ROW_ID` of a row of `t`; None if rows can only be found by their key.

        `by_value` asks for one that outlasts a rewrite of the table.
        """
        return None

    def same_row(self, row_id: str) -> str:
        """Whether the row of `t` is the one that `s` lists."""
        return f"{row_id} = s.{self.quoted(ROW_ID)}"

    def deleting(self, table: str, staging: str, match: str) -> str:
        return f"DELETE FROM {table} AS t WHERE EXISTS (SELECT 1 FROM {staging} s WHERE {match})"

    def updating(self, table: str, staging: str, match: str, columns: Sequence[Column]) -> str:
        values = ", ".join(f"{name} = s.{name}" for name in (self.quoted(c.name) for c in columns))
        return f"UPDATE {table} AS t SET {values} FROM {staging} s WHERE {match}"

"""SQLite. Its columns hold any value whatever their declared type, so each is checked as it is read."""

from __future__ import annotations

import math
import os
import re
import sqlite3
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from sdl.dataobjects.databases.columns import Column, decimal_column, note_of
from sdl.dataobjects.databases.dialects.base import ROW_ID, Database, StoredTable, TableName
from sdl.engines.demand import Comparison, Value
from sdl.errors import SdlError, TransientError
from sdl.logs import log
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType
from sdl.storage.location import Location
from sdl.storage.lock import exclusive

if TYPE_CHECKING:
    import pyarrow as pa

_OWN_NAMES: dict[DataType, str] = {
    types.BOOLEAN: "BOOLEAN",
    types.TINYINT: "TINYINT",
    types.SMALLINT: "SMALLINT",
    types.INT: "INT4",
    types.BIGINT: "BIGINT",
    types.FLOAT: "FLOAT4",
    types.DOUBLE: "DOUBLE",
    types.STRING: "TEXT",
    types.BINARY: "BLOB",
    types.DATE: "DATE",
    types.TIMESTAMP_NTZ: "TIMESTAMP",
    types.TIMESTAMP: "TIMESTAMPTZ",
}
_TYPES = {
    **{f"^{name}$": data_type for data_type, name in _OWN_NAMES.items()},
    "^BOOL$": types.BOOLEAN,
    "WITH TIME ZONE": types.TIMESTAMP,
    "^DATETIME|^TIMESTAMP": types.TIMESTAMP_NTZ,
    r"INT(?:EGER|\d|\b)": types.BIGINT,
    "REAL|FLOA|DOUB": types.DOUBLE,
}
"""By a pattern in the declared type. Any other is text."""
_EXACT_DIGITS = 15
"""Of a number that SQLite stores as a float."""
_AS_TEXT = "CAST({} AS TEXT)"
_AS_DECIMAL = "CASE typeof({0}) WHEN 'real' THEN printf('%.15g', {0}) ELSE CAST({0} AS TEXT) END"
_KEEPS_TEXT = re.compile("(?i)CHAR|CLOB|TEXT|BLOB|^$")
"""Any other column, such as one of type STRING or JSON, makes a number of a text that looks like one."""
_RESPELLED_NUMBER = re.compile(
    r"(?ai)(?!(?:0|-?[1-9]\d{0,17})\Z)\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?\s*"
)
_LONGEST_WAIT = 600
_BY_NUMBER = "t._rowid_ || ' ' || "


class Sqlite(Database):
    errors = (sqlite3.Error,)
    type_names = _OWN_NAMES
    json_name = "TEXT"
    longest_name = 1000
    temporary_schema = "temp"
    placeholder = "?"
    snapshot_start = ("BEGIN",)
    writing_start = ("BEGIN IMMEDIATE",)

    def connect(self, creates: bool) -> Any:
        path = os.path.abspath(self.address.database)
        self._is_stand_in = not (creates or os.path.exists(path))
        if creates:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        path = ":memory:" if self._is_stand_in else path
        return sqlite3.connect(path, timeout=0.2, isolation_level=None, check_same_thread=False)

    def not_connected(self, error: Exception) -> SdlError:
        return SdlError(f"cannot open {self.address}: {error}", self.config.url.span)

    def explained(self, error: Exception) -> SdlError:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            return self.not_connected(error)
        return (TransientError if _is_busy(error) else SdlError)(f"the database says: {error}")

    def interrupt(self) -> None:
        self.connection.interrupt()

    def is_usable(self) -> bool:
        return not self._is_stand_in

    def cursor(self, sql: str) -> Any:
        """Waits here for another connection, as SQLite's own waiting cannot be interrupted."""
        deadline = None
        while True:
            try:
                return super().cursor(sql)
            except sqlite3.OperationalError as error:
                if deadline is None and _is_busy(error):
                    deadline = time.monotonic() + _LONGEST_WAIT
                    log.info("Waiting for another user of %s", self.address)
                if not _is_busy(error) or self.cancelled.wait(0.02) or time.monotonic() > (deadline or 0):
                    raise

    def script(self, sql: str) -> None:
        """`executescript` would commit."""
        statement = ""
        for piece in sql.split(";"):
            statement += f"{piece};"
            if sqlite3.complete_statement(statement):
                self.execute(statement)
                statement = ""
        self.execute(statement)

    def parameters(self, column: Column, values: pa.Array) -> list[Any]:
        found, problem = values.to_pylist(), None
        if column.type in types.FLOATS:
            problem = next((v for v in found if v is not None and math.isnan(v)), None)
        elif isinstance(column.type, DecimalType):
            found = [v if v is None else f"{v:f}" for v in found]
            if "TEXT" not in column.declared.upper():
                problem = next(
                    (v for v in found if v and len(v.replace(".", "").strip("-0")) > _EXACT_DIGITS), None
                )
        elif column.type == types.STRING and not _KEEPS_TEXT.search(column.declared):
            problem = next((v for v in found if v and _RESPELLED_NUMBER.fullmatch(v)), None)
        elif column.type in types.DATETIMES:
            zone = "+00:00" if column.type == types.TIMESTAMP else ""
            found = [v and f"{v}{zone}" for v in found]
        if problem is not None:
            raise self.would_not_keep(column, problem)
        return list(found)

    def is_in_transaction(self) -> bool:
        return bool(self.connection.in_transaction)

    def lock(self, table: TableName) -> AbstractContextManager[Any]:
        folder, name = os.path.split(os.path.realpath(self.address.database))
        os.makedirs(locks := f"{folder}/.{name}.locks", exist_ok=True)
        return exclusive(Location.of(f"{locks}/{table.digest}"), str(table), self.cancelled)

    def default_schema(self) -> str:
        return "main"

    def schemas(self) -> list[str]:
        return [name for _, name, _ in self.rows("PRAGMA database_list")]

    def tables(self, schema: str) -> list[str]:
        found = self.rows(
            f"SELECT name FROM {self.quoted(schema)}.sqlite_master WHERE type IN ('table', 'view')"
        )
        return [name for (name,) in found if not name.startswith("sqlite_")]

    def describe(self, table: TableName) -> StoredTable:
        found = self.rows(f"PRAGMA {self.quoted(table.schema)}.table_xinfo({self.quoted(table.name)})")
        is_numbered = [row[2].upper() for row in found if row[5]] == ["INTEGER"]
        inferred = self._types_of_values(table, [row[1] for row in found if not row[2] and row[6] != 1])
        columns = [
            _column(name, declared, inferred.get(name))._replace(
                declared=declared,
                is_nullable=not required,
                has_default=default is not None or hidden > 1 or (is_numbered and key > 0),
                is_computed=hidden > 1,
                key_position=key,
            )
            for _, name, declared, required, default, key, hidden in found
            if hidden != 1
        ]
        kinds = self.rows(f"PRAGMA {self.quoted(table.schema)}.table_list({self.quoted(table.name)})")
        return StoredTable(table, columns, [(row[2], row[4]) for row in kinds] == [("table", 0)])

    def describe_query(self, source: str) -> Sequence[Column]:
        view = TableName("temp", "sdl_query")
        self.execute(f"CREATE VIEW {self.qualified(view)} AS SELECT * FROM {source}")
        try:
            return self.describe(view).columns
        finally:
            self.execute(f"DROP VIEW {self.qualified(view)}")

    def _types_of_values(self, table: TableName, names: Sequence[str]) -> dict[str, str]:
        """For columns that declare no type."""
        if not names:
            return {}
        listed = ", ".join(
            f"group_concat(DISTINCT nullif(typeof({self.quoted(name)}), 'null'))" for name in names
        )
        [found] = self.rows(f"SELECT {listed} FROM {self.qualified(table)}")
        mixed = dict.fromkeys(("integer,real", "real,integer"), "REAL")
        return {
            name: mixed.get(kinds, "TEXT") if "," in kinds else kinds
            for name, kinds in zip(names, found, strict=True)
            if kinds
        }

    def write_problem(self, table: TableName, exists: bool) -> str | None:
        return Location.of(os.path.dirname(os.path.abspath(self.address.database))).write_problem()

    def literal(self, value: Value, column: Column) -> str:
        literal = super().literal(value, column)
        return f"julianday({literal})" if column.type in types.DATETIMES else literal

    def comparison(self, column: Column, test: Comparison) -> str:
        if not (column.type in types.DATETIMES or isinstance(column.type, DecimalType)):
            return super().comparison(column, test)
        # These are compared as floats, which take close values for equal.
        if test.operator in ("<", ">"):
            test = test._replace(operator="<=" if test.operator == "<" else ">=")
        sql, name = super().comparison(column, test), self.quoted(column.name)
        if column.type in types.DATETIMES and test.operator != "IN":  # So that what is no time is refused.
            return f"({sql} OR julianday({name}) IS NULL AND {name} IS NOT NULL)"
        return sql

    def new_column(self, name: str, data_type: DataType) -> Column:
        column = super().new_column(name, data_type)
        if isinstance(data_type, DecimalType) and data_type.precision > _EXACT_DIGITS:
            # With TEXT in its name, the type keeps every digit.
            return column._replace(declared=column.declared.replace("DECIMAL", "DECIMAL_TEXT"))
        return column

    def definition(self, column: Column) -> str:
        declared = self.quoted(note_of(column.type)) if column.is_json else column.declared
        return f"{self.quoted(column.name)} {declared}"

    def retyping(self, table: TableName, old: Column, new: Column) -> list[str]:
        """There is no ALTER for it. But a definition as `sdl` writes it can safely be edited."""
        catalog, name = f"{self.quoted(table.schema)}.sqlite_master", self.text(table.name)
        before, after = self.definition(old), self.definition(new)
        [(create,)] = self.rows(f"SELECT sql FROM {catalog} WHERE name = {name}")
        is_own = create.count(before) == 1 and re.search(rf"[(,] ?{re.escape(before)}[,)]", create)
        becomes_text = (old.type in types.INTEGRALS and new.type == types.STRING) or "DECIMAL_TEXT" in after
        if not (is_own and (becomes_text or _storage(old) == _storage(new))):
            return super().retyping(table, old, new)
        edited = f"replace(sql, {self.text(before)}, {self.text(after)})"
        column = self.quoted(old.name)
        signal = self.qualified(table.beside("sdl_changed"))
        return [
            "PRAGMA writable_schema = ON",
            f"UPDATE {catalog} SET sql = {edited} WHERE name = {name}",
            "PRAGMA writable_schema = RESET",
            f"CREATE VIEW {signal} AS SELECT 1",  # Makes other connections read the definitions again.
            f"DROP VIEW {signal}",
            *[f"UPDATE {self.qualified(table)} SET {column} = {old.selected.format(column)}"] * becomes_text,
        ]

    def staged_type(self, column: Column) -> str:
        return "TEXT" if column.name == ROW_ID else ""

    def after_staging(self, table: TableName) -> list[str]:
        index = self.qualified(table.beside(f"{table.name}_rows"))
        return [f"CREATE INDEX {index} ON {self.quoted(table.name)} ({self.quoted(ROW_ID)})"]

    def row_id(self, table: StoredTable, by_value: bool) -> str:
        key = [column for column in table.columns if column.key_position] or table.columns[:100]
        spelled = "hex" if table.is_plain else "quote"  # `hex` is the same for a number and its text.
        values = " || ',' || ".join(f"{spelled}(t.{self.quoted(column.name)})" for column in key)
        # A row's number alone may be given to another row.
        return _BY_NUMBER + values if table.is_plain else values

    def same_row(self, row_id: str) -> str:
        direct = f"t._rowid_ = CAST(s.{self.quoted(ROW_ID)} AS INTEGER) AND " * row_id.startswith(_BY_NUMBER)
        return direct + super().same_row(row_id)


def _column(name: str, declared: str, inferred: str | None) -> Column:
    if (noted := Column(name, types.STRING).noted(declared)).is_json:
        return noted
    is_text = re.search("CHAR|CLOB|TEXT", declared.upper())
    declared = inferred or declared
    if digits := re.fullmatch(r"(?i)(?:DECIMAL|NUMERIC)\w*(?: ?\( ?(\d+)(?: ?, ?(\d+))? ?\))?", declared):
        column = decimal_column(name, int(digits[1]) if digits[1] else None, int(digits[2] or 0))
        return column._replace(selected=_AS_DECIMAL, compared=f"CAST({_AS_DECIMAL} AS REAL)")
    data_type = next(
        (t for pattern, t in _TYPES.items() if re.search(pattern, declared.upper())), types.STRING
    )
    if data_type in types.DATETIMES:
        return Column(name, data_type, selected=_AS_TEXT, compared="julianday({})")
    if data_type == types.BOOLEAN:
        return Column(name, data_type, selected=_AS_TEXT, compared="(lower({}) IN ('1', 'true'))")
    if data_type == types.STRING:
        compared = "{}" if is_text else _AS_TEXT
        return Column(name, data_type, selected=_AS_TEXT, compared=f"{compared} COLLATE BINARY")
    return Column(name, data_type)


def _storage(column: Column) -> object:
    if isinstance(column.type, DecimalType):
        return DecimalType, "TEXT" in column.declared
    families = (family for family in (types.INTEGRALS, types.FLOATS) if column.type in family)
    return column.is_json or next(families, column.type)


def _is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY

"""PostgreSQL, through psycopg."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from typing import Any

import psycopg
from psycopg import generators, pq

from sdl.dataobjects.databases.columns import (
    AS_UUID,
    USUAL_UUID,
    Column,
    Respelling,
    cutting_blanks,
    decimal_column,
    rounding_seconds,
    unpadding,
)
from sdl.dataobjects.databases.dialects.base import ROW_ID, Database, StoredTable, TableName
from sdl.engines.demand import Comparison, Value
from sdl.engines.streams import shown
from sdl.errors import SdlError, TransientError
from sdl.sql import types
from sdl.sql.types import ArrayType, DataType

_TYPES: dict[str, DataType] = {
    "bool": types.BOOLEAN,
    "int2": types.SMALLINT,
    "int4": types.INT,
    "int8": types.BIGINT,
    "float4": types.FLOAT,
    "float8": types.DOUBLE,
    "bytea": types.BINARY,
    "date": types.DATE,
    "timestamp": types.TIMESTAMP_NTZ,
    "timestamptz": types.TIMESTAMP,
    "text": types.STRING,
    "varchar": types.STRING,
}
"""Any other is read and written as its text."""
_JDBC_OPTIONS = {
    "ApplicationName": "application_name",
    "channelBinding": "channel_binding",
    "connectTimeout": "connect_timeout",
    "gssEncMode": "gssencmode",
    "loginTimeout": "connect_timeout",
}
_JDBC_TUNING = (
    "assumeMinServerVersion binaryTransfer defaultRowFetchSize loggerLevel prepareThreshold "
    "reWriteBatchedInserts socketTimeout stringtype tcpKeepAlive"
)
SETTINGS = (
    "SET DateStyle = ISO; SET extra_float_digits = 3; SET bytea_output = hex; "
    "SET standard_conforming_strings = on; SET TimeZone = UTC"
)
_TRANSIENT_STATES = ("08", "40", "53300", "55P03", "57", "25P03")
_NOT_READY = re.compile("the database system is|too many c|connection slots")
_XACT = "xact-"
_EXACTLY = ' COLLATE "C"'
_PLACE = "concat_ws(' ', t.ctid, t.xmin, t.tableoid)"


class Postgres(Database):
    errors = (psycopg.Error,)
    type_names = {
        **{data_type: name for name, data_type in _TYPES.items()},
        types.TINYINT: "int2",
        types.STRING: "text",
        types.VOID: "text",
    }
    json_name = "jsonb"
    longest_name = 63
    temporary_schema = "pg_temp"
    snapshot_start = ("BEGIN ISOLATION LEVEL REPEATABLE READ",)
    can_share_snapshot = True
    writing_start = ("BEGIN ISOLATION LEVEL READ COMMITTED",)
    insert_clause = " OVERRIDING SYSTEM VALUE"

    def connect(self, creates: bool) -> Any:
        address, given = self.address, dict(self.address.options)
        options = {"connect_timeout": "20", "keepalives_idle": "60", "fallback_application_name": "sdl"}
        if given.pop("ssl", "false") != "false":
            options["sslmode"] = "verify-full"
        search_path = given.pop("currentSchema", "").replace("\\", "\\\\").replace(" ", "\\ ")
        known = [option.keyword.decode() for option in pq.Conninfo.get_defaults()]
        for key, value in given.items():
            if _JDBC_OPTIONS.get(key, key) in known:
                options[_JDBC_OPTIONS.get(key, key)] = value
            elif key not in _JDBC_TUNING.split():
                raise self.unknown_option(key, ["ssl", "currentSchema", *known])
        if search_path:
            options["options"] = f"{options.get('options', '')} -c search_path={search_path}"
        login = {"user": address.user, "password": address.password, "dbname": address.database or None}
        place = {"host": address.host or None, "port": address.port, "client_encoding": "UTF8"}
        keywords: dict[str, Any] = login | place | options
        connection = psycopg.connect(**keywords, autocommit=True, prepare_threshold=None)
        connection.execute(SETTINGS)
        return connection

    def not_connected(self, error: Exception) -> SdlError:
        # Of a host's several addresses, the one that has answered tells the most.
        lines = str(error).splitlines()
        text = next((line for line in lines if re.search("FATAL:|fe_sendauth", line)), lines[0])
        reason = re.split("failed: |FATAL: +", text)[-1]
        if re.search('database ".*" does not exist', reason):
            return self.no_such_database()
        if re.search("FATAL:|fe_sendauth", text) and not _NOT_READY.search(reason):
            return self.login_refused(reason)
        if re.search("certificate|support SSL|invalid .* value", reason):
            return SdlError(f"cannot connect to {self.address}: {reason}", self.config.url.span)
        return self.unreachable(reason)

    def explained(self, error: Exception) -> SdlError:
        assert isinstance(error, psycopg.Error)
        found, state = error.diag, error.sqlstate or ""
        if self.connection.broken or (isinstance(error, psycopg.OperationalError) and not state):
            reason = found.message_primary or str(error).partition("\n")[0]
            return TransientError(f"the connection to {self.address} was lost: {reason}")
        column = re.match(r"COPY .*?, line \d+, (column .*)", found.context or "")
        detail = found.message_detail and shown(found.message_detail, 200)  # It may hold a whole row.
        parts = (found.message_primary or str(error), detail, column and column[1])
        kind = TransientError if state.startswith(_TRANSIENT_STATES) else SdlError
        return kind("the database says: " + "; ".join(p[:300] for p in parts if p), hint=found.message_hint)

    def interrupt(self) -> None:
        self.connection.cancel_safe(timeout=2)

    def is_in_transaction(self) -> bool:
        return bool(self.connection.info.transaction_status != pq.TransactionStatus.IDLE)

    def share_snapshot(self) -> str | None:
        if self.state != "snapshot":
            return None
        [(snapshot,)] = self.rows("SELECT pg_export_snapshot()")
        return f"SET TRANSACTION SNAPSHOT '{snapshot}'"

    def check_deferred_rules(self) -> None:
        self.execute("SET CONSTRAINTS ALL IMMEDIATE")

    def transaction_id(self) -> str:
        self.begin_writing()
        [(number,)] = self.rows("SELECT txid_current()")
        # A server that crashes gives the number out again, unless a later one has reached its log.
        with closing(self.connect(creates=False)) as other:
            other.execute("SET synchronous_commit = on; SELECT lo_unlink(lo_create(0))")
        return f"{_XACT}{number}"

    def was_committed(self, transaction_id: str) -> bool:
        if not re.fullmatch(rf"{_XACT}\d+", transaction_id):
            return False
        number = transaction_id.removeprefix(_XACT)
        has_ended = f"{number} < txid_snapshot_xmax(txid_current_snapshot())"
        return bool(
            self.rows(f"SELECT CASE WHEN {has_ended} THEN txid_status({number}) END") == [("committed",)]
        )

    def try_lock(self, table: TableName) -> bool:
        return bool(self.rows(f"SELECT pg_try_advisory_lock({int(table.digest, 16)})")[0][0])

    def default_schema(self) -> str | None:
        schema: str | None = self.rows("SELECT current_schema()")[0][0]
        return schema

    def schemas(self) -> list[str]:
        return [name for (name,) in self.rows("SELECT nspname FROM pg_namespace")]

    def tables(self, schema: str) -> list[str]:
        found = self.rows(
            "SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
            f"WHERE nspname = {self.text(schema)} AND relkind IN ('r', 'p', 'v', 'm', 'f')"
        )
        return [name for (name,) in found]

    def describe(self, table: TableName) -> StoredTable:
        facts = self.rows(
            "SELECT relkind IN ('r', 'p') AND NOT relrowsecurity AND NOT relhasrules, NOT attnotnull, "
            "atthasdef OR attidentity <> '', attgenerated <> '', col_description(c.oid, attnum), "
            "coalesce(array_position(conkey, attnum), 0) FROM pg_class c "
            "JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped "
            "LEFT JOIN pg_constraint ON conrelid = c.oid AND contype = 'p' "
            f"WHERE c.oid = {self._oid(table)} ORDER BY attnum"
        )
        columns = [
            column.noted(note)._replace(
                is_nullable=nullable, has_default=default, is_computed=computed, key_position=key
            )
            for column, (_, nullable, default, computed, note, key) in zip(
                self.describe_query(self.qualified(table)), facts, strict=True
            )
        ]
        return StoredTable(table, columns, all(row[0] for row in facts))

    def describe_query(self, source: str) -> Sequence[Column]:
        # Unlike running it, preparing a query needs no right to read.
        client = self.connection.pgconn
        # The calls that wait by themselves would stop every thread, and with them timeouts and signals.
        client.send_prepare(b"", f"SELECT * FROM {source}".encode())
        [result] = self.connection.wait(generators.execute(client))
        if result.status == pq.ExecStatus.COMMAND_OK:
            client.send_describe_prepared(b"")
            [result] = self.connection.wait(generators.execute(client))
        if result.status != pq.ExecStatus.COMMAND_OK:
            raise psycopg.errors.error_from_result(result)
        oids, modifiers = (
            [field(at) for at in range(result.nfields)] for field in (result.ftype, result.fmod)
        )
        found = self.rows(
            "SELECT format_type(t.oid, modifier), coalesce(e.typname, t.typname), e.oid IS NOT NULL, "
            "EXISTS (SELECT FROM pg_collation WHERE NOT collisdeterministic), "
            f"t.typtype FROM unnest(ARRAY{oids}::oid[], ARRAY{modifiers}::int[]) "
            "WITH ORDINALITY c(id, modifier, place) JOIN pg_type t ON t.oid = id "
            "LEFT JOIN pg_type e ON e.oid = t.typelem AND e.typarray = t.oid AND e.typdelim = ',' "
            "ORDER BY place"
        )
        columns = []
        for at, (declared, name, is_array, has_loose_collations, kind) in enumerate(found):
            column = _column(result.fname(at).decode(), declared, name, modifiers[at], kind)
            if is_array:
                column = Column(
                    column.name, ArrayType(column.type), compared=None, is_unbounded=column.is_unbounded
                )
            elif has_loose_collations and column.type == types.STRING:
                column = column._replace(compared=f"{column.compared}{_EXACTLY}")
            columns.append(column._replace(declared=declared))
        return columns

    def _oid(self, table: TableName) -> str:
        return f"{self.text(self.qualified(table))}::regclass"

    def cascading_columns(self, table: TableName) -> list[Any]:
        return self.rows(
            "SELECT nspname, relname, conname, own.attname, referred.attname FROM pg_constraint "
            "JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace "
            "CROSS JOIN unnest(conkey, confkey) pair(a, b) "
            "JOIN pg_attribute own ON (own.attrelid, own.attnum) = (conrelid, a) "
            "JOIN pg_attribute referred ON (referred.attrelid, referred.attnum) = (confrelid, b) "
            f"WHERE confrelid = {self._oid(table)} AND confdeltype IN ('c', 'n', 'd') "
            "AND NOT (c.relispartition AND conparentid <> 0)"
        )

    def may_read(self, table: TableName) -> bool:
        return bool(self.rows(f"SELECT has_table_privilege({self._oid(table)}, 'SELECT')")[0][0])

    def may_keep(self, table: TableName, exists: bool) -> bool:
        if not exists:
            return self.write_problem(table, exists) is None
        rights = (f"has_table_privilege({self._oid(table)}, '{r}')" for r in ("SELECT", "INSERT", "DELETE"))
        return bool(self.rows(f"SELECT {' AND '.join(rights)}")[0][0])

    def write_problem(self, table: TableName, exists: bool) -> str | None:
        right = (
            f"has_any_column_privilege({self._oid(table)}, 'INSERT')"
            if exists
            else f"has_schema_privilege({self.text(table.schema)}, 'CREATE')"
        )
        [(is_read_only, has_right)] = self.rows(
            f"SELECT current_setting('transaction_read_only')::bool, {right}"
        )
        if is_read_only:
            return f"the database {self.address} is read-only"
        return None if has_right else f"the user may not {'insert into' if exists else 'create'} {table}"

    def folded(self, name: str) -> str:
        return name.lower()

    def literal(self, value: Value, column: Column) -> str:
        if isinstance(value, datetime) and column.type == types.TIMESTAMP:
            return self.text(f"{value.isoformat(' ')}+00")
        return super().literal(value, column)

    def narrows(self, column: Column, test: Comparison) -> bool:
        if column.declared == "uuid":  # Any other text would be an error.
            return all(re.fullmatch(USUAL_UUID, str(value)) for value in test.values)
        return column.compared == "{}" + _EXACTLY or column.declared.startswith("character(")

    def new_column(self, name: str, data_type: DataType) -> Column:
        if isinstance(data_type, ArrayType) and not types.is_nested(data_type.element):
            return Column(
                name, data_type, f"{self.new_column(name, data_type.element).declared}[]", compared=None
            )
        return super().new_column(name, data_type)

    def noting(self, table: TableName, column: Column) -> list[str]:
        note, name = self.note(column), f"{self.qualified(table)}.{self.quoted(column.name)}"
        return [f"COMMENT ON COLUMN {name} IS {self.text(note)}"] if note else []

    def staged_type(self, column: Column) -> str:
        return column.declared

    def after_staging(self, table: TableName) -> list[str]:
        return [f"ANALYZE {self.qualified(table)} ({self.quoted(ROW_ID)})"]

    def _altering(self, table: TableName, column: Column) -> str:
        return f"ALTER TABLE {self.qualified(table)} ALTER {self.quoted(column.name)}"

    def retyping(self, table: TableName, old: Column, new: Column) -> list[str]:
        if old.is_json:
            return self.noting(table, new)
        return [f"{self._altering(table, old)} TYPE {new.declared}"]

    def allowing_null(self, table: TableName, column: Column) -> list[str]:
        return [f"{self._altering(table, column)} DROP NOT NULL"]

    def row_id(self, table: StoredTable, by_value: bool) -> str:
        if table.is_plain and not by_value:
            return _PLACE
        # In today's types, so that it stays the same when a column is widened.
        values = ", ".join(f"t.{self.quoted(column.name)}::{column.declared}" for column in table.columns)
        return f"encode(sha256(convert_to(ROW({values})::text, 'UTF8')), 'hex')"

    def same_row(self, row_id: str) -> str:
        direct = f"t.ctid = split_part(s.{self.quoted(ROW_ID)}, ' ', 1)::tid AND " if row_id == _PLACE else ""
        return direct + super().same_row(row_id)


def _column(name: str, declared: str, type_name: str, modifier: int, kind: str) -> Column:
    if type_name == "numeric":
        precision, scale = divmod(modifier - 4, 1 << 16)
        # The scale has eleven bits, and a sign.
        return decimal_column(name, precision if modifier >= 0 else None, (scale & 0x7FF ^ 0x400) - 0x400)
    data_type = _TYPES.get(type_name, types.STRING)
    column = Column(name, data_type)
    if type_name in ("time", "timetz", "timestamp", "timestamptz"):
        column = column._replace(harm=rounding_seconds(name, data_type, modifier))
    if type_name == "varchar" and modifier >= 0:
        return column._replace(harm=cutting_blanks(modifier - 4))
    if type_name in _TYPES:
        return column
    if type_name == "bpchar":  # Its padding is no part of the value.
        return column._replace(selected="{}::text", compared="{}::text", respelling=unpadding(declared))
    if type_name == "uuid":
        return column._replace(compared="{}::text", respelling=AS_UUID)
    if kind == "e" or type_name in ("citext", "name", "json"):
        return column._replace(compared="{}::text")
    # A row of which a field is null passes neither IS NULL nor IS NOT NULL.
    nullness = "{}::text" if kind in ("c", "p") else "{}"
    return column._replace(compared="format('%s', {})", nullness=nullness, respelling=Respelling(declared))

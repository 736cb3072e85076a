"""MariaDB and MySQL, through PyMySQL."""

from __future__ import annotations

import math
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, cast

import pymysql
from pymysql.constants import CLIENT, FIELD_TYPE, FLAG, SERVER_STATUS

from sdl.dataobjects.databases.columns import (
    AS_UUID,
    Column,
    Harm,
    Respelling,
    cutting_blanks,
    decimal_column,
    note_of,
    rounding_seconds,
    unpadding,
)
from sdl.dataobjects.databases.dialects.base import ROW_ID, Database, StoredTable, TableName
from sdl.engines.demand import Comparison
from sdl.errors import SdlError, TransientError
from sdl.logs import log
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType

if TYPE_CHECKING:
    import pyarrow as pa

_WHOLE: dict[int, tuple[DataType, DataType]] = {
    FIELD_TYPE.TINY: (types.TINYINT, types.SMALLINT),
    FIELD_TYPE.SHORT: (types.SMALLINT, types.INT),
    FIELD_TYPE.YEAR: (types.SMALLINT, types.SMALLINT),
    FIELD_TYPE.INT24: (types.INT, types.INT),
    FIELD_TYPE.LONG: (types.INT, types.BIGINT),
    FIELD_TYPE.LONGLONG: (types.BIGINT, DecimalType(20, 0)),
}
"""Signed, and unsigned."""
_BINARY_CHARSET = 63
_AS_BYTES = "CAST(CONVERT({} USING utf8mb4) AS BINARY)"
"""Most collations take `a`, `A` and `a ` for the same."""
_SETTINGS = (
    "SET time_zone = '+00:00', net_write_timeout = 3600, "
    "sql_mode = concat_ws(',', nullif(replace(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''), ''), "
    "'STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO')"
)
_OPTIONS = {
    **dict.fromkeys(("sslMode", "ssl_mode"), "mode"),
    **dict.fromkeys(("useSSL", "useSsl", "ssl"), "ssl"),
    **dict.fromkeys(("serverSslCert", "ssl_ca"), "ca"),
    **dict.fromkeys(("localSocket", "unix_socket"), "socket"),
    **{name: name for name in ("trustServerCertificate", "ssl_cert", "ssl_key")},
}
_TUNING = (
    "allowMultiQueries allowPublicKeyRetrieval autoReconnect cachePrepStmts characterEncoding charset "
    "connectTimeout connect_timeout permitMysqlScheme rewriteBatchedStatements serverTimezone socketTimeout "
    "useCursorFetch useServerPrepStmts useUnicode"
)
_TLS_MODES = {
    **dict.fromkeys(("disable", "disabled", "false"), "off"),
    **dict.fromkeys(("trust", "required"), "trust"),
    **dict.fromkeys(("verify-full", "verify-identity", "true"), "verify-full"),
    "verify-ca": "verify-ca",
    "preferred": "preferred",
}
_LOST = (0, 1053, 1927, 2006, 2013, 2055, 4031)
_TRANSIENT = (1020, 1040, 1205, 1213, 1317, 1969, 3024)
_DENIED = 1142
_REFUSED = (1044, 1045, 1130, 1698, 1820, 1862, 3118, 3159, 4151)


class MariaDb(Database):
    errors = (pymysql.Error,)
    type_names = {
        types.BOOLEAN: "TINYINT(1)",
        **{data_type: str(data_type).upper() for data_type in (*types.INTEGRALS, *types.FLOATS, types.DATE)},
        types.STRING: "LONGTEXT CHARACTER SET utf8mb4",
        types.BINARY: "LONGBLOB",
        # A TIMESTAMP ends in 2038.
        **dict.fromkeys((types.TIMESTAMP, types.TIMESTAMP_NTZ), "DATETIME(6)"),
    }
    json_name = "JSON"
    longest_name = 64
    has_transactional_ddl = False
    has_standard_quotes = False
    temporary_schema = ""
    snapshot_start = ("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "BEGIN")
    writing_start = ("SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "BEGIN")

    def connect(self, creates: bool) -> Any:
        address, options = self.address, {}
        for key, value in address.options.items():
            if key in _OPTIONS:
                options[_OPTIONS[key]] = value
            elif key not in _TUNING.split():
                raise self.unknown_option(key, list(_OPTIONS))
        return pymysql.connect(
            host=address.host or None,
            port=address.port or 0,
            unix_socket=options.get("socket"),
            user=address.user,
            password=(address.password or "").encode(),
            database=address.database or None,
            charset="utf8mb4",
            autocommit=True,
            client_flag=CLIENT.MULTI_STATEMENTS | CLIENT.FOUND_ROWS,
            init_command=_SETTINGS,
            # Without decoders, values arrive as text, which Arrow parses much faster.
            conv=cast(Any, pymysql.converters.encoders),
            **self._tls(options),
        )

    def _tls(self, options: dict[str, str]) -> dict[str, Any]:
        written = options.get("mode") or options.get("ssl") or ("true" if "ca" in options else "preferred")
        mode = _TLS_MODES.get(written.lower().replace("_", "-"))
        if mode is None:
            raise self.unknown_option(f"sslMode={written}", [f"sslMode={mode}" for mode in _TLS_MODES])
        if mode in ("off", "preferred"):
            return {"ssl_disabled": mode == "off"}
        try:
            tls = ssl.create_default_context(cafile=options.get("ca"))
            if "ssl_cert" in options:
                tls.load_cert_chain(options["ssl_cert"], options.get("ssl_key"))
        except OSError as error:
            raise SdlError(f"cannot read a certificate: {error}", self.config.url.span) from error
        trusts = mode == "trust" or options.get("trustServerCertificate") == "true"
        tls.check_hostname = mode == "verify-full" and not trusts
        tls.verify_mode = ssl.CERT_NONE if trusts else ssl.CERT_REQUIRED
        return {"ssl": tls}

    def not_connected(self, error: Exception) -> SdlError:
        code, reason = _code_and_text(error)
        if code == 1049:
            return self.no_such_database()
        if code in _REFUSED:
            return self.login_refused(reason)
        if "SSL" in reason:
            return SdlError(f"cannot connect to {self.address}: {reason}", self.config.url.span)
        return self.unreachable(getattr(error, "original_exception", reason))

    def explained(self, error: Exception) -> SdlError:
        code, text = _code_and_text(error)
        if code in _LOST:
            return TransientError(f"the connection to {self.address} was lost: {text or 'it is closed'}")
        return (TransientError if code in _TRANSIENT else SdlError)(f"the database says: {text}")

    def interrupt(self) -> None:
        with closing(self.connect(creates=False)) as other:
            other.query(f"KILL {self.connection.thread_id():d}")

    def script(self, sql: str) -> None:
        with closing(self.cursor(sql)) as cursor:
            while cursor.nextset():
                pass

    @contextmanager
    def streaming(self, sql: str) -> Iterator[Any]:
        log.debug("%s: %s", self.config.label, sql)
        with self.connection.cursor(pymysql.cursors.SSCursor) as cursor:
            cursor.execute(sql)
            yield cursor

    def is_in_transaction(self) -> bool:
        self.execute("DO 0")  # An error does not tell the status.
        return bool(self.connection.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS)

    def try_lock(self, table: TableName) -> bool:
        return self.rows(f"SELECT GET_LOCK('sdl {table.digest}', 0)") == [("1",)]

    def default_schema(self) -> str | None:
        schema: str | None = self.rows("SELECT DATABASE()")[0][0]
        return schema

    def schemas(self) -> list[str]:
        return [name for (name,) in self.rows("SELECT schema_name FROM information_schema.schemata")]

    def tables(self, schema: str) -> list[str]:
        return [name for (name,) in self.rows(f"SHOW TABLES FROM {self.quoted(schema)}")]

    def describe(self, table: TableName) -> StoredTable:
        facts = {row[0]: row for row in self.rows(f"SHOW FULL COLUMNS FROM {self.qualified(table)}")}
        keys = self.rows(f"SHOW KEYS FROM {self.qualified(table)} WHERE Key_name = 'PRIMARY'")
        positions = {row[4]: int(row[3]) for row in keys}
        columns = []
        for column in self.describe_query(self.qualified(table)):
            _, declared, collation, nullable, _, default, extra, _, note = facts[column.name]
            columns.append(
                column.noted(note)._replace(
                    declared=declared,
                    harm=_harm(column, declared),
                    respelling=_respelling(declared, collation),
                    is_nullable=nullable == "YES",
                    has_default=default is not None or bool(re.search("auto_increment|GENERATED", extra)),
                    is_computed=bool(re.search("(VIRTUAL|STORED) GENERATED", extra)),
                    key_position=positions.get(column.name, 0),
                )
            )
        return StoredTable(table, columns)

    def describe_query(self, source: str) -> Sequence[Column]:
        with closing(self.cursor(f"SELECT * FROM {source} LIMIT 0")) as cursor:
            # The public description tells neither text from bytes nor signed from unsigned.
            return [_column(field) for field in cursor._result.fields]

    def cascading_columns(self, table: TableName) -> list[Any]:
        return self.rows(
            "SELECT k.table_schema, k.table_name, constraint_name, column_name, referenced_column_name "
            "FROM information_schema.key_column_usage k JOIN information_schema.referential_constraints "
            "USING (constraint_schema, constraint_name, table_name) "
            f"WHERE referenced_table_schema = {self.text(table.schema)} "
            f"AND k.referenced_table_name = {self.text(table.name)} "
            "AND delete_rule IN ('CASCADE', 'SET NULL', 'SET DEFAULT')"
        )

    def _may(self, statement: str) -> bool:
        """Preparing it checks the rights, and runs nothing."""
        try:
            self.execute(f"PREPARE sdl_trial FROM {self.text(statement)}")
        except pymysql.Error as error:
            return _code_and_text(error)[0] != _DENIED  # A view objects to a row without values.
        return True

    def write_problem(self, table: TableName, exists: bool) -> str | None:
        name = self.qualified(table)
        if not self._may(f"INSERT INTO {name} () VALUES ()" if exists else f"CREATE TABLE {name} (c INT)"):
            return f"the user may not {'insert into' if exists else 'create'} {table}"
        found = self.rows(
            "SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine) "
            f"WHERE table_schema = {self.text(table.schema)} AND table_name = {self.text(table.name)} "
            "AND transactions = 'NO'"
        )
        return f"{table} has the engine {found[0][0]}, which cannot undo a failed write" if found else None

    def quoted(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def text(self, text: str) -> str:
        return str(self.connection.escape(str(text)))

    def narrows(self, column: Column, test: Comparison) -> bool:
        # The column's character set may lack other letters than these.
        return column.compared == _AS_BYTES and all(str(value).isascii() for value in test.values)

    def parameters(self, column: Column, values: pa.Array) -> list[Any]:
        found = super().parameters(column, values)
        for value in found if column.type in types.FLOATS else ():
            if value is not None and not math.isfinite(value):
                raise self.would_not_keep(column, value)
        return found

    def note(self, column: Column) -> str | None:
        return note_of(column.type) if column.type == types.TIMESTAMP else super().note(column)

    def definition(self, column: Column) -> str:
        note = self.note(column)
        return super().definition(column) + (f" COMMENT {self.text(note)}" if note else "")

    def creating_staging(self, table: TableName, columns: Sequence[Column], is_temporary: bool) -> list[str]:
        [create] = super().creating_staging(table, columns, is_temporary)
        if any(column.name == ROW_ID for column in columns):  # Adding it later would commit.
            create = f"{create[:-1]}, KEY ({self.quoted(ROW_ID)}))"
        return [f"{create} ENGINE = InnoDB"]

    def staged_type(self, column: Column) -> str:
        return "VARBINARY(64)" if column.name == ROW_ID else super().staged_type(column)

    def _modifying(self, table: TableName, column: Column, old: str, new: str) -> list[str]:
        """MODIFY needs the whole definition, with its default and its comment."""
        [(_, create)] = self.rows(f"SHOW CREATE TABLE {self.qualified(table)}")
        name = self.quoted(column.name)
        [rest] = re.findall(rf"(?m)^  {re.escape(name)} (.*?),?$", create)
        return [
            f"ALTER TABLE {self.qualified(table)} MODIFY {name} {re.sub(old, lambda _: new, rest, count=1)}"
        ]

    def retyping(self, table: TableName, old: Column, new: Column) -> list[str]:
        if old.is_json:
            return self._modifying(
                table, old, "COMMENT '([^']|'')*'", f"COMMENT {self.text(note_of(new.type))}"
            )
        if old.type == types.BOOLEAN:  # It would become "1", not "true".
            return super().retyping(table, old, new)
        return self._modifying(table, old, re.escape(old.declared), new.declared)

    def allowing_null(self, table: TableName, column: Column) -> list[str]:
        return self._modifying(table, column, " NOT NULL", " NULL")

    def row_id(self, table: StoredTable, by_value: bool) -> str:
        values = []
        for column in table.columns:
            value = column.selected.format(f"t.{self.quoted(column.name)}")
            if (
                isinstance(column.type, DecimalType) and not column.is_unbounded
            ):  # It may be widened meanwhile.
                value = f"CAST({value} AS DECIMAL({column.type.precision},{column.type.scale}))"
            values.append(f"coalesce(sha1(CAST({value} AS BINARY)), '-')")
        return f"CAST(sha2(concat({', '.join(values)}), 256) AS BINARY)"

    def deleting(self, table: str, staging: str, match: str) -> str:
        return f"DELETE t FROM {table} t STRAIGHT_JOIN {staging} s ON {match}"

    def updating(self, table: str, staging: str, match: str, columns: Sequence[Column]) -> str:
        values = ", ".join(f"t.{name} = s.{name}" for name in (self.quoted(c.name) for c in columns))
        return f"UPDATE {table} t STRAIGHT_JOIN {staging} s ON {match} SET {values}"


def _code_and_text(error: Exception) -> tuple[int | None, str]:
    return (error.args[0], str(error.args[1])) if len(error.args) > 1 else (None, str(error))


def _harm(column: Column, declared: str) -> Harm | None:
    match re.findall(r"\w+", declared.partition(")")[0]):
        case ["time" | "datetime" | "timestamp", *rest]:
            return rounding_seconds(
                column.name, column.type, int(rest[0]) if rest and rest[0].isdigit() else 0
            )
        case ["varchar", longest]:
            return cutting_blanks(int(longest))
        case ["binary", width]:
            return Harm("pad", f"length(value) < {width}")
        case ["float" | "double", _, scale]:
            return Harm("round", f"round(value, {scale}) <> value")
        case ["year", *_]:
            return Harm("change", "value BETWEEN 1 AND 99")
    return None


def _respelling(declared: str, collation: str | None) -> Respelling | None:
    kind = declared.partition("(")[0]
    if kind in ("enum", "set", "time", "inet4", "inet6", "json"):
        return Respelling(f"{declared} COLLATE {collation}" if collation else declared)
    return {"char": unpadding(declared), "uuid": AS_UUID}.get(kind)


def _column(field: Any) -> Column:
    name, code, is_unsigned = field.name, field.type_code, bool(field.flags & FLAG.UNSIGNED)
    if field.length == 1 and code in (FIELD_TYPE.TINY, FIELD_TYPE.BIT):
        return Column(name, types.BOOLEAN, selected="{} + 0")
    if code in _WHOLE:
        return Column(name, _WHOLE[code][is_unsigned])
    match code:
        case FIELD_TYPE.BIT:
            return Column(name, types.BIGINT if field.length < 64 else DecimalType(20, 0), selected="{} + 0")
        case FIELD_TYPE.NEWDECIMAL | FIELD_TYPE.DECIMAL:
            return decimal_column(name, field.length - bool(field.scale) - (not is_unsigned), field.scale)
        case FIELD_TYPE.FLOAT:  # As it is, it arrives with six digits.
            return Column(name, types.FLOAT, selected="{} + 0e0")
        case FIELD_TYPE.DOUBLE:
            return Column(name, types.DOUBLE)
        case FIELD_TYPE.DATE | FIELD_TYPE.NEWDATE:
            return Column(name, types.DATE)
        case FIELD_TYPE.DATETIME:
            return Column(name, types.TIMESTAMP_NTZ)
        case FIELD_TYPE.TIMESTAMP:
            return Column(name, types.TIMESTAMP)
    if field.charsetnr == _BINARY_CHARSET and code not in (FIELD_TYPE.TIME, FIELD_TYPE.JSON, FIELD_TYPE.NULL):
        return Column(name, types.BINARY)
    return Column(name, types.STRING, compared=_AS_BYTES)

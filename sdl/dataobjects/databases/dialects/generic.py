"""Any other database, as far as SQLAlchemy and standard SQL reach."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from sdl.dataobjects.databases.columns import Column, decimal_column
from sdl.dataobjects.databases.dialects.base import Database, StoredTable, TableName
from sdl.engines.demand import Value
from sdl.errors import SdlError, TransientError
from sdl.logs import log
from sdl.sql import types
from sdl.sql.types import DataType, DecimalType
from sdl.storage.location import Location
from sdl.storage.lock import exclusive

if TYPE_CHECKING:
    import pyarrow as pa

_TYPES: dict[DataType, sa.types.TypeEngine[Any]] = {
    types.BOOLEAN: sa.Boolean(),
    types.SMALLINT: sa.SmallInteger(),
    types.TINYINT: sa.SmallInteger(),
    types.BIGINT: sa.BigInteger(),
    types.INT: sa.Integer(),
    types.DOUBLE: sa.Double(),
    types.FLOAT: sa.Double(),
    types.BINARY: sa.LargeBinary(),
    types.DATE: sa.Date(),
    types.TIMESTAMP_NTZ: sa.DateTime(),
    types.TIMESTAMP: sa.DateTime(timezone=True),
    types.STRING: sa.UnicodeText(),
}
"""A stored column gets the first whose class it has."""
_PLACEHOLDERS = {"qmark": "?", "numeric": ":{}", "named": ":{}", "numeric_dollar": "${}"}
_SAMPLE = 1000


class Generic(Database):
    errors = (sa.exc.SQLAlchemyError,)
    has_transactional_ddl = False

    def connect(self, creates: bool) -> Any:
        url = sa.make_url(self.config.url).set(username=self.address.user, password=self.address.password)
        try:
            engine = sa.create_engine(url, poolclass=sa.NullPool)
        except (ImportError, sa.exc.NoSuchModuleError) as error:
            message = f'SQLAlchemy has no driver for "{url.drivername}": {error}'
            raise SdlError(message, self.config.url.span, "install it where sdl is installed") from error
        self._dialect = engine.dialect
        self.placeholder = _PLACEHOLDERS.get(engine.dialect.paramstyle, "%s")
        return engine.connect()

    def not_connected(self, error: Exception) -> SdlError:
        return SdlError(f"cannot connect to {self.address}: {_reason(error)}", self.config.url.span)

    def explained(self, error: Exception) -> SdlError:
        is_lost = getattr(error, "connection_invalidated", False)
        return (TransientError if is_lost else SdlError)(f"the database says: {_reason(error)}")

    def release(self) -> None:
        self.close()

    def is_usable(self) -> bool:
        """There is no query that every database answers."""
        return False

    def cursor(self, sql: str, **options: bool) -> Any:
        log.debug("%s: %s", self.config.label, sql)
        return self.connection.exec_driver_sql(sql, execution_options={"no_parameters": True, **options})

    def execute(self, sql: str) -> int:
        count = super().execute(sql)
        if self.state != "writing":
            self.connection.commit()
        return count

    def streaming(self, sql: str) -> AbstractContextManager[Any]:
        return closing(self.cursor(sql, stream_results=True))

    def parameters(self, column: Column, values: pa.Array) -> list[Any]:
        found = super().parameters(column, values)
        return [v and v.replace(tzinfo=UTC) for v in found] if column.type == types.TIMESTAMP else found

    def execute_many(self, sql: str, rows: Sequence[tuple[Any, ...]]) -> None:
        self.connection.exec_driver_sql(sql, list(rows))

    def commit(self) -> None:
        self.connection.commit()
        self.state = "idle"

    def rollback(self) -> None:
        self.connection.rollback()
        self.state = "idle"

    def lock(self, table: TableName) -> AbstractContextManager[Any]:
        """It reaches only the writers on this machine."""
        digest = TableName(str(self.address), str(table)).digest
        file = os.path.join(tempfile.gettempdir(), f"sdl-{digest}.lock")
        return exclusive(Location.of(file), str(table), self.cancelled)

    def default_schema(self) -> str | None:
        return self._dialect.default_schema_name

    def schemas(self) -> list[str]:
        return list(sa.inspect(self.connection).get_schema_names())

    def tables(self, schema: str) -> list[str]:
        inspector = sa.inspect(self.connection)
        return [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]

    def describe(self, table: TableName) -> StoredTable:
        inspector = sa.inspect(self.connection)
        key = inspector.get_pk_constraint(table.name, table.schema)["constrained_columns"]
        columns = [
            _column(found["name"], found["type"])._replace(
                declared=str(found["type"]),
                is_nullable=found["nullable"],
                has_default=any(found.get(fact) for fact in ("default", "identity", "computed")),
                is_computed="computed" in found,
                key_position=key.index(found["name"]) + 1 if found["name"] in key else 0,
            )
            for found in inspector.get_columns(table.name, table.schema)
        ]
        return StoredTable(table, columns)

    def describe_query(self, source: str) -> Sequence[Column]:
        """Drivers share no names for types, so the first rows tell."""
        with self.streaming(f"SELECT * FROM {source}") as result:
            names, rows = list(result.keys()), result.fetchmany(_SAMPLE)
        samples = (next((row[at] for row in rows if row[at] is not None), "") for at in range(len(names)))
        return [_column(name, _type_of(sample)) for name, sample in zip(names, samples, strict=True)]

    def quoted(self, name: str) -> str:
        quoted = self._dialect.identifier_preparer.quote(name)
        return quoted.replace("%%", "%") if self.placeholder == "%s" else quoted

    def folded(self, name: str) -> str:
        """SQLAlchemy leaves a lower-case name unquoted."""
        return name.lower()

    def _literal(self, value: Value) -> str:
        compiled = str(
            sa.literal(value).compile(dialect=self._dialect, compile_kwargs={"literal_binds": True})
        )
        return compiled.replace("%%", "%") if self.placeholder == "%s" else compiled

    def text(self, text: str) -> str:
        return self._literal(str(text))

    def literal(self, value: Value, column: Column) -> str:
        is_instant = isinstance(value, datetime) and column.type == types.TIMESTAMP
        return self._literal(
            value.replace(tzinfo=UTC) if is_instant and isinstance(value, datetime) else value
        )

    def limited(self, select: str, limit: int) -> str:
        return select

    def new_column(self, name: str, data_type: DataType) -> Column:
        if isinstance(data_type, DecimalType):
            return super().new_column(name, data_type)
        if data_type not in _TYPES:
            hint = "convert it to a string, with cast or to_json"
            raise SdlError(f'this database cannot hold the column "{name}" of type {data_type}', hint=hint)
        return Column(name, data_type, _TYPES[data_type].compile(self._dialect))

    def deleting(self, table: str, staging: str, match: str) -> str:
        return f"DELETE FROM {table} WHERE EXISTS (SELECT 1 FROM {staging} s WHERE {match})"

    def updating(self, table: str, staging: str, match: str, columns: Sequence[Column]) -> str:
        names = (self.quoted(column.name) for column in columns)
        values = ", ".join(f"{name} = (SELECT s.{name} FROM {staging} s WHERE {match})" for name in names)
        return f"UPDATE {table} SET {values} WHERE EXISTS (SELECT 1 FROM {staging} s WHERE {match})"


def _reason(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]


def _type_of(value: object) -> sa.types.TypeEngine[Any]:
    return sa.BigInteger() if type(value) is int else sa.literal(value).type


def _column(name: str, stored: sa.types.TypeEngine[Any]) -> Column:
    if isinstance(stored, sa.Float):
        return Column(name, types.DOUBLE)
    if isinstance(stored, sa.Numeric):
        return decimal_column(name, stored.precision, stored.scale or 0)
    if isinstance(stored, sa.DateTime):
        return Column(name, types.TIMESTAMP if stored.timezone else types.TIMESTAMP_NTZ)
    if isinstance(stored, sa.BINARY | sa.VARBINARY):
        return Column(name, types.BINARY)
    data_type = next((own for own, known in _TYPES.items() if isinstance(stored, type(known))), types.STRING)
    return Column(
        name, data_type, compared="{}" if data_type != types.STRING or isinstance(stored, sa.String) else None
    )

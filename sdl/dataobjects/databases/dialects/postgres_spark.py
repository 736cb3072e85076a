"""Rows travel between PostgreSQL and Spark's executors, over JDBC."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import cast
from urllib.parse import quote

from sdl.dataobjects.databases.columns import Column, carried_schema, find
from sdl.dataobjects.databases.dialects.base import Database, TableName
from sdl.dataobjects.databases.dialects.postgres import SETTINGS
from sdl.dataobjects.databases.dialects.postgres_copy import CopyTransfer
from sdl.dataobjects.databases.dialects.postgres_lines import copy_format, parsed_lines
from sdl.dataobjects.databases.sessions import connected
from sdl.dataobjects.databases.transfer import Rows, Transfer
from sdl.engines.base import Frame
from sdl.engines.spark import jdbc
from sdl.engines.spark.engine import SparkEngine
from sdl.errors import TransientError
from sdl.sql import types
from sdl.sql.parse import parse_query
from sdl.sql.types import ArrayType, DataType

_SPLITTING = ("partitioncolumn", "lowerbound", "upperbound", "numpartitions")
_ESCAPES = (("\\\\", "\\\\\\\\"), ("\\t", "\\\\t"), ("\\n", "\\\\n"), ("\\r", "\\\\r"))


class SparkTransfer(Transfer):
    in_session = False

    @property
    def _engine(self) -> SparkEngine:
        return cast(SparkEngine, self.context.engine)

    def _login(self, database: Database) -> dict[str, str]:
        """With the role and the search path that the connection's own statements have set."""
        address = self.config.address
        [(role, path)] = database.rows("SELECT current_user, current_setting('search_path')")
        settings = (re.sub(r"[\\\s]", r"\\\g<0>", text) for text in (f"role={role}", f"search_path={path}"))
        host = f"[{address.host}]" if ":" in address.host else address.host
        options = {
            **address.options,
            "url": f"jdbc:postgresql://{host}:{address.port}/{quote(address.database)}",
            "driver": self.config.driver or "org.postgresql.Driver",
            "user": address.user,
            "password": address.password,
            "options": " ".join(
                [address.options.get("options", ""), *(f"-c {text}" for text in settings)]
            ).strip(),
        }
        return {key: str(value) for key, value in options.items() if value is not None}

    def check(self) -> None:
        with connected(self.context, self.config) as database:
            login = self._login(database)
        with jdbc.explained():
            self._engine.rows(jdbc.read(self._engine, {**login, "query": "SELECT 1 AS one"}))

    def read(
        self, select: str, columns: Sequence[Column], subject: str, whole: TableName | None = None
    ) -> Frame:
        """Each row comes as a line of COPY, so that it is read by the same rules on both engines."""
        with connected(self.context, self.config, for_rows=True) as database:
            if database.state == "writing":  # No other session sees what preWriteSql has done.
                return CopyTransfer(self.context, self.config).read(select, columns, subject)
            opening = [SETTINGS, self.config.connection_init_sql]
            if database.state == "snapshot":
                [(snapshot,)] = database.rows("SELECT pg_export_snapshot()")
                opening[:0] = [
                    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                    f"SET TRANSACTION SNAPSHOT '{snapshot}'",
                ]
            splitting, key = self._splitting(select, columns)
            values = [_line([database.quoted(column.name) for column in columns])]
            values += [f"{database.quoted(key.name)} AS part"] if key else []
            options = {
                **self._login(database),
                **splitting,
                "dbtable": f"(SELECT {', '.join(values)} FROM ({select}) AS q) AS lines",
                "fetchsize": self.tuning.get("fetchsize", "10000"),
                "sessionInitStatement": ";\n".join(filter(None, opening)),
            }
            copy = copy_format(columns, subject)
            with jdbc.explained():
                lines = jdbc.read(self._engine, options)
                return self._engine.spread(
                    lines, partial(parsed_lines, copy, carried_schema(columns))
                ).frames[0]

    def _splitting(self, select: str, columns: Sequence[Column]) -> tuple[Mapping[str, str], Column | None]:
        """Spark's options for several connections at once, where this query can take them."""
        key = find(columns, self.tuning.get("partitioncolumn", ""))
        if key is None or re.search(r"\sLIMIT \d+$", select):
            return {}, None
        return {name: self.tuning[name] for name in _SPLITTING if name in self.tuning} | {
            "partitioncolumn": "part"
        }, key

    def load(self, rows: Rows, table: str, columns: Sequence[Column]) -> None:
        engine = self._engine
        numbered = engine.renamed(rows.frame, [f"c{at}" for at in range(len(columns))])
        listed = ", ".join(_text(field.name, field.type) for field in numbered.schema)
        texts = engine.query(parse_query(f"SELECT {listed} FROM given"), {"given": numbered})
        with connected(self.context, self.config) as database:
            options = {"reWriteBatchedInserts": "true", **self._login(database), "stringtype": "unspecified"}
            options |= {
                name: self.tuning[name] for name in ("batchsize", "numpartitions") if name in self.tuning
            }
            jdbc.append(
                engine, engine.renamed(texts, [c.name for c in columns]), {**options, "dbtable": table}
            )
            # This awaits a task that Spark has given up but that still writes, and refuses any later one.
            database.execute(f"ALTER TABLE {table} ADD CHECK (false) NOT VALID")
            [(count,)] = database.rows(f"SELECT count(*) FROM {table}")
        if count != rows.total:  # A task that was lost just after its commit has been repeated.
            raise TransientError(f"Spark has staged {count:,} rows in the database, not {rows.total:,}")


def _line(names: Sequence[str]) -> str:
    fields = []
    for name in names:
        text = f"format('%s', {name})"
        for special, escaped in _ESCAPES:
            text = f"replace({text}, E'{special}', E'{escaped}')"
        fields.append(rf"CASE WHEN num_nulls({name}) = 1 THEN E'\\N' ELSE {text} END")
    return rf"array_to_string(ARRAY[{', '.join(fields)}], E'\t') AS line"


def _text(value: str, data_type: DataType) -> str:
    """Spark SQL for the text that PostgreSQL reads as the value."""
    if isinstance(data_type, ArrayType):
        item = rf"""'"' || regexp_replace({_text("item", data_type.element)}, '["\\\\]', '\\\\$0') || '"'"""
        return f"'{{' || array_join(transform({value}, item -> {item}), ',', 'NULL') || '}}'"
    if data_type == types.BINARY:
        return rf"'\\x' || hex({value})"
    if data_type == types.TIMESTAMP:
        return f"""date_format({value}, "yyyy-MM-dd HH:mm:ss.SSSSSSxxxxx")"""
    return f"string({value})"

"""Rows travel between PostgreSQL and Spark's executors over JDBC, where Spark has the driver's jar."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from urllib.parse import quote

from sdl.dataobjects.databases.columns import Column, carried_schema
from sdl.dataobjects.databases.dialects.base import Database, TableName
from sdl.dataobjects.databases.dialects.postgres import SETTINGS
from sdl.dataobjects.databases.sessions import connected
from sdl.dataobjects.databases.transfer.executors import ExecutorTransfer
from sdl.dataobjects.databases.transfer.postgres_lines import copy_format, parsed_lines
from sdl.dataobjects.databases.transfer.splitting import Split
from sdl.engines.base import Frame
from sdl.engines.spark import jdbc
from sdl.sql import types
from sdl.sql.parse import parse_query
from sdl.sql.types import ArrayType, DataType

_ESCAPES = (("\\\\", "\\\\\\\\"), ("\\t", "\\\\t"), ("\\n", "\\\\n"), ("\\r", "\\\\r"))


class JdbcTransfer(ExecutorTransfer):
    @property
    def _driver(self) -> str:
        return self.config.driver or "org.postgresql.Driver"

    def has_driver(self) -> bool:
        known, key = self.context.memo, (JdbcTransfer, self._driver)
        if key not in known:
            known[key] = jdbc.has_driver(self.engine, self._driver)
        return bool(known[key])

    def _login(self, database: Database) -> dict[str, str]:
        """With the role and the search path that the connection's own statements have set."""
        address = self.config.address
        [(role, path)] = database.rows("SELECT current_user, current_setting('search_path')")
        settings = (re.sub(r"[\\\s]", r"\\\g<0>", text) for text in (f"role={role}", f"search_path={path}"))
        host = f"[{address.host}]" if ":" in address.host else address.host
        options = {
            **address.options,
            "url": f"jdbc:postgresql://{host}:{address.port}/{quote(address.database)}",
            "driver": self._driver,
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
            self.engine.rows(jdbc.read(self.engine, "(SELECT 1 AS one) AS trial", login, ["true"]))

    def fetch(
        self,
        database: Database,
        select: str,
        columns: Sequence[Column],
        subject: str,
        joining: str | None,
        split: Split | None,
    ) -> Frame:
        """Each row comes as a line of COPY, so that it is read by the same rules on both engines."""
        opening = ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", joining] if joining else []
        options = {
            **self._login(database),
            "fetchsize": self.tuning.get("fetchsize", "10000"),
            "sessionInitStatement": ";\n".join([*opening, SETTINGS, self.config.connection_init_sql or ""]),
        }
        values = [_line([database.quoted(column.name) for column in columns])]
        values += [database.quoted(split.key.name)] if split else []
        source = f"(SELECT {', '.join(values)} FROM ({select}) AS q) AS lines"
        parse = partial(parsed_lines, copy_format(columns, subject), carried_schema(columns))
        with jdbc.explained():
            lines = jdbc.read(self.engine, source, options, split.parts if split else ["true"])
            return self.engine.spread(lines, parse).frames[0]

    def send(self, database: Database, frame: Frame, table: TableName, columns: Sequence[Column]) -> None:
        """A task that is lost just after its commit adds its rows twice, which their count then shows."""
        engine, name = self.engine, database.qualified(table)
        numbered = engine.renamed(frame, [f"c{at}" for at in range(len(columns))])
        listed = ", ".join(_text(field.name, field.type) for field in numbered.schema)
        texts = engine.query(parse_query(f"SELECT {listed} FROM given"), {"given": numbered})
        options = {"reWriteBatchedInserts": "true", **self._login(database), "stringtype": "unspecified"}
        options |= {"batchsize": self.tuning.get("batchsize", "1000"), "dbtable": name}
        jdbc.append(engine, engine.renamed(texts, [column.name for column in columns]), options)
        # This awaits a task that Spark has given up but that still writes, and refuses any later one.
        database.execute(f"ALTER TABLE {name} ADD CHECK (false) NOT VALID")


def _line(names: Sequence[str]) -> str:
    fields = []
    for name in names:
        text = f"format('%s', {name})"
        for special, escaped in _ESCAPES:
            text = f"replace({text}, E'{special}', E'{escaped}')"
        fields.append(rf"CASE WHEN num_nulls({name}) = 1 THEN E'\\N' ELSE {text} END")
    return rf"array_to_string(ARRAY[{', '.join(fields)}], E'\t') AS _dl_line"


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
